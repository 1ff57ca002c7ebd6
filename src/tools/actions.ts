import type { TSchema } from "@sinclair/typebox";
import type { RuleAction } from "../decisions/manage.ts";

/** What `manage_context` and `/ledger` can change, with the words that report it and the way back. */
export const CHANGES = {
  hide: { done: "Hid", undo: "unhide RANGE; the agent can still read them through history" },
  unhide: { done: "Unhid" },
  remove: { done: "Removed", undo: "reset" },
  summarize: { done: "Summarized", undo: "restore ID" },
  fold: { done: "Folded", undo: "restore ID" },
  pin: { done: "Pinned", undo: "unpin RANGE" },
  unpin: { done: "Unpinned" },
  restore: { done: "Restored" },
  reset: { done: "Cleared every rule on" },
} satisfies Record<RuleAction | "summarize", { done: string; undo?: string }>;

export type ChangeAction = keyof typeof CHANGES;

export const ACTIONS = {
  manage: ["list", "stats", ...(Object.keys(CHANGES) as ChangeAction[])],
  notes: ["write", "append", "read", "list", "search"],
  history: ["list_windows", "list", "search", "read"],
} as const;

/** A tool's grammar has a schema for each action that is declared here, and for no other. */
export type ActionSchemas<Tool extends keyof typeof ACTIONS> = Record<(typeof ACTIONS)[Tool][number], TSchema>;
