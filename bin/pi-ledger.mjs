#!/usr/bin/env node
// Everything else is imported after the version check, because an old Node would fail on it with a stack trace.
const [major, minor] = process.versions.node.split(".").map(Number);

function fail(message) {
  console.error(`pi-ledger: ${message}`);
  process.exitCode = 1;
}

if (major < 22 || (major === 22 && minor < 19)) {
  fail(`this needs Node 22.19 or later, as Pi does, and is running on ${process.versions.node}.`);
} else {
  import("./load.mjs")
    .then(({ load }) => load("../src/replay/main.ts"))
    .then(({ main }) => main(process.argv.slice(2)))
    .catch((error) => fail(error.message));
}
