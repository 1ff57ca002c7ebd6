import { readFileSync } from "node:fs";
import type { FileEntry } from "@earendil-works/pi-coding-agent";
import type { SessionEntry } from "../events/pi-types.ts";
import { parseSessionEntries } from "../pi.ts";
import type { Violation } from "./invariants.ts";

type SessionFile = { path: string; entries: readonly SessionEntry[] };

export interface Fault extends Violation {
  line?: number;
  id?: string;
}

/** Not readline, which also breaks at U+2028 inside a JSON string. */
function* linesOf(path: string): Generator<Buffer> {
  const bytes = readFileSync(path);
  for (let from = 0; from < bytes.length; ) {
    const newline = bytes.indexOf("\n", from);
    const end = newline < 0 ? bytes.length : newline;
    yield bytes.subarray(from, end);
    from = end + 1;
  }
}

function entryFault(entry: SessionEntry, earlier: ReadonlyMap<string, number>): Violation | undefined {
  if (earlier.has(entry.id)) {
    return { code: "duplicate-id", problem: `line ${earlier.get(entry.id)} already has the id ${entry.id}` };
  }
  if (entry.parentId && !earlier.has(entry.parentId)) {
    return {
      code: "lost-parent",
      problem: `no earlier line has its parent ${entry.parentId}, so the branch is cut here`,
    };
  }
  const isEmpty = entry.type === "message" && typeof entry.message?.role !== "string";
  return isEmpty ? { code: "damaged-line", problem: "the entry holds no message" } : undefined;
}

function lineFault(text: string, parsed: FileEntry | undefined, allRead: boolean): Violation | undefined {
  // A running Pi may have added entries between the two reads.
  const isNew = allRead && typeof parsed?.id === "string" && "parentId" in parsed;
  if (isNew || text.trim() === "") return undefined;
  const what = parsed === undefined ? "is not JSON, as after a torn write" : "is not a session entry";
  return { code: "damaged-line", problem: `the line ${what}, and is skipped` };
}

/** Lays the file's lines beside the entries that were read from it. It quotes none, since any could be private. */
export function findDamage({ path, entries }: SessionFile): { faults: Fault[]; lineOf: Map<string, number> } {
  const faults: Fault[] = [];
  const lineOf = new Map<string, number>();
  let version: number | undefined;
  let line = 0;
  let read = 0;
  const report = (fault: Violation | undefined, id?: string): void => {
    if (fault) faults.push({ line, id, ...fault });
  };
  for (const bytes of linesOf(path)) {
    const text = bytes.toString();
    line++;
    const [parsed] = parseSessionEntries(text);
    const entry = entries[read];
    if (version === undefined && parsed?.type === "session") version = parsed.version ?? 1;
    else if (entry && parsed?.type === entry.type && (version === 1 || parsed.id === entry.id)) {
      report(entryFault(entry, lineOf), entry.id);
      lineOf.set(entry.id, line);
      read++;
    } else report(lineFault(text, parsed, !entry));
  }
  return { faults, lineOf };
}

/** Parses nothing a second time when every line gave an entry. */
export function damagedLines(session: SessionFile): (number | undefined)[] {
  if ([...linesOf(session.path)].length === session.entries.length + 1) return [];
  return findDamage(session).faults.flatMap(({ code, line }) => (code === "damaged-line" ? line : []));
}
