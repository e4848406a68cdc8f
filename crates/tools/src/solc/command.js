// Acts as the solc executable, as far as certoraRun needs: --version, and --standard-json with sources on disk.
const version = solc.cwrap("_solidity_version" in solc ? "solidity_version" : "version", "string", [])();

function readSource(name, contents, error) {
  try {
    const text = fs.readFileSync((solc.UTF8ToString || solc.Pointer_stringify)(name), "utf8");
    solc.setValue(contents, store(text), "*");
  } catch {
    solc.setValue(error, store("File not found."), "*");
  }
}

if (process.argv.includes("--standard-json")) {
  const runtime = solc.addFunction ? solc : solc.Runtime;
  // From 0.6 on, two more parameters come first.
  const [importer, signature] = /^0\.[45]\./.test(version)
    ? [readSource, "viii"]
    : [(_context, _kind, name, contents, error) => readSource(name, contents, error), "viiiii"];
  answer(runtime.addFunction(importer, signature));
} else {
  console.log(`solc, the solidity compiler commandline interface\nVersion: ${version}`);
}
