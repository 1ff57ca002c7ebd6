import type { Note, Notes } from "../../reducers/notes.ts";
import { characterStart, sliceText } from "../text.ts";
import { type CaseChoice, type Finder, finderOf, OTHER_CASE } from "./matching.ts";

/** The most note text that one read or search returns. */
export const PAGE_CHARS = 32_000;
const MATCH_CHARS = 400;

export const ROOT_AGENT = "/root";

/** `prefix` and `path` are relative to the agent whose notes are read. */
export interface NoteQueries {
  read: { path: string; start_line?: number; stop_line?: number; offset_chars?: number };
  list: { prefix: string; limit: number; file_order_by?: string; file_order?: string };
  search: CaseChoice & {
    prefix: string;
    query: string;
    limit: number;
    max_matches_per_file: number;
    recent_file_first?: boolean;
  };
}

export function absolutePath(agent: string, path: string): string {
  return `${agent}/notes/${path}`;
}

function lineNumber(asked: number | undefined, fallback: number, total: number): number {
  if (!asked) return fallback;
  return Math.min(total, Math.max(1, asked < 0 ? total + asked + 1 : asked));
}

/** Lines of a note, as a read gives them. */
export interface NotePage {
  content: string;
  start_line: number;
  stop_line: number;
  /** Where the content starts, if the offset that was asked for lay inside a character. */
  offset_chars?: number;
}

/** Shortens a page that starts `offset` characters into its first line, and says where to read on. */
export function pageWithin(pageChars: number, page: NotePage, offset: number): object {
  const { content } = page;
  if (content.length <= pageChars) return page;
  // A page ends with a whole line, unless one line alone is longer than a page.
  const lineEnd = content.lastIndexOf("\n", pageChars);
  const end = lineEnd >= 0 ? lineEnd : characterStart(content, pageChars);
  const lastLine = page.stop_line + 1 - content.slice(end).split("\n").length;
  const next =
    lineEnd >= 0
      ? { next_start_line: lastLine + 1, next_offset_chars: undefined }
      : { next_start_line: page.start_line, next_offset_chars: (page.offset_chars ?? offset) + end };
  return { ...page, content: content.slice(0, end), stop_line: lastLine, truncated: true, ...next };
}

export function readNote(notes: Notes, agent: string, query: NoteQueries["read"]): { file: object | null } {
  const note = notes.get(query.path);
  if (!note) return { file: null };
  const lines = note.text.split("\n");
  const start = lineNumber(query.start_line, 1, lines.length);
  const stop = lineNumber(query.stop_line, lines.length, lines.length);
  const asked = lines.slice(start - 1, stop).join("\n");
  const offset = characterStart(asked, query.offset_chars ?? 0);
  const file = {
    path: absolutePath(agent, query.path),
    content: asked.slice(offset),
    start_line: start,
    stop_line: stop,
    total_lines: lines.length,
    ...(offset < (query.offset_chars ?? 0) && { offset_chars: offset }),
    ...(note.appendOnly && { append_only: true }),
  };
  return { file: pageWithin(PAGE_CHARS, file, offset) };
}

function sortedUnder(notes: Notes, prefix: string, by: string | undefined): [string, Note][] {
  const timeOf = (note: Note): number => (by === "created_at" ? note.createdMs : note.updatedMs);
  const matching = [...notes].filter(([path]) => path.startsWith(prefix));
  if (by === "created_at" || by === "updated_at") return matching.sort(([, a], [, b]) => timeOf(a) - timeOf(b));
  return matching.sort(([a], [b]) => (a < b ? -1 : 1));
}

export function listNotes(
  notes: Notes,
  agent: string,
  query: NoteQueries["list"],
): { files: object[]; truncated?: true } {
  const sorted = sortedUnder(notes, query.prefix, query.file_order_by);
  if (query.file_order === "descending") sorted.reverse();
  const files = sorted.slice(0, query.limit).map(([path, note]) => ({
    path: absolutePath(agent, path),
    updated_at: new Date(note.updatedMs).toISOString(),
    ...(query.file_order_by === "created_at" && { created_at: new Date(note.createdMs).toISOString() }),
  }));
  return { files, ...(sorted.length > files.length && { truncated: true }) };
}

function aroundMatch(line: string, find: Finder): string {
  const { offset = 0, length = 0 } = find(line) ?? {};
  if (line.length <= MATCH_CHARS + length) return line;
  const start = Math.max(0, offset - MATCH_CHARS / 2);
  const end = start + MATCH_CHARS + length;
  return `${start > 0 ? "…" : ""}${sliceText(line, start, end)}${end < line.length ? "…" : ""}`;
}

type Found = { files: object[]; truncated?: true };

function searchOnce(notes: Notes, agent: string, query: NoteQueries["search"]): Found {
  const find = finderOf(query.query, query.anyCase);
  const sorted = sortedUnder(notes, query.prefix, query.recent_file_first ? "created_at" : "name");
  if (query.recent_file_first) sorted.reverse();
  const files: object[] = [];
  let chars = 0;
  for (const [path, note] of sorted) {
    if (!find(note.text)) continue;
    const hits = [...note.text.split("\n").entries()].filter(([, line]) => find(line));
    if (hits.length === 0) continue;
    if (files.length === query.limit || chars > PAGE_CHARS) return { files, truncated: true };
    const matches = hits
      .slice(0, query.max_matches_per_file)
      .map(([index, line]) => ({ line_number: index + 1, line: aroundMatch(line, find) }));
    chars += JSON.stringify(matches).length;
    files.push({
      path: absolutePath(agent, path),
      matches,
      ...(hits.length > matches.length && { truncated: true }),
      ...(note.appendOnly && { append_only: true }),
    });
  }
  return { files };
}

export function searchNotes(notes: Notes, agent: string, query: NoteQueries["search"]): Found {
  const found = searchOnce(notes, agent, query);
  if (found.files.length > 0 || query.anyCase !== undefined) return found;
  const others = searchOnce(notes, agent, { ...query, anyCase: true });
  return others.files.length > 0 ? { ...others, ...OTHER_CASE } : found;
}
