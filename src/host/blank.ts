import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

/** What Pi writes to a new session up to its first request. */
function isOpening(entry: SessionEntry): boolean {
  if (entry.type === "message") return entry.message?.role === "system" || entry.message?.role === "user";
  return ["model_change", "thinking_level_change", "session_info"].includes(entry.type);
}

/** A session with no reply and no event yet. Its ledger would have nothing to say, so a start need not load it. */
export function isBlank({ sessionManager: session }: ExtensionContext): boolean {
  // The end of the branch nearly always settles it, with no pass over a long session.
  for (let entry = session.getLeafEntry(); entry; entry = session.getEntry(entry.parentId ?? "")) {
    if (!isOpening(entry)) return false;
  }
  return session.getEntries().every(isOpening);
}
