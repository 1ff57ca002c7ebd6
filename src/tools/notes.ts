import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { decideNoteWrite, parseNotePath } from "../decisions/note-write.ts";
import { NEW_CONTEXT } from "../events/names.ts";
import { deferred } from "../host/lazily.ts";
import type { Runtime } from "../host/runtime.ts";
import type { Settings } from "../host/settings.ts";
import type { Parts } from "../parts.ts";
import { absolutePath, listNotes, PAGE_CHARS, ROOT_AGENT, readNote, searchNotes } from "../projections/recall/notes.ts";
import { callsBefore } from "../projections/session/observations.ts";
import { CHARS_PER_TOKEN } from "../projections/text.ts";
import type { Notes } from "../reducers/notes.ts";
import { type Answer, accepted, type Call, firstAnswer, requireSelf, toolResult } from "./answers.ts";
import { helpOf } from "./arguments.ts";
import { NOTES_GRAMMAR, type NotesRequest } from "./grammars.ts";
import type * as Project from "./project-notes.ts";
import { parseScoped, type Scope, withScope } from "./scope.ts";

export type NotesWrite = Extract<NotesRequest, { text: string }>;
export type NotesRead = Exclude<NotesRequest, NotesWrite>;

const project = deferred<typeof Project>(() => require("./project-notes.ts"));

function help({ projectHistory }: Settings): object {
  return {
    actions: helpOf(projectHistory ? withScope(NOTES_GRAMMAR) : NOTES_GRAMMAR),
    about:
      "Paths are virtual and relative to you. Lines count from 1; negative ones count from the end. append adds no " +
      "separator. A long read gives next_start_line, and next_offset_chars inside a very long line. Search tries the exact case first.",
  };
}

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
export function queryNotes(notes: Notes, agent: string, request: NotesRead, pageChars = PAGE_CHARS): object {
  const { path } = targetOf(request);
  if (request.action === "read") return readNote(notes, agent, { ...request, path }, pageChars);
  return request.action === "list"
    ? listNotes(notes, agent, { ...request, prefix: path })
    : searchNotes(notes, agent, { ...request, prefix: path });
}

/** Writes to this session's notes. A `foreign` write comes from another agent, and is no checkpoint of ours. */
export function writeNote(
  runtime: Runtime,
  ctx: ExtensionContext,
  agent: string,
  request: NotesWrite,
  foreign = false,
): Answer {
  const { path } = targetOf(request);
  const write = { path, mode: request.action, text: request.text, ...(foreign && { foreign }) };
  runtime.journal.append(ctx, accepted(decideNoteWrite(runtime.ledger(ctx).state.notes, write)));
  return {
    value: { file: { path: absolutePath(agent, path) } },
    details: { notesCompaction: { protocol: 1, saved: true } },
  };
}

function answerLocally(runtime: Runtime, ctx: ExtensionContext, request: NotesRequest): Answer {
  requireSelf(ctx, targetOf(request).agent);
  if (isWrite(request)) return writeNote(runtime, ctx, ROOT_AGENT, request);
  // One page must not overflow a small window.
  const pageChars = Math.min(PAGE_CHARS, Math.floor((runtime.facts(ctx).limits.budget / 8) * CHARS_PER_TOKEN));
  return { value: queryNotes(runtime.ledger(ctx).state.notes, ROOT_AGENT, request, pageChars) };
}

/** Pi ends a run only if every result of the batch asks it to, and `new_context` will ask when a summary is to follow. */
function precedesSummary(runtime: Runtime, ctx: ExtensionContext): boolean {
  const { branch } = runtime.ledger(ctx);
  return (
    runtime.settings.normalCompaction &&
    callsBefore(branch, branch.entries.length - 1).some((call) => call.name === NEW_CONTEXT)
  );
}

/** Throws an error that names the bad field. Undefined is a call for help. */
export function parseNotesRequest({ settings }: Runtime, raw: unknown): (NotesRequest & Scope) | undefined {
  return parseScoped(NOTES_GRAMMAR, raw, settings.projectHistory);
}

export async function callNotes(
  { runtime, sources }: Parts,
  raw: unknown,
  call: Call,
): Promise<AgentToolResult<unknown>> {
  const request = parseNotesRequest(runtime, raw);
  if (!request) return toolResult({ value: help(runtime.settings) });
  const answer =
    request.scope === "project"
      ? await project().queryProjectNotes(runtime, request, call)
      : await firstAnswer(sources.notes, request, call);
  const result = toolResult(answer ?? answerLocally(runtime, call.ctx, request));
  return precedesSummary(runtime, call.ctx) ? { ...result, terminate: true } : result;
}
