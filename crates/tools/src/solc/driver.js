// Answers a standard JSON request on stdin, which holds every source. With a second argument, it
// answers one request a line until stdin ends.
if (process.argv[2]) {
  require("readline")
    .createInterface({ input: process.stdin })
    .on("line", (request) => {
      process.stdout.write(`${compile(store(request), 0, 0).replace(/\n/g, "")}\n`);
      if (solc._solidity_reset) solc._solidity_reset();
    });
} else {
  answer(0);
}
