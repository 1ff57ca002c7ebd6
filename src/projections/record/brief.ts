import type { EventOf } from "../../events/schema.ts";
import { checkpointOf } from "../session/checkpoint.ts";
import type { Ledger } from "../session/ledger.ts";
import { CHARS_PER_TOKEN } from "../text.ts";
import { listPart, writeCutText } from "./cut-text.ts";
import { spanParts } from "./span.ts";

/** A brief takes this share of the budget, up to a size. */
const BRIEF_SHARE = 0.1;
const MAX_BRIEF_TOKENS = 20_000;

/** Escapes on the wire, and the words that Pi puts around a compaction. */
const UNESCAPED_SHARE = 0.94;
const WRAPPER_CHARS = 120;

const NEXT_STEP = {
  requested: "Carry on from your checkpoint.",
  threshold: "Carry on from your checkpoint and the messages below.",
  budget: "Carry on from your checkpoint and the messages below.",
  compact: "The user's next message follows.",
  idle: "The user's next message follows.",
};

export function briefChars(budgetTokens: number, ratio: number): number {
  return (
    Math.floor((Math.min(MAX_BRIEF_TOKENS, budgetTokens * BRIEF_SHARE) * CHARS_PER_TOKEN * UNESCAPED_SHARE) / ratio) -
    WRAPPER_CHARS
  );
}

type Rollover = Pick<EventOf<"rolled_over">, "windowId" | "previousWindowId" | "reason">;

/** The first message of a window, written with no model. */
export function writeBrief(ledger: Ledger, rollover: Rollover, keptFrom: number, maxChars: number): string {
  const checkpoint = checkpointOf(ledger);
  const heading =
    `[Context manager] Window ${ledger.windows.length + 1} (${rollover.windowId}) has just begun. Your checkpoint is ` +
    `saved and the rollover is done: do not repeat a request for either. ${NEXT_STEP[rollover.reason]}`;
  const otherNotes = [...ledger.state.notes]
    .filter(([path]) => !checkpoint?.paths.includes(path))
    .sort(([, a], [, b]) => b.updatedMs - a.updatedMs)
    .map(([path]) => path);
  const parts = spanParts(ledger, {
    keptFrom,
    detailFrom: Math.max(checkpoint?.replyAt ?? 0, ledger.window.position),
  });
  const closings = [
    ...listPart("Other notes", otherNotes),
    ...listPart("Previous window", [rollover.previousWindowId]),
  ];
  return writeCutText(ledger, heading, [...parts, ...closings], maxChars);
}

/** The user's exact words and the checkpoint, to follow Pi's summary. Undefined when there are none. */
export function writeCarried(ledger: Ledger, keptFrom: number, maxChars: number): string | undefined {
  const heading = "[Context manager] The summary above paraphrases. These are the exact words from before it.";
  const parts = spanParts(ledger, { keptFrom, detailFrom: keptFrom, afterSummary: true });
  return parts.length > 0 ? writeCutText(ledger, heading, parts, maxChars) : undefined;
}
