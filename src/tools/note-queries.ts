import { parseNotePath } from "../decisions/note-write.ts";
import { listNotes, readNote, searchNotes } from "../projections/recall/notes.ts";
import type { Notes } from "../reducers/notes.ts";
import { accepted } from "./answers.ts";
import type { NotesRequest } from "./grammars.ts";

export type NotesWrite = Extract<NotesRequest, { text: string }>;
export type NotesRead = Exclude<NotesRequest, NotesWrite>;

export function isWrite(request: NotesRequest): request is NotesWrite {
  return request.action === "write" || request.action === "append";
}

/** Throws on a bad path. */
export function targetOf(request: NotesRequest): { agent?: string; path: string } {
  return accepted(
    parseNotePath(request.path ?? "", request.action === "list" || request.action === "search" ? "prefix" : "note"),
  );
}

/** Answers from any agent's notes; `agent` is the name that the results give them. */
export function queryNotes(notes: Notes, agent: string, request: NotesRead): object {
  const { path } = targetOf(request);
  if (request.action === "read") return readNote(notes, agent, { ...request, path });
  return request.action === "list"
    ? listNotes(notes, agent, { ...request, prefix: path })
    : searchNotes(notes, agent, { ...request, prefix: path });
}
