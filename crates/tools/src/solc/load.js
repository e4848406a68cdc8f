// Loads the compiler in the folder that the first argument names. driver.js or command.js follows it.
const fs = require("fs");
const path = require("path");
const v8 = require("v8");

// A compile touches a small part of the module, and mostly ends before optimising it would pay.
// Set here, a flag that this V8 lacks is ignored.
v8.setFlagsFromString("--wasm-lazy-compilation");
v8.setFlagsFromString("--wasm-lazy-validation");
v8.setFlagsFromString("--wasm-tiering-budget=200000000");

// Each C++ call that may throw goes through JavaScript and looks its target up, which is slow.
const tables = WebAssembly.Table.prototype;
const { get, set } = tables;
tables.get = function (index) {
  const known = this.known || (this.known = new Array(this.length).fill(null));
  return known[index] || (known[index] = get.call(this, index));
};
tables.set = function (index, value) {
  this.known = undefined;
  return set.call(this, index, value);
};

const solc = require(path.join(process.argv[1], "soljson.js"));

const entry = "_solidity_compile" in solc ? "solidity_compile" : "compileStandard";
const compile = solc.cwrap(entry, "string", ["number", "number", "number"]);

// On the heap, because a string argument goes on a stack that a large project overflows.
function store(text) {
  const size = Buffer.byteLength(text) + 1;
  const address = (solc._solidity_alloc || solc._malloc)(size);
  solc.stringToUTF8(text, address, size);
  return address;
}

function answer(importer) {
  try {
    process.stdout.write(compile(store(fs.readFileSync(0, "utf8")), importer, 0), () => process.exit());
  } catch (error) {
    // Left to Node, the report would quote a line of the compiler, which can be megabytes long.
    process.stderr.write(`solc crashed: ${error}`, () => process.exit(1));
  }
}
