// npm run bench:speed: the package's own overhead, as ratios from one run. Exits with 1 when a target is missed.
import { table } from "../src/replay/terminal.ts";
import { threadsLeftBehind } from "./disposal.ts";
import {
  hooksAfterForgetting,
  hooksPerRequest,
  rareHooks,
  resume,
  rolloverWait,
  toolActions,
  twoHashPassesMs,
} from "./in-process.ts";
import { comparePi } from "./processes.ts";
import { fieldMedians } from "./timing.ts";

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
  const measured = { hooks: await hooksPerRequest(pi), tools: await toolActions(pi) };
  Object.assign(measured.hooks, await rareHooks(pi));
  await pi.stop();
  return measured;
}

/** One session's figure can be half as much again as the next one's, so the sizes take turns over several. */
async function handlersAt900Messages(retiredSizes) {
  const rounds = retiredSizes.map(() => []);
  for (let round = 0; round < 7; round++) {
    for (const [index, retired] of retiredSizes.entries()) {
      const pi = await resume(900, retired);
      rounds[index].push({ hashing: await twoHashPassesMs(pi), ms: (await hooksPerRequest(pi)).all });
      await pi.stop();
    }
  }
  return rounds.map(fieldMedians);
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

const [none, some, tenfold] = await handlersAt900Messages([0, 900, 9000]);
const rollover = await rolloverWait(900, 9000);
const start = await comparePi({ resume: false, runs: 61 });
const resumed = await comparePi({ resume: true, runs: 15 });
const working = await comparePi({ resume: true, runs: 7, turns: 40 });
const disposed = await threadsLeftBehind();
const long = await resume(900, 50_000);
const forgetting = await hooksAfterForgetting(long);
await long.stop();
const sides = ({ ours, bare }, figure) => [ours[figure], bare[figure]];
const targets = [
  ["our handlers per request / two SHA-256 passes (ms)", none.ms, none.hashing, 0.2],
  ["the same with 9,000 retired entries / with none (ms)", tenfold.ms, none.ms, 1.5],
  ["the same with 9,000 retired entries / with 900 (ms)", tenfold.ms, some.ms, 1.5],
  ["warm start-up / bare Pi (ms)", ...sides(start, "ready"), 1.15],
  ["  pi -p, until its request", ...sides(start, "request")],
  ["  pi -p, until its exit", ...sides(start, "exit")],
  [`resuming 50,000 entries, ${resumed.events} events / bare Pi (ms)`, ...sides(resumed, "ready"), 1.25],
  ["  pi -p, until its request", ...sides(resumed, "request"), 1.25],
  ["  pi -p, until its exit", ...sides(resumed, "exit")],
  ["  pi -p, peak memory (MB)", ...sides(resumed, "megabytes"), 1.25],
  ["  pi -p, with 40 turns, until its exit", ...sides(working, "exit"), 1.3],
  [`a rollover (${rollover.summaries} model calls) / an ordinary turn (ms)`, rollover.rollover, rollover.ordinary, 2],
];
const missed = ([, ours, base, most]) => ours / base > most;
print([
  ["", "ours", "base", "ratio", "at most", ""],
  ...targets.map((target) => {
    const [name, ours, base, most] = target;
    const aim = most ? [most.toFixed(2), missed(target) ? "MISSED" : "met"] : ["", ""];
    return [name, ours.toFixed(2), base.toFixed(2), (ours / base).toFixed(3), ...aim];
  }),
]);
console.log(
  `/ledger forget on 50,000 entries: ${forgetting.commandMs.toFixed(0)} ms, then ${forgetting.ms.toFixed(1)} ms a request.`,
);
console.log(
  `${disposed.sessions} disposed sessions: ${disposed.atOnce} threads at once, ${disposed.left} after ${disposed.seconds} s.`,
);
process.exitCode = targets.some(missed) || disposed.left > 0 || rollover.summaries > 0 ? 1 : 0;
