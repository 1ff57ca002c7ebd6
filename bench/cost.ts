// What folding costs and what it takes out of view, against stock Pi, for any recorded sessions.
import { basename, resolve } from "node:path";
import { percent } from "../src/projections/text.ts";
import { survey } from "../src/replay/cost/survey.ts";
import { print, warn } from "../src/replay/terminal.ts";
import { countNames } from "./names.ts";

const ARMS = {
  stock: ["stock Pi", { managed: false }],
  early: ["Pi compacting at 60k", { managed: false, compactAt: 60_000 }],
  ledger: ["pi-context-ledger", { managed: true }],
};
const TERMS = {
  usual: { capacity: 200_000 },
  large: { capacity: 1_000_000 },
  automatic: { capacity: 200_000, cache: "automatic" },
};

const markdown = ([header, ...rows]) =>
  [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");

const input = ({ usd }) => usd;
const wholeBill = ({ usd, outputUsd, rereadUsd }) => usd + outputUsd + rereadUsd;
const blindEdits = (outcome) => outcome.blindEdits / outcome.edits;
const lostNames = (outcome) => outcome.lostNames / outcome.names;

const against = (outcomes, arm, terms, cost = input) =>
  cost(outcomes[`${arm} ${terms}`]) / cost(outcomes[`stock ${terms}`]);
const asRatio = (value) => (Number.isFinite(value) ? value.toFixed(2) : "-");
const asPercent = (value) => (Number.isFinite(value) ? percent(value, 1, 1) : "-");

/** The figure for all sessions together, and the range over single ones. */
function withRange({ total, sessions }, figureOf, show) {
  const each = sessions.map(figureOf).filter(Number.isFinite);
  const [low, high] = [show(Math.min(...each)), show(Math.max(...each))];
  return low === high ? show(figureOf(total)) : `${show(figureOf(total))} (${low} to ${high})`;
}

function summaryTable(surveyed) {
  const { total } = surveyed;
  const row = (label, cell) => [label, ...Object.keys(ARMS).map(cell)];
  const cost = (terms, of) => (arm) => withRange(surveyed, (each) => against(each, arm, terms, of), asRatio);
  const harm = (terms, of) => (arm) => withRange(surveyed, (each) => of(each[`${arm} ${terms}`]), asPercent);
  const share = (part, whole, digits) => (arm) =>
    percent(total[`${arm} usual`][part], total[`${arm} usual`][whole], digits);
  return markdown([
    row("200k window, unless it says otherwise", (arm) => ARMS[arm][0]),
    row("input cost", cost("usual")),
    row("whole bill, with replies and re-reading", cost("usual", wholeBill)),
    row(`blind edits, of ${total["stock usual"].edits}`, harm("usual", blindEdits)),
    row(`lost names, of ${total["stock usual"].names}`, harm("usual", lostNames)),
    row("summary calls", (arm) => total[`${arm} usual`].summaries),
    row("user messages kept", share("userMessagesKept", "userMessages")),
    row("requests that break the cache", share("cacheBreaks", "requests", 1)),
    row("input cost, 1M window", cost("large")),
    row("blind edits, 1M window", harm("large", blindEdits)),
    row("input cost, automatic cache", cost("automatic")),
    row("blind edits, automatic cache", harm("automatic", blindEdits)),
  ]);
}

function sessionTable({ sessions }) {
  const rows = sessions.map((session) => {
    const ours = session["ledger usual"];
    return [
      basename(session.file, ".jsonl"),
      ours.requests,
      `$${session["stock usual"].usd.toFixed(2)}`,
      ...["usual", "large"].map((terms) => asRatio(against(session, "ledger", terms))),
      asRatio(against(session, "ledger", "usual", wholeBill)),
      ours.folds,
      ours.seals,
      `${ours.blindEdits} of ${ours.edits}`,
      `${ours.lostNames} of ${ours.names}`,
    ];
  });
  const costs = ["stock Pi", "input, 200k", "input, 1M", "whole bill"];
  return markdown([["session", "requests", ...costs, "folds", "seals", "blind edits", "lost names"], ...rows]);
}

// npm runs a script from the package's root, and says where the user was.
const paths = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? ".", path));
const setups = Object.entries(ARMS).flatMap(([arm, [, setup]]) =>
  Object.entries(TERMS).map(([terms, more]) => [`${arm} ${terms}`, { ...setup, ...more, count: countNames }]),
);
try {
  if (paths.length === 0) throw new Error("Usage: npm run bench:cost -- FILE|DIR...");
  const surveyed = await survey(paths, Object.fromEntries(setups));
  for (const { problem } of surveyed.skipped) warn(`skipped: ${problem}`);
  print(`${summaryTable(surveyed)}\n\n${sessionTable(surveyed)}`);
} catch (error) {
  warn(error.message);
  process.exitCode = 1;
}
