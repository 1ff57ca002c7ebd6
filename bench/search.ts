// History search through the real tool, in the real Pi: `node bench/search.ts [megabytes]`. Exits with 1 on a miss.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { RealPi } from "../tests/support/real-pi.ts";
import { ask, assistant, databaseOf, exchange, rollover, user, writeSession } from "../tests/support/store/sessions.ts";
import { median } from "./timing.ts";

const MEGABYTES = Number(process.argv[2] ?? 50);
const ENTRY_CHARS = 1000;
const ENTRIES = (MEGABYTES * 1e6) / ENTRY_CHARS;
const RUNS = 21;
const scratch = mkdtempSync(join(tmpdir(), "ledger-bench-"));

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

const LETTERS = "eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk";
const pick = (list) => list[Math.floor(random() * list.length)];
const syllables = (length) => Array.from({ length }, () => pick(LETTERS)).join("");
const VOCABULARY = Array.from({ length: 50_000 }, (_, rank) => {
  const word = syllables(Math.min(9, 3 + Math.floor(Math.log(rank + 1) / 1.5)));
  return rank % 10 === 9 ? `${word}${pick("ABCDEF")}${syllables(4)}` : word;
});

/** Words by Zipf's law, a tenth of them camelCase. */
function prose(chars) {
  const words = [];
  for (let length = 0; length < chars; length += words.at(-1).length + 1) {
    words.push(VOCABULARY[Math.floor(VOCABULARY.length ** random()) - 1]);
  }
  return words.join(" ");
}

const SHAPES = {
  /** All of it is indexed: the worst case for ranked search. */
  conversation: () => [user(prose(ENTRY_CHARS)), assistant(prose(ENTRY_CHARS))],
  /** Four tool exchanges to a request and its reply. */
  coding: () => [
    user(prose(200)),
    ...Array.from({ length: 4 }, () => exchange("bash", { command: prose(100) }, prose(2200))).flat(),
    assistant(prose(600)),
  ],
};

function history(shape, count) {
  const entries = [];
  while (entries.length < count) entries.push(...SHAPES[shape]());
  return entries;
}

function open(entries, settings) {
  const session = writeSession(join(scratch, "session.jsonl"), [...entries, rollover("w0", "w1")]);
  return RealPi.start({ session, settings });
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of each, taken in turns so that noise falls on all alike. */
async function medians(...works) {
  const times = works.map(() => []);
  for (let run = 0; run < RUNS; run++) for (const [index, work] of works.entries()) times[index].push(await work());
  return times.map(median);
}

async function search(pi, query, mode, more = {}) {
  const answer = await ask(pi, "history", { action: "search", query, ...more });
  if (!answer.search_mode.startsWith(mode)) throw new Error(`not a ${mode} search: ${JSON.stringify(answer.warnings)}`);
  return answer;
}

async function withLongestStall(work) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await sleep(10);
  const ms = await timed(work);
  await sleep(10);
  delay.disable();
  return { ms, stallMs: delay.max / 1e6 };
}

const round = (value) => Number(value.toPrecision(3));
function verdict(met) {
  if (!met) process.exitCode = 1;
  return met ? "met" : "MISSED";
}

function textsOf(pi) {
  const blocks = pi.branch.flatMap(({ message }) => message?.content ?? []);
  return blocks.map((block) => (typeof block === "string" ? block : (block.text ?? block.arguments.command)));
}

/** The literal scan stops at a full page, so only queries with few hits make it read everything. */
const QUERIES = [
  { name: "no hit", query: "retention", wholeScan: true },
  // `includes` is at its fastest when the first character occurs nowhere.
  { name: "rare first letter", query: "Quota", wholeScan: true },
  { name: "one hit", query: "decided on postgres", wholeScan: true },
  { name: "rare word", query: VOCABULARY[49_000], wholeScan: true },
  { name: "two words", query: `${VOCABULARY[300]} ${VOCABULARY[500]}`, wholeScan: true },
  { name: "commonest word", query: VOCABULARY[0], wholeScan: false },
];

