import type { TSchema } from "@sinclair/typebox";
import { RULE_WORDS } from "../events/names.ts";

/** What `manage_context` and `/ledger` can change. */
export const CHANGES = Object.values(RULE_WORDS).map(({ action }) => action);
export type ChangeAction = (typeof CHANGES)[number];

export const ACTIONS = {
  manage: ["list", "stats", ...CHANGES],
  notes: ["write", "append", "read", "list", "search"],
  history: ["list_windows", "list", "search", "read"],
} as const;

/** A tool's grammar has a schema for each action that is declared here, and for no other. */
export type ActionSchemas<Tool extends keyof typeof ACTIONS> = Record<(typeof ACTIONS)[Tool][number], TSchema>;
