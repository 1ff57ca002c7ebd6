import type { SessionEntry } from "../events/pi-types.ts";
import type { SavedSession } from "../store/saved-session.ts";
import type { Violation } from "./invariants.ts";

export interface Fault extends Violation {
  line?: number;
  id?: string;
}

function entryFault(entry: SessionEntry, earlier: ReadonlyMap<string, number>): Violation | undefined {
  if (earlier.has(entry.id)) {
    return { code: "duplicate-id", problem: `line ${earlier.get(entry.id)} already has the id ${entry.id}` };
  }
  if (entry.parentId && !earlier.has(entry.parentId)) {
    return {
      code: "lost-parent",
      problem: `no earlier line has its parent ${entry.parentId}, so the branch starts here`,
    };
  }
  const isEmpty = entry.type === "message" && typeof entry.message?.role !== "string";
  return isEmpty ? { code: "damaged-line", problem: "the entry holds no message" } : undefined;
}

/** The faults of the file's lines, in no order. It quotes none, since any could be private. */
export function findDamage({ entries, lineNumbers, skipped }: SavedSession): {
  faults: Fault[];
  lineOf: Map<string, number>;
} {
  const faults = skipped.map(({ line, isJson }): Fault => {
    const what = isJson ? "is not a session entry" : "is not JSON, as after a torn write";
    return { line, code: "damaged-line", problem: `the line ${what}, and is skipped` };
  });
  const lineOf = new Map<string, number>();
  for (const [index, entry] of entries.entries()) {
    const line = lineNumbers[index] as number;
    const fault = entryFault(entry, lineOf);
    if (fault) faults.push({ line, id: entry.id, ...fault });
    lineOf.set(entry.id, line);
  }
  return { faults, lineOf };
}
