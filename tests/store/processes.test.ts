import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { startPi } from "../support/harness.ts";
import { writeFiles } from "../support/real-pi.ts";
import { found, RANKED, rows, scratchDir } from "../support/store/scenes.ts";
import { ask } from "../support/store/sessions.ts";

const SCRIPT = fileURLToPath(new URL("../support/store/agent-process.ts", import.meta.url));
const ROUNDS = 12;

function startAgent(home, name, rounds) {
  const child = spawn(process.execPath, [SCRIPT, home, name, String(rounds)], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout);
  const reports = [];
  lines.on("line", (line) => reports.push(JSON.parse(line)));
  return { name, child, lines, reports, ready: once(lines, "line"), ended: once(child, "close") };
}

test("eight processes write and search at once, one is killed, and no acknowledged note is lost", async () => {
  const home = scratchDir();
  writeFiles(home, { "agent/notes-compaction/settings.json": { rankedHistorySearch: true } });
  const agents = Array.from({ length: 8 }, (_, index) => startAgent(home, `agent${index}`, index === 0 ? 1e6 : ROUNDS));
  const [victim, ...survivors] = agents;
  // Just after an acknowledgement, its worker is writing the note and the index.
  victim.lines.on("line", (line) => line.includes('"4.md"') && victim.child.kill("SIGKILL"));
  await Promise.all(agents.map(({ ready }) => ready));
  for (const { child } of agents) child.stdin.end();
  expect(await Promise.all(agents.map(({ ended }) => ended))).toEqual([
    [null, "SIGKILL"],
    ...survivors.map(() => [0, null]),
  ]);

  for (const { name, reports } of agents) {
    const [{ file, sqliteAtStart }] = reports;
    expect(sqliteAtStart).toBe(false);
    const rounds = reports.filter((report) => report.errors);
    expect(rounds).toMatchObject(rounds.map((_, round) => ({ errors: [], hits: [`${name} does round${round}`] })));
    expect(rounds.map(({ mode }) => mode)).toContain(RANKED);

    const paths = reports.flatMap((report) => report.acknowledged ?? []);
    expect(paths.length).toBeGreaterThanOrEqual(name === victim.name ? 5 : ROUNDS);
    const pi = await startPi({ home, session: file });
    for (const path of paths)
      expect((await ask(pi, "notes", { action: "read", path })).file.content).toBe(`${name} ${path}`);
    expect(await found(pi, "ROUND3")).toEqual([`${name} does round3`]);
    expect(rows(pi, "PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  }
}, 300_000);
