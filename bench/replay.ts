// Times the pi-ledger command on generated sessions of 5,000 and 50,000 entries. Linear growth is a ratio of 10 or less.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { generate, SHAPES } from "./sessions.ts";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const SIZES = [5000, 50_000];
const RUNS = Number(process.argv[2] ?? 3);

/** What each command is given after the file, and its aims at the larger size. */
const COMMANDS = {
  replay: { args: (file) => ["replay", file], seconds: 5 },
  context: { args: (file) => ["context", file] },
  notes: { args: (file) => ["notes", file] },
  explain: { args: (file) => ["explain", file, "compute(input)"] },
  savings: { args: (file) => ["savings", file] },
  check: { args: (file) => ["check", file], seconds: 5 },
  // A thousand folds in one context take the page minutes: docs/command-line.md says why.
  "replay --html": { args: (file) => ["replay", file, "--html", `${file}.html`], skips: /by folding/ },
  // It plays only the conversation, which is the same in every shape.
  estimate: { args: (file) => ["estimate", file], seconds: 5, megabytes: 300, skips: /one context|side branch/ },
};

function runOnce(args) {
  const startMs = performance.now();
  const node = ["--require", pathOf("./peak-memory.cjs"), pathOf("../bin/pi-ledger.mjs"), ...args];
  const { status, output } = spawnSync(process.execPath, node, { stdio: ["ignore", "ignore", "inherit", "pipe"] });
  if (status !== 0) throw new Error(`pi-ledger ${args.join(" ")} exited with ${status}.`);
  return { seconds: (performance.now() - startMs) / 1000, megabytes: (Number(output[3]) * 1024) / 1e6 };
}

function best(args) {
  const runs = Array.from({ length: RUNS }, () => runOnce(args));
  const least = (field) => Math.min(...runs.map((run) => run[field]));
  return { seconds: least("seconds"), megabytes: least("megabytes") };
}

function rowOf(files, { args, seconds, megabytes }) {
  const [small, large] = files.map((file) => best(args(file)));
  const missed = large.seconds > seconds || large.megabytes > megabytes;
  if (missed) process.exitCode = 1;
  const aims = [seconds && `${seconds} s`, megabytes && `${megabytes} MB`].filter(Boolean).join(", ");
  return {
    "5,000 (s)": Number(small.seconds.toFixed(2)),
    "50,000 (s)": Number(large.seconds.toFixed(2)),
    ratio: Number((large.seconds / small.seconds).toFixed(1)),
    "peak (MB)": Math.round(large.megabytes),
    aim: aims && `${aims}: ${missed ? "MISSED" : "met"}`,
  };
}

const folder = mkdtempSync(join(tmpdir(), "ledger-bench-"));
function written(size, shape) {
  const file = join(folder, `${size}.jsonl`);
  writeFileSync(file, generate(size, shape));
  return file;
}

try {
  const startUp = best(["replay", written(10, () => {})]).seconds.toFixed(2);
  console.log(`Best of ${RUNS} runs. Each time includes start-up: ${startUp} s for 10 entries.`);
  for (const [name, shape] of Object.entries(SHAPES)) {
    const files = SIZES.map((size) => written(size, shape));
    const commands = Object.entries(COMMANDS).filter(([, { skips }]) => !skips?.test(name));
    console.log(`\n${name}`);
    console.table(Object.fromEntries(commands.map(([label, command]) => [label, rowOf(files, command)])));
    const sizes = [files[1], `${files[1]}.html`]
      .filter(existsSync)
      .map((file) => Math.round(statSync(file).size / 1e6));
    console.log(`The larger session, and any page of it: ${sizes.join(" MB, ")} MB.`);
    rmSync(`${files[1]}.html`, { force: true });
  }
} finally {
  rmSync(folder, { recursive: true });
}