async function compareSearches(shape) {
  const entries = [...history(shape, ENTRIES), user("We decided on postgres.")];
  const literal = await open(entries, {});
  const ranked = await open(entries, { rankedHistorySearch: true });
  const texts = textsOf(literal);
  const first = await withLongestStall(() => search(ranked, "postgres", "ranked"));
  const rows = [];
  for (const { name, query, wholeScan } of QUERIES) {
    const [bare, scan, warm] = await medians(
      () => timed(() => texts.filter((text) => text.includes(query))),
      () => timed(() => search(literal, query, "literal")),
      () => timed(() => search(ranked, query, "ranked")),
    );
    rows.push({
      query: name,
      "includes ms": round(bare),
      "literal ms": round(scan),
      "ranked ms": round(warm),
      "literal/includes": round(scan / bare),
      "at most 3": verdict(scan <= 3 * bare),
      "ranked/literal": round(warm / scan),
      "under 1": wholeScan ? verdict(warm < scan) : "literal stops early",
    });
  }
  await ranked.restart();
  const resumed = await withLongestStall(() => search(ranked, "postgres", "ranked"));
  const megabytes = texts.reduce((total, text) => total + text.length, 0) / 1e6;
  console.log(`\n${shape}: ${round(megabytes)} MB of text in ${entries.length} entries`);
  console.table(rows);
  console.log(`first indexing: ${round(first.ms)} ms, longest event-loop stall ${round(first.stallMs)} ms`);
  console.log(`first search after a restart: ${round(resumed.ms)} ms, longest stall ${round(resumed.stallMs)} ms`);
  console.log(`database: ${round(statSync(databaseOf(ranked)).size / 1e6)} MB`);
  for (const pi of [literal, ranked]) await pi.stop();
}

/** The first search after 100 more entries were left behind, which indexes them. */
async function indexHundred(pi) {
  const { sessionManager } = pi.session;
  for (const { message } of history("conversation", 100)) sessionManager.appendMessage({ ...message, timestamp: 1 });
  sessionManager.appendCompaction("summary", null, 0);
  return timed(() => search(pi, "retention", "ranked"));
}

async function compareIndexing() {
  const sizes = [1000, ENTRIES];
  const sessions = [];
  for (const size of sizes) sessions.push(await open(history("conversation", size), { rankedHistorySearch: true }));
  for (const pi of sessions) await search(pi, "retention", "ranked");
  const [small, large] = await medians(...sessions.map((pi) => () => indexHundred(pi)));
  console.log(`\nindexing 100 new entries, ${RUNS} times over`);
  console.table([
    {
      [`after ${sizes[0]} ms`]: round(small),
      [`after ${sizes[1]} ms`]: round(large),
      ratio: round(large / small),
      "at most 1.25": verdict(large <= 1.25 * small),
    },
  ]);
  for (const pi of sessions) await pi.stop();
}

async function timeProjectSearch() {
  const pi = await RealPi.start({ settings: { projectHistory: true } });
  const count = 100;
  for (let index = 0; index < count; index++) {
    const entries = [...history("coding", ENTRIES / count), ...(index === 0 ? [user("We decided on postgres.")] : [])];
    const file = join(pi.session.sessionManager.getSessionDir(), `${index}.jsonl`);
    writeSession(file, entries, { id: `s${index}`, cwd: pi.cwd });
  }
  const calls = {
    "history search": ["history", { query: "decided on postgres" }],
    "history read": ["history", { item_id: "s0-1" }],
    "notes search, first": ["notes", { action: "search", query: "postgres" }],
    "notes search, again": ["notes", { action: "search", query: "postgres" }],
  };
  const rows = [];
  for (const [call, [tool, args]] of Object.entries(calls)) {
    const { ms, stallMs } = await withLongestStall(() => ask(pi, tool, { ...args, scope: "project" }));
    rows.push({ call, ms: round(ms), "longest stall ms": round(stallMs) });
  }
  console.log(`\nproject scope: ${MEGABYTES} MB in ${count} sessions`);
  console.table(rows);
  await pi.stop();
}

try {
  for (const shape of Object.keys(SHAPES)) await compareSearches(shape);
  await compareIndexing();
  await timeProjectSearch();
} finally {
  rmSync(scratch, { recursive: true });
}
