// What the agent still knows, in our context and after a real summary. docs/recall.md has the method.
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import { count } from "../../src/projections/text.ts";
import { sessionFilesIn } from "../../src/replay/find.ts";
import { print, progress, warn } from "../../src/replay/terminal.ts";
import { clearPrompts, writePrompt } from "./files.ts";
import { ask, estimate, type Reached, reach, StepFailure } from "./model.ts";
import { type Point, pointsOf } from "./points.ts";
import { report } from "./report.ts";
import { REPLY_FILE, type Standing, save, standingOf } from "./steps.ts";

const USAGE = `Usage: npm run bench:recall -- FILE|DIR... [options]

  --out DIR            where prompts, replies and the report are kept (.cache/recall)
  --model PROVIDER/ID  take every step with this model; without it, write the prompts to files
  --estimate           with --model: say what it would cost, and stop
  --yes                with --model: do not ask before spending
  --one-per-recording  take only the first point of each recording
  --hold-out NAME      keep the scores of this recording or point back, from now on (repeatable)
  --reveal             report the held-out points too, apart from the rest
  --window TOKENS      the window that our context is replayed in (200000)`;

const OPTIONS = {
  out: { type: "string" },
  model: { type: "string" },
  estimate: { type: "boolean" },
  yes: { type: "boolean" },
  "one-per-recording": { type: "boolean", default: false },
  "hold-out": { type: "string", multiple: true },
  reveal: { type: "boolean", default: false },
  window: { type: "string", default: "200000" },
  help: { type: "boolean", short: "h" },
} as const;

const MIN_WINDOW = 20_000;
const HELD_OUT_FILE = "held-out";

/** npm runs a script from the package's root, and says where the user was. */
const fromUser = (path: string): string => resolve(process.env.INIT_CWD ?? ".", path);

function fail(problem: string): void {
  warn(problem);
  process.exitCode = 1;
}

function windowOf(text: string): number {
  const window = Number(text);
  if (!Number.isInteger(window) || window < MIN_WINDOW) {
    throw new Error(`--window takes a whole number of tokens, from ${MIN_WINDOW}, and not "${text}".`);
  }
  return window;
}

async function pointsIn(paths: readonly string[], options: Parameters<typeof pointsOf>[1]): Promise<Point[]> {
  const files = sessionFilesIn(paths);
  if (files.length === 0) throw new Error(`There is no .jsonl file in ${paths.join(", ")}.`);
  // By name, so that a copy of a recording counts once.
  const points = new Map<string, Point>();
  const advance = progress(files.length, "recordings");
  for (const [index, file] of files.entries()) {
    advance(index);
    try {
      for (const point of await pointsOf(file, options)) points.set(point.name, point);
    } catch (error) {
      const { message } = error as Error;
      warn(`skipped: ${message.includes(file) ? message : `${file} cannot be replayed: ${message}.`}`);
    }
  }
  advance(files.length);
  if (points.size > 0) return [...points.values()];
  throw new Error(
    "There is nothing to measure. It takes a session that Pi compacted, and that went on for ten replies.",
  );
}

function holdOut(names: readonly string[], points: readonly Point[], out: string): void {
  const held = names.flatMap((name) => {
    const named = points.filter((point) => point.name === name || point.recording === name.replace(/\.jsonl$/, ""));
    if (named.length > 0) return named;
    throw new Error(
      `--hold-out ${name} names no recording or point. There are: ${points.map((p) => p.name).join(", ")}.`,
    );
  });
  for (const point of held) save(join(out, point.name, HELD_OUT_FILE), "");
}

/** Asks where there is someone to ask. */
async function agrees(inAdvance = false): Promise<boolean> {
  if (inAdvance || !process.stdin.isTTY) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y/i.test(await terminal.question("Go on? [y/N] ").finally(() => terminal.close()));
}

async function takeSteps(model: Reached, points: readonly Point[], out: string): Promise<void> {
  let usd = 0;
  const spend = (cost: number): void => {
    usd += cost;
  };
  for (const [index, point] of points.entries()) {
    const next = () => standingOf(point, out).open.find(({ refusal }) => !refusal);
    for (let step = next(); step; step = next()) {
      warn(`point ${index + 1} of ${points.length}, ${point.name}: ${step.kind} ($${usd.toFixed(2)} so far)`);
      try {
        await ask(model, step, spend);
      } catch (error) {
        if (!(error instanceof StepFailure)) throw error;
        fail(`${step.folder}: ${error.message}.`);
        break;
      }
    }
  }
  warn(`spent $${usd.toFixed(2)}`);
}

function offerPrompts(standings: readonly Standing[], out: string): void {
  for (const { point, open, warnings } of standings) {
    for (const warning of warnings) warn(`${point.name}: ${warning}.`);
    clearPrompts(join(out, point.name), open);
  }
  const steps = standings.flatMap(({ open }) => open);
  if (steps.length === 0) return;
  print(`${count(steps.length, "prompt")} to go. Give each to a fresh model, then run this command again.`);
  for (const step of steps) {
    const { file, parts, chars } = writePrompt(step);
    print(`${file}\t${count(chars, "character")}${parts > 0 ? ` in ${count(parts, "part")}` : ""}`);
    if (step.refusal) fail(`${join(step.folder, REPLY_FILE)} is refused: ${step.refusal}. Correct it or delete it.`);
  }
}

function publish(standings: readonly Standing[], out: string, reveal: boolean): void {
  const file = join(out, "report.md");
  const finished = standings.filter(({ marks }) => marks);
  const held = finished.filter(({ point }) => existsSync(join(out, point.name, HELD_OUT_FILE)));
  const shown = finished.filter((standing) => !held.includes(standing));
  if (finished.length === 0) {
    rmSync(file, { force: true });
    return;
  }
  const waiting = standings.length - finished.length;
  const text = [
    waiting > 0 && `Unfinished, and left out: ${count(waiting, "point")}.`,
    shown.length > 0 && report("Recall", shown),
    held.length > 0 && (reveal ? report("Held out", held) : `Held out until --reveal: ${count(held.length, "point")}.`),
  ]
    .filter(Boolean)
    .join("\n\n");
  save(file, `${text}\n`);
  print(text);
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (values.help) return print(USAGE);
  if (positionals.length === 0) throw new Error("Name a session file or a folder of them. See --help.");
  const window = windowOf(values.window);
  if (values.estimate && values.model === undefined) throw new Error("--estimate needs --model, for the prices.");
  const out = values.out ? fromUser(values.out) : resolve(import.meta.dirname, "../../.cache/recall");
  const model = values.model === undefined ? undefined : await reach(values.model);
  try {
    const points = await pointsIn(positionals.map(fromUser), { window, firstOnly: values["one-per-recording"] });
    const standings = (): Standing[] => points.map((point) => standingOf(point, out));
    holdOut(values["hold-out"] ?? [], points, out);
    const cost = model && estimate(model, standings());
    if (values.estimate) return print(cost ?? "Every step is done.");
    if (model && cost) {
      warn(cost);
      if (await agrees(values.yes)) await takeSteps(model, points, out);
    }
    const now = standings();
    publish(now, out, values.reveal);
    offerPrompts(now, out);
  } finally {
    await model?.runtime.dispose?.();
  }
}

await main().catch((error) => fail(error.message));
