// Reads session files without Pi's SessionManager, whose `open` rewrites an old or unfinished file in place.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join, resolve } from "node:path";
import type { FileEntry, SessionEntry, SessionHeader } from "@earendil-works/pi-coding-agent";
import { getAgentDir, migrateSessionEntries, parseSessionEntries } from "../pi.ts";
import { forgettingOf } from "./forgetting.ts";

/** Small enough that parsing one does not hold up the terminal. */
const CHUNK_BYTES = 256 * 1024;
const HEADER_CHUNK_BYTES = 4096;

export interface SavedSession {
  header: SessionHeader;
  /** Every entry in file order, in Pi's current format, less the text that the user had forgotten. */
  entries: SessionEntry[];
  /** The line of the file, from 1, on which each of `entries` stands. */
  lineNumbers: number[];
  /** The lines that are neither blank, the header nor an entry, in order. */
  skipped: { line: number; isJson: boolean }[];
  forgottenAtMs: number;
  entry(id: string): SessionEntry | undefined;
  /** From the root to a leaf: by default the last entry, as Pi resumes it. Empty for an unknown leaf. */
  branch(leafId?: string): SessionEntry[];
}

/** Where Pi saves a directory's sessions unless told otherwise. Pi does not export its own function for this. */
export function defaultSessionDir(cwd: string): string {
  const name = resolve(cwd)
    .replace(/^[/\\]/, "")
    .replace(/[/\\:]/g, "-");
  return join(getAgentDir(), "sessions", `--${name}--`);
}

/** Not readline, which also breaks at U+2028 inside a JSON string. */
async function* lineBatches(file: string, chunkBytes: number, signal?: AbortSignal): AsyncGenerator<string[]> {
  let unfinished = "";
  for await (const chunk of createReadStream(file, { encoding: "utf8", highWaterMark: chunkBytes, signal })) {
    const lines = (chunk as string).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    yield lines;
  }
  yield [unfinished];
}

function isHeader(entry: FileEntry | undefined): entry is SessionHeader {
  return entry?.type === "session" && typeof entry.id === "string";
}

function hasIds(header: SessionHeader): boolean {
  return (header.version ?? 1) >= 2;
}

/** Whether a line counts: the first with a type stands for the header, and each later one must be an entry. */
function canFollow(first: FileEntry | undefined, parsed: FileEntry | undefined): parsed is FileEntry {
  if (typeof parsed?.type !== "string") return false;
  return !isHeader(first) || (parsed.type !== "session" && (typeof parsed.id === "string" || !hasIds(first)));
}

/** Format 1 has no ids, and Pi's migration draws random ones. These are the same at every read. */
function giveStableIds(sessionId: string, entries: SessionEntry[]): void {
  const idAt = (index: number): string =>
    createHash("sha256").update(`${sessionId} ${index}`).digest("hex").slice(0, 12);
  const stable = new Map(entries.map((entry, index) => [entry.id, idAt(index)]));
  const renamed = (id: string): string => stable.get(id) ?? id;
  for (const entry of entries) {
    entry.id = renamed(entry.id);
    entry.parentId &&= renamed(entry.parentId);
    if (entry.type === "compaction") entry.firstKeptEntryId = renamed(entry.firstKeptEntryId);
  }
}

function branchOf(byId: ReadonlyMap<unknown, SessionEntry>, leafId: string | undefined): SessionEntry[] {
  const branch = new Set<SessionEntry>();
  for (let entry = byId.get(leafId); entry && !branch.has(entry); entry = byId.get(entry.parentId)) branch.add(entry);
  return [...branch].reverse();
}

/** Reads no further than the first entry. Undefined when the file is not a session. */
export async function readSessionHeader(file: string): Promise<SessionHeader | undefined> {
  for await (const lines of lineBatches(file, HEADER_CHUNK_BYTES)) {
    const first = parseSessionEntries(lines.join("\n")).find((parsed) => canFollow(undefined, parsed));
    if (first) return isHeader(first) ? first : undefined;
  }
  return undefined;
}

/** Skips lines that are not entries. Rejects when the file cannot be read, or is not a session. */
export async function readSavedSession(file: string, signal?: AbortSignal): Promise<SavedSession> {
  const read: FileEntry[] = [];
  const lineNumbers: number[] = [];
  const skipped: SavedSession["skipped"] = [];
  let line = 0;
  for await (const lines of lineBatches(file, CHUNK_BYTES, signal)) {
    for (const text of lines) {
      line++;
      const [parsed] = parseSessionEntries(text);
      if (canFollow(read[0], parsed)) {
        read.push(parsed);
        lineNumbers.push(line);
      } else if (text.trim()) skipped.push({ line, isJson: parsed !== undefined });
    }
  }
  const [header] = read;
  if (!isHeader(header)) throw new Error(`${file} is not a Pi session: it does not start with a session header.`);
  const hadIds = hasIds(header);
  migrateSessionEntries(read);
  const saved = read.slice(1) as SessionEntry[];
  if (!hadIds) giveStableIds(header.id, saved);
  const forgetting = forgettingOf(saved);
  const entries = forgetting.scrub(saved);
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  return {
    header,
    entries,
    lineNumbers: lineNumbers.slice(1),
    skipped,
    forgottenAtMs: forgetting.atMs,
    entry: (id) => byId.get(id),
    branch: (leafId = entries.at(-1)?.id) => branchOf(byId, leafId),
  };
}
