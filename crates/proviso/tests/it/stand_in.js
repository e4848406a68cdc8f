// Plays codex or claude from a script: node stand_in.js NAME FOLDER ARGUMENTS...
//
// FOLDER/script.json maps a kind of question, which is a field of its schema, to a list of acts. Each call takes the
// next act, and the last one repeats. An act has one of `reply`, `raw`, `hang`, `crash` and `logged_out`, and may be
// only for prompts that contain `when`. Each call is recorded in FOLDER/calls.
const fs = require("fs");
const [name, folder, ...args] = process.argv.slice(2);
const after = (flag) => args[args.indexOf(flag) + 1];

fs.appendFileSync(`${folder}/started`, `${name}\n`);
if (args.includes("--help")) {
  console.log("  --ephemeral  --no-session-persistence  --safe-mode");
  process.exit();
}
const prompt = fs.readFileSync(0, "utf8");
const schema = JSON.parse(name === "codex" ? fs.readFileSync(after("--output-schema")) : after("--json-schema"));
const kind = ["profiles", "candidates", "notes", "rules_block", "repairs", "level"].find((it) => it in schema.properties);
const script = JSON.parse(fs.readFileSync(`${folder}/script.json`));
const acts = (script[kind] || script.any || [{ reply: {} }]).filter((act) => prompt.includes(act.when || ""));
const turn = `${folder}/turn-${kind}`;
fs.appendFileSync(turn, ".");
const act = acts[Math.min(fs.statSync(turn).size, acts.length) - 1];
const call = { name, kind, args, prompt, schema, env: process.env, cwd: process.cwd(), pid: process.pid };
fs.appendFileSync(`${folder}/calls`, JSON.stringify(call) + "\n");

const say = (value) => fs.writeSync(1, JSON.stringify(value) + "\n");
const usage = { input_tokens: 1000, output_tokens: 100 };
if (act.hang) {
  setInterval(() => {}, 1000);
} else if (act.crash) {
  process.kill(process.pid, "SIGKILL");
} else if (name === "codex" && act.logged_out) {
  say({ type: "turn.failed", error: { message: "unexpected status 401 Unauthorized" } });
  process.exit(1);
} else if (name === "codex") {
  fs.writeFileSync(after("-o"), act.raw || JSON.stringify(act.reply));
  say({ type: "turn.completed", usage });
} else {
  const result = act.logged_out ? "Not logged in · Please run /login" : act.raw;
  const outcome = { type: "result", subtype: "success", is_error: !!act.logged_out };
  say({ ...outcome, result, structured_output: act.reply, usage, total_cost_usd: 0.25 });
}
