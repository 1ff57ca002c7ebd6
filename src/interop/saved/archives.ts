import type { Static } from "@sinclair/typebox";
import type { SessionEntry } from "../../events/pi-types.ts";
import { Type, Value } from "../../events/typebox.ts";
import { type Reader, reader } from "./reading.ts";

export const ARCHIVE_TYPE = "codex-context-tree-archive";

/** Finds an entry anywhere in the session, also off the branch. */
export type EntryLookup = (id: string) => SessionEntry | undefined;

const Manifest = Type.Object({
  protocol: Type.Literal(1),
  summaryEntryId: Type.String(),
  archivedLeafId: Type.String(),
  branchBaseId: Type.Optional(Type.Union([Type.String(), Type.Null()])),
});

/** Oldest first, with the archives that the chain itself names. `seen` ends a loop in a damaged file. */
function archivedEntries(manifest: Static<typeof Manifest>, lookup: EntryLookup, seen: Set<string>): SessionEntry[] {
  const chain: SessionEntry[] = [];
  let entry = lookup(manifest.archivedLeafId);
  while (entry && entry.id !== manifest.branchBaseId && !seen.has(entry.id)) {
    seen.add(entry.id);
    chain.push(entry);
    entry = entry.parentId ? lookup(entry.parentId) : undefined;
  }
  return chain.reverse().flatMap((each) => {
    const inner = each.type === "custom" && each.customType === ARCHIVE_TYPE ? each.data : undefined;
    return inner && Value.Check(Manifest, inner) ? [...archivedEntries(inner, lookup, seen), each] : [each];
  });
}

/** PCC ends a window by leaving its entries on a side branch, and a summary in their place. */
export function archiveReader(lookup: EntryLookup): Reader {
  return reader("PCC archive", Manifest, (manifest, branch) => {
    const position = branch.positionOf(manifest.summaryEntryId) ?? branch.entries.length - 1;
    branch.archives.push({ position, entries: () => archivedEntries(manifest, branch.lookup ?? lookup, new Set()) });
    return [];
  });
}
