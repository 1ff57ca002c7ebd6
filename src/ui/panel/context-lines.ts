import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { shortTokens, sum } from "../../projections/text.ts";
import type { Kind, Overview, Row } from "../context-facts.ts";
import { flow } from "./screen.ts";

const COLORS: Record<Kind, ThemeColor> = {
  system: "muted",
  you: "border",
  agent: "success",
  tools: "warning",
  condensed: "customMessageLabel",
  other: "error",
  thinking: "accent",
  unknown: "text",
};

/** Each kind that is present gets a cell, taken from the largest when the context is full. */
function bar(theme: Theme, { kinds, budget }: Overview, width: number): string {
  const whole = Math.max(
    budget,
    sum(kinds, ({ tokens }) => tokens),
  );
  const cells = kinds.map(({ tokens }) => Math.max(1, Math.round((tokens * width) / whole)));
  const free = width - sum(cells, Number);
  const largest = cells.indexOf(Math.max(...cells));
  const filled = kinds.map(({ kind }, index) => {
    const length = (cells[index] ?? 0) + (index === largest ? Math.min(0, free) : 0);
    return theme.fg(COLORS[kind], "█".repeat(Math.max(0, length)));
  });
  return filled.join("") + theme.fg("dim", "░".repeat(Math.max(0, free)));
}

export function overviewLines(theme: Theme, overview: Overview, width: number): string[] {
  const legend = overview.kinds.map(
    ({ kind, tokens }) => `${theme.fg(COLORS[kind], "■")} ${kind} ${shortTokens(tokens)}`,
  );
  return [
    ...flow([theme.bold(overview.usage), theme.fg("muted", overview.saved)], width, " · "),
    bar(theme, overview, width),
    ...flow(legend, width),
  ];
}

interface RowLook {
  numbersWidth: number;
  selected: boolean;
  marked: boolean;
  /** The model is not given this row as it is. */
  isOut: boolean;
}

export function rowLine(theme: Theme, row: Row, { numbersWidth, selected, marked, isOut }: RowLook): string {
  const quiet = (color: ThemeColor): ThemeColor => (isOut ? "dim" : color);
  const preview = theme.fg(selected ? "accent" : quiet("text"), row.preview);
  return [
    theme.fg("accent", (selected ? "→" : " ") + (marked ? "•" : " ")) +
      theme.fg("dim", row.numbers.padStart(numbersWidth)),
    theme.fg(quiet(COLORS[row.kind]), row.label.padEnd(7)) + theme.fg(quiet("text"), `${row.size.padStart(4)} `),
    ...(row.state ? [theme.fg(isOut ? "muted" : "success", `[${row.state}]`)] : []),
    selected ? theme.bold(preview) : preview,
  ].join(" ");
}
