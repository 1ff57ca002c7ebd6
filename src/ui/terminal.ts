import type { Component } from "@earendil-works/pi-tui";
import { truncateToWidth, wrapTextWithAnsi } from "../pi.ts";

export function fit(line: string, width: number): string {
  // Pi's own ellipsis comes with a full reset, which would also end the background of the box around the line.
  return truncateToWidth(line, Math.max(0, width), "…").replaceAll("\x1b[0m", "\x1b[22;39m");
}

export function wrap(text: string, width: number): string[] {
  return wrapTextWithAnsi(text, Math.max(2, width));
}

/** Ends in an ellipsis when the text needs more rows. */
export function wrapAtMost(text: string, width: number, maxRows: number): string[] {
  const rows = wrap(text, width);
  return rows.length <= maxRows ? rows : [...rows.slice(0, maxRows - 1), fit(`${rows[maxRows - 1]} …`, width)];
}

/** A component that lays itself out once for each width: Pi renders the whole transcript on every frame. */
export function laidOut(layOut: (width: number) => string[]): Component {
  let cached: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (cached?.width !== width) cached = { width, lines: layOut(width).map((line) => fit(line, width)) };
      return cached.lines;
    },
    invalidate() {
      cached = undefined;
    },
  };
}
