// Runs inside a new network namespace: brings loopback up, leads one port to the test's model server, runs a command.
import { execFileSync, spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [port, socketPath, command, ...args] = process.argv.slice(2);
execFileSync("ip", ["link", "set", "lo", "up"]);
createServer((client) => pipeline(client, connect(socketPath), client, () => {})).listen(port, "127.0.0.1", () => {
  const child = spawn(command, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
  process.on("SIGTERM", () => child.kill());
});
