// Times whole `pi` processes, from launch through one request to exit, with and without the package.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../tests/support/real-pi.ts";
import { generate, rollOver, rules } from "./sessions.ts";
import { median } from "./timing.ts";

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

export function comparePi({ resume, runs }) {
  const home = mkdtempSync(join(tmpdir(), "ledger-bench-"));
  const file = join(home, "session.jsonl");
  const saved = resume && busySession(home);
  const env = { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: home, PI_OFFLINE: "1", PI_TELEMETRY: "0" };
  const common = [
    "-e",
    join(import.meta.dirname, "one-request.ts"),
    "--model",
    "scripted/m1",
    ...(resume ? ["--session", file] : []),
    "-p",
    "go",
  ];
  const run = (extensions) => {
    if (resume) writeFileSync(file, saved);
    const start = performance.now();
    const { output, status } = spawnSync(join(PACKAGE_ROOT, "node_modules/.bin/pi"), [...extensions, ...common], {
      cwd: home,
      env,
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    if (status !== 0 || output[2].length > 0) throw new Error(`pi failed: ${output[2]}`);
    return { ms: performance.now() - start, megabytes: Number(output[3]) / 1024 };
  };
  // The first pair fills Pi's compile cache. After it the two take turns, so that drift touches both alike.
  const pairs = Array.from({ length: runs + 1 }, () => [run([]), run(["-e", PACKAGE_ROOT])]).slice(1);
  rmSync(home, { recursive: true });
  const middle = (side) => ({
    ms: median(pairs.map((pair) => pair[side].ms)),
    megabytes: median(pairs.map((pair) => pair[side].megabytes)),
  });
  return { bare: middle(0), ours: middle(1), events: resume ? saved.split('"context-ledger"').length - 1 : 0 };
}
