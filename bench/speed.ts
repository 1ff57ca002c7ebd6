// npm run bench:speed: the package's own overhead, as ratios from one run. Exits with 1 when a target is missed.
import { table } from "../src/replay/terminal.ts";
import { hooksPerRequest, rareHooks, resume, rolloverWait, toolActions, twoHashPassesMs } from "./in-process.ts";
import { comparePi } from "./processes.ts";

const SIZES = [
  ["90 live", 90, 0],
  ["900 live", 900, 0],
  ["+900 retired", 900, 900],
  ["+9,000", 900, 9000],
  ["+50,000", 900, 50_000],
];

const print = (rows) => console.log(`${table(rows, [1, 2, 3, 4, 5]).join("\n")}\n`);

async function measure(live, retired) {
  const pi = await resume(live, retired);
  const measured = {
    hashing: await twoHashPassesMs(pi),
    hooks: await hooksPerRequest(pi),
    tools: await toolActions(pi),
  };
  Object.assign(measured.hooks, await rareHooks(pi));
  await pi.stop();
  return measured;
}

// The first size would otherwise pay for compiling what all of them run.
await measure(900, 0);
const sizes = [];
for (const [, live, retired] of SIZES) sizes.push(await measure(live, retired));
for (const kind of ["hooks", "tools"]) {
  const rows = Object.keys(sizes[0][kind]).map((name) => [
    name,
    ...sizes.map((size) => size[kind][name]?.toFixed(3) ?? ""),
  ]);
  print([[`${kind}, median ms`, ...SIZES.map(([name]) => name)], ...rows]);
}

const rollover = await rolloverWait(900, 9000);
const start = comparePi({ resume: false, runs: 15 });
const resumed = comparePi({ resume: true, runs: 7 });
const targets = [
  ["our handlers per request / two SHA-256 passes (ms)", sizes[1].hooks.all, sizes[1].hashing, 0.2],
  ["the same with 9,000 retired entries / with none (ms)", sizes[3].hooks.all, sizes[1].hooks.all, 1.5],
  ["the same with 9,000 retired entries / with 900 (ms)", sizes[3].hooks.all, sizes[2].hooks.all, 1.5],
  ["warm start-up / bare Pi (ms)", start.ours.ms, start.bare.ms, 1.1],
  [`resuming 50,000 entries, ${resumed.events} events / bare Pi (ms)`, resumed.ours.ms, resumed.bare.ms, 1.25],
  ["the same, peak memory (MB)", resumed.ours.megabytes, resumed.bare.megabytes, 1.25],
  [`a rollover (${rollover.summaries} model calls) / an ordinary turn (ms)`, rollover.rollover, rollover.ordinary, 2],
];
const missed = ([, ours, base, most]) => ours / base > most;
print([
  ["", "ours", "base", "ratio", "at most", ""],
  ...targets.map((target) => {
    const [name, ours, base, most] = target;
    return [
      name,
      ...[ours, base, ours / base, most].map((amount) => amount.toFixed(2)),
      missed(target) ? "MISSED" : "met",
    ];
  }),
]);
process.exitCode = targets.some(missed) || rollover.summaries > 0 ? 1 : 0;
