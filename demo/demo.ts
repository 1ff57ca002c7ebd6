// npm run demo [-- SESSION.jsonl]: the real `pi`, this package and a scripted model. It needs no API key.
import { spawnSync } from "node:child_process";
import { globSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { PACKAGE_ROOT, writeFiles } from "../tests/support/real-pi.ts";
import { CODING_TASK, ON_A_SESSION, PROJECT } from "./stories.ts";

const [given] = process.argv.slice(2);
const source = given && resolve(process.env.INIT_CWD ?? ".", given);
function refuse(why) {
  console.error(`${why} Usage: npm run demo [-- SESSION.jsonl]`);
  process.exit(2);
}
if (source && !statSync(source, { throwIfNoEntry: false })?.isFile()) refuse(`${source} is not a file.`);

const home = mkdtempSync(join(tmpdir(), "ledger-demo-"));
const [cwd, agentDir, copy] = ["project", "agent", "copy.jsonl"].map((name) => join(home, name));
mkdirSync(cwd);
if (source) {
  writeFileSync(copy, new TextDecoder().decode(readFileSync(source)));
  try {
    // Opening brings an old format up to date, which `--fork` does not.
    SessionManager.open(copy);
  } catch {
    refuse(`${source} is not a Pi session.`);
  }
} else writeFiles(cwd, PROJECT);

const pi = join(PACKAGE_ROOT, "node_modules/.bin/pi");
const extensions = [PACKAGE_ROOT, join(import.meta.dirname, "narrator.ts")].flatMap((path) => ["-e", path]);
const prompts = (source ? ON_A_SESSION : CODING_TASK).map(({ prompt }) => prompt);
// Only what Pi needs: none of the user's keys or settings reach it.
const env = { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: agentDir, PI_OFFLINE: "1", PI_TELEMETRY: "0" };
const { status } = spawnSync(
  pi,
  [...extensions, "--model", "scripted/demo", ...(source ? ["--fork", copy] : []), "-p", ...prompts],
  {
    cwd,
    env: { ...env, DEMO_STORY: source ? "session" : "coding" },
    // Pi keeps standard output for its own answer, so the narrator writes to a descriptor of its own.
    stdio: ["ignore", "ignore", "inherit", process.stdout],
  },
);
if (status !== 0) process.exit(status ?? 1);

const [session] = globSync(join(agentDir, "sessions/*/*.jsonl"));
console.log(`\nSee why each request looked as it did:\n  npm run pi-ledger -- replay ${session}`);
