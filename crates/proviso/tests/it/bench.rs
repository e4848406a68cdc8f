//! A project, and stand-ins for the model CLIs and `certoraRun`.
//!
//! Proviso runs with a cleared environment, a home and a tools folder of its own, and a `PATH` of one
//! folder. So no CLI that the tester has can be started, and none of their variables can be seen.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use proviso_tools::{DEFAULT_SOLC, Solc};
use serde_json::{Value, json};

use crate::support::{Run, Scratch, repository};

pub const KEY: &str = "k3y-0123456789abcdef";
pub const MODEL_SPEC: &str = "certora/specs/contracts/Till_model.spec";
pub const MODEL_CONF: &str = "certora/confs/contracts/Till_model.conf";

/// True of `Till`, and not inferred.
pub const GOOD: &str = "/// Two orders cost at least their prices.
rule twoOrdersAddUp(env e, uint256 a, uint256 b) {
    mathint before = tab(e, e.msg.sender);
    order(e, a);
    order(e, b);
    assert tab(e, e.msg.sender) >= before + a + b;
}";
/// It forgets the tip.
pub const FALSE: &str = "rule ordersCostTheirPrice(env e, uint256 price) {
    mathint before = tab(e, e.msg.sender);
    order(e, price);
    assert tab(e, e.msg.sender) == before + price;
}";

/// Rejects a conf whose spec says `REJECTED`. `DIR/mode` can make it hang, or fail every check or submission.
const CERTORA: &str = r#"echo "$* key=${CERTORAKEY:-none} solc=$SOLC_VERSION" >> "DIR/certora-calls"
mode=$(cat "DIR/mode" 2>&-)
[ "$mode" = hang ] && exec sleep 600
if [ -z "$2" ]; then
    echo "key $CERTORAKEY"
    [ "$mode" = refuse ] && exit 1
    echo "See https://prover.certora.com/output/1/${1##*/}?anonymousKey=x for the job"
    exit
fi
spec=$(sed -n 's/.*"verify": "[^:]*:\(.*\)",/\1/p' "$1")
if [ "$mode" = reject ] || grep -q REJECTED "$spec"; then
    echo "Syntax error: unexpected token in $spec"
    exit 1
fi"#;

pub struct Bench {
    pub project: Scratch,
    /// Holds the stand-ins, the home and the tools.
    pub outside: Scratch,
}

pub fn rules(text: &str) -> Value {
    json!({"reply": {"rules_block": text}})
}

impl Bench {
    /// With `Till`, and these of `codex`, `claude` and `certoraRun`.
    pub fn new(programs: &[&str]) -> Self {
        let bench = Self {
            project: Scratch::new(),
            outside: Scratch::new(),
        };
        let tests = repository().join("crates/proviso/tests");
        let till = std::fs::read(tests.join("protocols/Till.sol")).unwrap();
        bench.project.write("src/Till.sol", till);
        let outside = &bench.outside;
        for folder in ["bin", "home", "tools"] {
            std::fs::create_dir(outside.path(folder)).unwrap();
        }
        let link = |target: &Path, name: &str| symlink(target, outside.path(name)).unwrap();
        // A version manager's shim would not work without its variables.
        let node = Run::of(Command::new("node").args(["-p", "process.execPath"])).stdout;
        link(Path::new(node.trim()), "bin/node");
        link(&proviso_tools::z3().unwrap(), "bin/z3");
        for plain in ["cat", "sed", "grep", "sleep", "mkdir", "cp", "git"] {
            let found = proviso_tools::find_program(plain);
            found.inspect(|program| link(program, &format!("bin/{plain}")));
        }
        let solc = Solc::exact(&DEFAULT_SOLC).unwrap();
        let place = if solc.path().is_dir() {
            "tools/solc-js"
        } else {
            "bin/solc"
        };
        link(solc.path(), &format!("{place}-{DEFAULT_SOLC}"));

        let (folder, script) = (outside.folder.display(), tests.join("it/stand_in.js"));
        for name in programs {
            let body = match *name {
                "certoraRun" => {
                    outside.script("bin/java", "echo 'openjdk version \"21.0.1\"' >&2");
                    CERTORA.replace("DIR", &folder.to_string())
                }
                _ => format!("exec node '{}' {name} '{folder}' \"$@\"", script.display()),
            };
            outside.script(&format!("bin/{name}"), &body);
        }
        bench.play(json!({"rules_block": [rules(GOOD)]}));
        bench
    }

    /// Gives the model a new script, and forgets its calls so far.
    pub fn play(&self, script: Value) {
        self.outside.write("script.json", script.to_string());
        self.forget();
    }

    pub fn forget(&self) {
        for entry in std::fs::read_dir(&self.outside.folder).unwrap().flatten() {
            let name = entry.file_name().into_string().unwrap();
            if name.starts_with("turn-") || name.ends_with("calls") || name == "started" {
                std::fs::remove_file(entry.path()).unwrap();
            }
        }
    }

    /// Clears the environment of `command` and gives it the bench's own.
    pub fn confine(&self, mut command: Command) -> Command {
        command
            .env_clear()
            .env("HOME", self.outside.path("home"))
            .env("PATH", self.outside.path("bin"))
            .env("PROVISO_TOOLS_DIR", self.outside.path("tools"));
        command
    }

    pub fn command(&self, line: &str) -> Command {
        self.confine(self.project.command(&shlex::split(line).unwrap()))
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// The model's calls of one kind, or of all if `kind` is empty.
    pub fn calls(&self, kind: &str) -> Vec<Value> {
        let all = self.outside.read("calls");
        let all = all
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        all.filter(|call| kind.is_empty() || call["kind"] == kind)
            .collect()
    }

    pub fn prompts(&self, kind: &str) -> Vec<String> {
        let calls = self.calls(kind).into_iter();
        calls
            .map(|call| call["prompt"].as_str().unwrap().into())
            .collect()
    }

    /// Whether a model CLI was started at all, even for its help.
    pub fn started_a_model(&self) -> bool {
        self.outside.path("started").exists()
    }

    pub fn certora_calls(&self) -> Vec<String> {
        let mut calls =
            Vec::from_iter(self.outside.read("certora-calls").lines().map(String::from));
        calls.sort();
        calls
    }
}

pub fn results<'a>(report: &'a Value, property: &str) -> Vec<&'a Value> {
    let all = report["results"].as_array().unwrap().iter();
    all.filter(|result| result["property"] == property)
        .collect()
}

/// The worst verdict of a property, with the reason if it abstains. Empty if it is not in the report.
pub fn verdict<'a>(report: &'a Value, property: &str) -> &'a str {
    let all = results(report, property).into_iter();
    let worst = all.min_by_key(|it| {
        ["refuted", "abstain", "verified"]
            .iter()
            .position(|v| it["verdict"] == *v)
    });
    worst.map_or("", |it| {
        it["reason"].as_str().or(it["verdict"].as_str()).unwrap()
    })
}

#[track_caller]
pub fn mentions(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "no {words:?} in {text}");
}
