// Moves the WebAssembly out of soljson.js, which would otherwise decompress it at every start.
const fs = require("fs");

const script = fs.readFileSync("soljson.js", "utf8");
const packed = /\}\)\(\s*"[A-Za-z0-9+/=]+",\s*\d+\s*\);/.exec(script);
// Old releases are not packed this way, and run as they are.
if (packed) {
  const end = packed.index + packed[0].length;
  const binary = new Function(`${script.slice(0, end)} return Module.wasmBinary;`)();
  const load = 'require("fs").readFileSync(`${__dirname}/soljson.wasm`)';
  fs.writeFileSync("soljson.wasm", binary);
  fs.writeFileSync("soljson.js", `var Module = { wasmBinary: ${load} };${script.slice(end)}`);
}
