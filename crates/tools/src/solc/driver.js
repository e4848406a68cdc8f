// Answers one standard JSON request on stdin with the compiler in the folder given.
const fs = require("fs");
const path = require("path");

const solc = require(path.join(process.argv[1], "soljson.js"));
const entry = "_solidity_compile" in solc ? "solidity_compile" : "compileStandard";
const compile = solc.cwrap(entry, "string", ["string", "number", "number"]);
process.stdout.write(compile(fs.readFileSync(0, "utf8"), 0, 0));
