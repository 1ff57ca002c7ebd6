import { basename } from "node:path";
import { setFlagsFromString } from "node:v8";
import { type Savings, savingWords } from "../../projections/session/savings.ts";
import { ASSUMED_CAPACITY } from "../../projections/session/stock-pi.ts";
import { count, formatNumber, percent } from "../../projections/text.ts";
import { type Run, UsageError } from "../command.ts";
import { CACHE_LIFE_MS, PRICES } from "../cost/bill.ts";
import type { Outcome } from "../cost/simulation.ts";
import { survey } from "../cost/survey.ts";
import { newestSession } from "../find.ts";
import { table, warn } from "../terminal.ts";

type Pair = Record<"stock" | "managed", Outcome>;

/** Pi's reserve and the tail that it keeps must fit, with room to work. */
const MIN_CAPACITY = 50_000;

function capacityOf(text: string): number {
  const [, digits, suffix = ""] =
    /^(\d+(?:\.\d+(?=[km]))?)([km]?)$/.exec(text.toLowerCase().replace(/[,_](?=\d{3})/g, "")) ?? [];
  const capacity = Math.round(Number(digits) * ({ k: 1e3, m: 1e6 }[suffix] ?? 1));
  if (capacity >= MIN_CAPACITY) return capacity;
  throw new UsageError(
    `--window takes ${MIN_CAPACITY} tokens or more, such as 200000, 272k or 1m, not ${JSON.stringify(text)}.`,
  );
}

function rowOf({ stock, managed }: Pair, name: string): string[] {
  const dollars = ({ usd }: Outcome): string => `$${usd.toFixed(2)}`;
  const saved = percent(stock.usd - managed.usd, stock.usd);
  return [formatNumber(stock.requests), dollars(stock), dollars(managed), saved, String(managed.folds), name];
}

function effectLines(total: Pair): string[] {
  const row = (label: string, cell: (outcome: Outcome) => string): string[] => [
    label,
    cell(total.stock),
    cell(total.managed),
  ];
  const rows = [
    ["", "STOCK PI", "FOLDING"],
    row("Input tokens", (outcome) => formatNumber(outcome.inputTokens)),
    row("Largest request", (outcome) => formatNumber(outcome.peakTokens)),
    row("Summary calls", (outcome) => formatNumber(outcome.summaries)),
    row("User messages kept to the end", (outcome) => `${outcome.userMessagesKept} of ${outcome.userMessages}`),
    row("Edits of text no longer in view", (outcome) => `${outcome.blindEdits} of ${outcome.edits}`),
  ];
  return table(rows, [1, 2]);
}

/** A session that ran with the package has a real figure, which the estimate must not be taken for. */
function recordedLines(sessions: readonly { recorded?: Savings }[]): string[] {
  const [first, ...others] = sessions.flatMap(({ recorded }) => recorded ?? []);
  if (!first) return [];
  const fact =
    sessions.length === 1
      ? `This session ran with the package, and has ${savingWords(first)} at its own prices, window and settings.`
      : `${formatNumber(others.length + 1)} of these ran with the package, at their own prices, windows and settings.`;
  return ["", fact, "pi-ledger savings reports what was really saved."];
}

export const run: Run = async (positionals, options) => {
  // Nearly all that a simulation allocates is soon garbage, of which V8 would let four times the live heap gather.
  setFlagsFromString("--heap-growing-percent=20");
  const capacity = capacityOf(options.window ?? String(ASSUMED_CAPACITY));
  const setups = { stock: { managed: false, capacity }, managed: { managed: true, capacity } };
  const result = await survey(positionals.length > 0 ? positionals : [await newestSession()], setups);
  const { sessions, total, skipped } = result;
  for (const { problem } of skipped) warn(`skipped: ${problem}`);
  const rows = [
    ["REQUESTS", "STOCK PI", "FOLDING", "WOULD SAVE", "FOLDS", "SESSION"],
    ...sessions.map((session) => rowOf(session, basename(session.file))),
    ...(sessions.length > 1 ? [rowOf(total, `all ${count(sessions.length, "session")}`)] : []),
  ];
  return {
    data: { window: capacity, prices: PRICES, cacheLifeMs: CACHE_LIFE_MS, ...result },
    lines: () => [
      ...table(rows, [0, 1, 2, 3, 4]),
      "",
      ...effectLines(total),
      "",
      `Input and summary cost in a ${formatNumber(capacity)}-token window, at $${PRICES.input} a million tokens with a ${CACHE_LIFE_MS / 60_000}-minute cache.`,
      "The replies are the recorded ones, so this shows cost and what stays in view, not a live model's quality.",
      ...recordedLines(sessions),
    ],
  };
};
