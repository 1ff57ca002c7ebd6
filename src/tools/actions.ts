import type { TSchema } from "@sinclair/typebox";
import { RULE_WORDS } from "../events/names.ts";

type RuleWords = (typeof RULE_WORDS)[keyof typeof RULE_WORDS];

export type ChangeAction = RuleWords["action"];

/** What `manage_context` and `/ledger` can change, by action. */
export const CHANGES = Object.fromEntries(Object.values(RULE_WORDS).map((words) => [words.action, words])) as Record<
  ChangeAction,
  RuleWords
>;

export const ACTIONS = {
  manage: ["list", "stats", ...(Object.keys(CHANGES) as ChangeAction[])],
  notes: ["write", "append", "read", "list", "search"],
  history: ["list_windows", "list", "search", "read"],
} as const;

/** A tool's grammar has a schema for each action that is declared here, and for no other. */
export type ActionSchemas<Tool extends keyof typeof ACTIONS> = Record<(typeof ACTIONS)[Tool][number], TSchema>;
