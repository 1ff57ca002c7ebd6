// What is left when a program creates and disposes of sessions in one process, as subagent extensions do.
import { setTimeout as sleep } from "node:timers/promises";
import { RealPi } from "../tests/support/real-pi.ts";
import { call } from "../tests/support/scripted-model.ts";

const SESSIONS = 10;
const SETTLE_MS = 5000;

const workerThreads = () => process.report.getReport().workers.length;

/** Each session saves a note, which starts the store's thread. `dispose` tells no extension. */
export async function threadsLeftBehind() {
  const before = workerThreads();
  const all = [];
  for (let count = 0; count < SESSIONS; count++) {
    const pi = await RealPi.start();
    await pi.prompt("go", call("notes", { action: "write", path: "a.md", text: "state" }), "ok");
    pi.session.dispose();
    all.push(pi);
  }
  const atOnce = workerThreads() - before;
  await sleep(SETTLE_MS);
  const left = workerThreads() - before;
  for (const pi of all) await pi.stop().catch(() => {});
  return { sessions: SESSIONS, atOnce, left, seconds: SETTLE_MS / 1000 };
}
