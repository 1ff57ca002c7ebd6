import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TSchema } from "@sinclair/typebox";
import { decideNoteWrite, parseNotePath } from "../decisions/note-write.ts";
import { NEW_CONTEXT, NOTES } from "../events/tool-names.ts";
import { Type } from "../events/typebox.ts";
import type { Runtime } from "../host/runtime.ts";
import type { Settings } from "../host/settings.ts";
import { absolutePath, listNotes, PAGE_CHARS, ROOT_AGENT, readNote, searchNotes } from "../projections/notes.ts";
import { callsBefore } from "../projections/observations.ts";
import { CHARS_PER_TOKEN } from "../projections/text.ts";
import type { Notes } from "../reducers/notes.ts";
import { lazily } from "../store/lazily.ts";
import {
  type Answer,
  accepted,
  callOf,
  choice,
  fields,
  firstAnswer,
  requireSelf,
  type Sources,
  toolResult,
} from "./answers.ts";
import { helpOf } from "./arguments.ts";
import { NOTES_GRAMMAR, type NotesRequest } from "./grammars.ts";
import { parseScoped, SCOPE_OUTPUT, SCOPE_PARAMETERS, withScope } from "./scope.ts";

export type NotesWrite = Extract<NotesRequest, { text: string }>;
export type NotesRead = Exclude<NotesRequest, NotesWrite>;

const project = lazily(() => import("./project-notes.ts"));

function help({ projectHistory }: Settings): object {
  return {
    actions: helpOf(projectHistory ? withScope(NOTES_GRAMMAR) : NOTES_GRAMMAR),
    about:
      "Paths are virtual and relative to you. Lines count from 1; negative ones count from the end. append adds no " +
      "separator. A long read gives next_start_line, and next_offset_chars inside a very long line. Search is case-sensitive.",
  };
}

const text = Type.String();
const integer = Type.Integer();
const flag = Type.Boolean();

function outputOf({ projectHistory }: Settings): TSchema {
  const origin = projectHistory ? SCOPE_OUTPUT : {};
  return fields({
    file: Type.Union([
      Type.Null(),
      fields({
        ...origin,
        path: text,
        content: text,
        start_line: integer,
        stop_line: integer,
        total_lines: integer,
        next_start_line: integer,
      }),
    ]),
    files: Type.Array(
      fields({
        ...origin,
        path: text,
        updated_at: text,
        matches: Type.Array(fields({ line_number: integer, line: text })),
      }),
    ),
    truncated: flag,
    warnings: Type.Array(text),
  });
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

export function notesTool(runtime: Runtime, sources: Sources): ToolDefinition {
  const { settings } = runtime;
  const parse = (raw: unknown) => parseScoped(NOTES_GRAMMAR, raw, runtime.settings.projectHistory);
  return {
    name: NOTES,
    label: "Notes",
    description:
      "Private notes that outlive the context window. Save a checkpoint (task, state, decisions, next steps) here before new_context. No arguments: help.",
    parameters: fields({
      action: choice(Object.keys(NOTES_GRAMMAR.actions)),
      path: text,
      text,
      query: text,
      start_line: integer,
      stop_line: integer,
      ...(settings.projectHistory && SCOPE_PARAMETERS),
    }),
    outputSchema: outputOf(settings),
    executionMode: "sequential",
    prepareArguments: (raw) => parse(raw) ?? {},
    async execute(id, raw, signal, onUpdate, ctx) {
      const request = parse(raw);
      if (!request) return toolResult({ value: help(runtime.settings) });
      const call = callOf(id, signal, onUpdate, ctx);
      const answer =
        request.scope === "project"
          ? await (await project()).queryProjectNotes(runtime, request, call)
          : await firstAnswer(sources.notes, request, call);
      const result = toolResult(answer ?? answerLocally(runtime, ctx, request));
      return precedesSummary(runtime, ctx) ? { ...result, terminate: true } : result;
    },
  };
}
