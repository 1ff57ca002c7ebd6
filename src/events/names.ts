import type { RuleEvent } from "./schema.ts";

/** The `customType` of our entries, and the key of our event in a compaction's details. */
export const LEDGER_TYPE = "context-ledger";

export const MANAGE_CONTEXT = "manage_context";
export const NOTES = "notes";
export const HISTORY = "history";
export const NEW_CONTEXT = "new_context";
export const CONTEXT_REMAINING = "get_context_remaining";

/** The tools that come and go with the notes feature. */
export const NOTES_TOOLS: readonly string[] = [NOTES, HISTORY, NEW_CONTEXT, CONTEXT_REMAINING];
export const OUR_TOOLS: readonly string[] = [MANAGE_CONTEXT, ...NOTES_TOOLS];

/** The tools with which Pi Codex Conversion runs a script, and waits for one that is still running. */
export const EXEC = "exec";
export const WAIT = "wait";

/** What a rule does to the messages that it names. Both pinning and unpinning count as "pins". */
export type RuleEffect = "drops" | "summarizes" | "folds" | "undoes" | "pins";

type RuleWords = { action: string; effect: RuleEffect; done: string; takes?: string; about: string };

/** For each rule's event: the action of `manage_context` and `/ledger` that records it, its effect and its words. */
export const RULE_WORDS = {
  hidden: { action: "hide", effect: "drops", done: "Hid", about: "take out; the agent can still read it in history" },
  unhidden: { action: "unhide", effect: "undoes", done: "Unhid", about: "bring hidden messages back" },
  removed: {
    action: "remove",
    effect: "drops",
    done: "Removed",
    about: "take out, also of history; only your reset undoes it",
  },
  summarized: {
    action: "summarize",
    effect: "summarizes",
    done: "Summarized",
    takes: "RANGE [PROVIDER/MODEL]",
    about: "have a model shorten them",
  },
  folded: { action: "fold", effect: "folds", done: "Folded", about: "replace tool work with a short log" },
  pinned: { action: "pin", effect: "pins", done: "Pinned", about: "never fold these" },
  unpinned: { action: "unpin", effect: "pins", done: "Unpinned", about: "let them fold again" },
  restored: {
    action: "restore",
    effect: "undoes",
    done: "Restored",
    takes: "ID",
    about: "undo a fold (f1) or a summary (s1)",
  },
  reset: {
    action: "reset",
    effect: "undoes",
    done: "Cleared every rule on",
    takes: "",
    about: "undo all of the above",
  },
} as const satisfies Record<RuleEvent["type"], RuleWords>;

/** Such a rule may not touch the turn that is under way. */
export function needsFinishedTurn({ effect }: RuleWords): boolean {
  return effect === "drops" || effect === "summarizes";
}

/** The provider that bills each request which ends in a user turn as a prompt. */
export const COPILOT = "github-copilot";
