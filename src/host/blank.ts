import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

/**
 * Walks back from the leaf to the first entry that `stops` accepts, which is undefined if none does. `passed` holds the
 * entries after it, newest first. In a long session this is far cheaper than asking Pi for the branch.
 */
export function walkBack(
  session: ExtensionContext["sessionManager"],
  stops: (entry: SessionEntry) => boolean,
): { stop: SessionEntry | undefined; passed: SessionEntry[] } {
  const passed: SessionEntry[] = [];
  let entry = session.getLeafEntry();
  for (; entry && !stops(entry); entry = entry.parentId ? session.getEntry(entry.parentId) : undefined)
    passed.push(entry);
  return { stop: entry, passed };
}

/** What Pi writes to a new session up to its first request. */
function isOpening(entry: SessionEntry): boolean {
  if (entry.type === "message") return entry.message?.role === "system" || entry.message?.role === "user";
  return ["model_change", "thinking_level_change", "session_info"].includes(entry.type);
}

/** A session with no reply and no event yet. Its ledger would have nothing to say, so a start need not load it. */
export function isBlank({ sessionManager: session }: ExtensionContext): boolean {
  // The last entry nearly always gives the answer, with no pass over a long session.
  return !walkBack(session, (entry) => !isOpening(entry)).stop && session.getEntries().every(isOpening);
}
