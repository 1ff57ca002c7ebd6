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
