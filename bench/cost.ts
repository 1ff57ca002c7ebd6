// What folding costs and what it takes out of view, against stock Pi, for any recorded sessions.
import { basename, resolve } from "node:path";
import { percent } from "../src/projections/text.ts";
import { survey } from "../src/replay/cost/survey.ts";
import { print, warn } from "../src/replay/terminal.ts";

const SMALL = 200_000;
const LARGE = 1_000_000;
const COLUMNS = {
  stock: ["stock Pi", { managed: false }],
  early: ["stock, compacting at 100k", { managed: false, compactAt: 100_000 }],
  ledger: ["pi-context-ledger", { managed: true }],
};

const markdown = ([header, ...rows]) =>
  [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");

const against = (outcomes, column, window) => {
  const stock = outcomes[`stock ${window}`].usd;
  return stock > 0 ? (outcomes[`${column} ${window}`].usd / stock).toFixed(3) : "-";
};

function summaryTable(total) {
  const row = (label, cell) => [
    label,
    ...Object.keys(COLUMNS).map((column) => cell(total[`${column} ${SMALL}`], column)),
  ];
  return markdown([
    row("", (_, column) => COLUMNS[column][0]),
    row("cost, 200k window", (_, column) => against(total, column, SMALL)),
    row("cost, 1M window (against stock at 1M)", (_, column) => against(total, column, LARGE)),
    row(
      "blind edits (200k)",
      ({ blindEdits, edits }) => `${percent(blindEdits, edits, 1)} (${blindEdits} of ${edits})`,
    ),
    row("summary calls (200k)", ({ summaries }) => summaries),
    row("user messages kept (200k)", ({ userMessagesKept, userMessages }) => percent(userMessagesKept, userMessages)),
    row("cache breaks, share of requests (200k)", ({ cacheBreaks, requests }) => percent(cacheBreaks, requests, 1)),
  ]);
}

function sessionTable(sessions) {
  const rows = sessions.map((session) => {
    const { requests, folds, seals, blindEdits, edits } = session[`ledger ${SMALL}`];
    const costs = [SMALL, LARGE].map((window) => against(session, "ledger", window));
    const stock = `$${session[`stock ${SMALL}`].usd.toFixed(2)}`;
    return [basename(session.file, ".jsonl"), requests, stock, ...costs, folds, seals, `${blindEdits} of ${edits}`];
  });
  return markdown([
    ["session", "requests", "stock Pi", "cost, 200k", "cost, 1M", "folds", "seals", "blind edits"],
    ...rows,
  ]);
}

// npm runs a script from the package's root, and says where the user was.
const paths = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? ".", path));
const setups = Object.entries(COLUMNS).flatMap(([column, [, setup]]) =>
  [SMALL, LARGE].map((window) => [`${column} ${window}`, { ...setup, window }]),
);
try {
  if (paths.length === 0) throw new Error("Usage: npm run bench:cost -- FILE|DIR...");
  const { sessions, total, skipped } = await survey(paths, Object.fromEntries(setups));
  for (const { problem } of skipped) warn(`skipped: ${problem}`);
  print(`${summaryTable(total)}\n\n${sessionTable(sessions)}`);
} catch (error) {
  warn(error.message);
  process.exitCode = 1;
}
