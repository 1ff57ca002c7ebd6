import type { ExtensionContext, KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import { matchesKey, visibleWidth } from "../../pi.ts";
import type { Originals } from "../../projections/recall/originals.ts";
import type { Outcome } from "../actions.ts";
import type { Ui } from "../ui.ts";

/** A tab, or something opened from one. The panel draws the frame, and handles Tab and Escape. */
export interface Screen {
  /** Pairs of a key and what it does. */
  readonly hints: readonly (readonly [string, string])[];
  /** Gives at most `height` lines. */
  render(width: number, height: number): readonly string[];
  handleInput(data: string): void;
}

/** What the panel offers its screens. */
export interface Stage {
  ui: Ui;
  ctx: ExtensionContext;
  theme: Theme;
  keys: KeybindingsManager;
  readonly focused: boolean;
  open(screen: Screen, onClose?: () => void): void;
  /** Opens one message as it was, or a list of several. */
  openOriginals(originals: Originals): void;
  back(): void;
  /** Shows a message until the next key. */
  say(outcome: Outcome): void;
  redraw(): void;
}

/** By how many rows a key moves: zero for any other key, and without bound for Home and End. */
export function movementOf(keys: KeybindingsManager, data: string, page: number): number {
  if (keys.matches(data, "tui.select.up")) return -1;
  if (keys.matches(data, "tui.select.down")) return 1;
  if (keys.matches(data, "tui.select.pageUp")) return -page;
  if (keys.matches(data, "tui.select.pageDown")) return page;
  if (matchesKey(data, "home")) return Number.NEGATIVE_INFINITY;
  return matchesKey(data, "end") ? Number.POSITIVE_INFINITY : 0;
}

/** Sets pieces side by side, and breaks lines only between them. */
export function flow(pieces: readonly string[], width: number, gap = "  "): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const joined = `${lines.at(-1)}${gap}${piece}`;
    if (lines.length > 0 && visibleWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(piece);
  }
  return lines;
}

/** The first row to show, moved no further than it takes to have the selected one in view. */
export function topRowFor(selected: number, top: number, page: number, rows: number): number {
  const inView = selected < 0 ? top : Math.max(Math.min(top, selected), selected - page + 1);
  return Math.max(0, Math.min(inView, rows - page));
}
