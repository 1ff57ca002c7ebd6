// Times whole `pi` processes with the package, and with no extension at all. The model answers at once, over HTTP.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { modelServer, providers } from "../tests/support/package/model-server.ts";
import { PACKAGE_ROOT, writeFiles } from "../tests/support/real-pi.ts";
import { call } from "../tests/support/scripted-model.ts";
import { generate, rollOver, rules } from "./sessions.ts";
import { fieldMedians } from "./timing.ts";

const NODE_ARGUMENTS = [
  ...["--require", join(import.meta.dirname, "peak-memory.cjs")],
  ...[join(PACKAGE_ROOT, "node_modules/.bin/pi"), "--model", "scripted/m1"],
];

/** One entry in ten is an event. */
function busySession(cwd) {
  return generate(
    50_000,
    (session, turn) => {
      rules(session, turn);
      for (const path of ["a.md", "b.md"])
        session.event({ type: "note_written", by: "agent", path, mode: "append", text: "done\n" });
      if (turn.prompt % 22 === 0) rollOver(session, turn);
    },
    cwd,
  );
}

/** `drive(child)` gives the times of its own milestones. Each result is counted from the launch. */
async function launch(home, args, drive) {
  const env = { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: home, PI_OFFLINE: "1", PI_TELEMETRY: "0" };
  const start = performance.now();
  const child = spawn(process.execPath, [...NODE_ARGUMENTS, ...args], { cwd: home, env, stdio: Array(4).fill("pipe") });
  const [milestones, errors, kilobytes, [status]] = await Promise.all([
    drive(child),
    text(child.stderr),
    text(child.stdio[3]),
    once(child, "exit"),
  ]);
  if (status !== 0 || errors) throw new Error(`pi failed: ${errors}`);
  const times = Object.entries({ ...milestones, exit: performance.now() }).map(([name, at]) => [name, at - start]);
  return { ...Object.fromEntries(times), megabytes: Number(kilobytes) / 1024 };
}

/** Pi answers its first command once every extension has loaded and the session has started. */
async function untilReady({ stdin, stdout }) {
  stdin.write('{"type":"get_state"}\n');
  let output = "";
  while (!output.includes('"command":"get_state"')) output += await once(stdout, "data");
  const ready = performance.now();
  stdin.end();
  return { ready };
}

/**
 * Medians for each side, in milliseconds from the launch: `ready` for a prompt over RPC; and for `pi -p`, until its
 * `request` reaches the model and until its `exit`, after `turns` tool calls.
 */
export async function comparePi({ resume, runs, turns = 0 }) {
  const home = mkdtempSync(join(tmpdir(), "ledger-bench-"));
  const file = join(home, "session.jsonl");
  const saved = resume && busySession(home);
  let requests = 0;
  const server = modelServer(() => (requests++ % (turns + 1) < turns ? call("read", { path: "models.json" }) : "ok"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  writeFiles(home, { "models.json": providers(server.address().port, { window: 1_000_000 }) });

  async function untilRequest({ stdin }) {
    stdin.end();
    await once(server, "request");
    return { request: performance.now() };
  }
  async function run(extensions) {
    const args = [...extensions, ...(resume ? ["--session", file] : [])];
    if (resume) writeFileSync(file, saved);
    const { ready } = await launch(home, [...args, "--mode", "rpc"], untilReady);
    return { ready, ...(await launch(home, [...args, "-p", "go"], untilRequest)) };
  }
  // The first pair fills Pi's compile cache. After it the two take turns, so that drift touches both alike.
  const pairs = [];
  while (pairs.length <= runs) pairs.push([await run([]), await run(["-e", PACKAGE_ROOT])]);
  server.close();
  rmSync(home, { recursive: true });
  const middle = (side) => fieldMedians(pairs.slice(1).map((pair) => pair[side]));
  return { bare: middle(0), ours: middle(1), events: resume ? saved.split('"context-ledger"').length - 1 : 0 };
}
