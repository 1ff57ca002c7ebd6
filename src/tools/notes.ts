import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { decideNoteWrite } from "../decisions/note-write.ts";
import { NEW_CONTEXT } from "../events/names.ts";
import type { FactsOf } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import type { Settings } from "../host/settings.ts";
import { absolutePath, type NotePage, pageWithin, ROOT_AGENT } from "../projections/recall/notes.ts";
import { callsBefore } from "../projections/session/observations.ts";
import { CHARS_PER_TOKEN } from "../projections/text.ts";
import type { ProjectSessions } from "../store/project-sessions.ts";
import { type Answer, accepted, type Call, requireSelf, type Sources, toolResult } from "./answers.ts";
import { NOTES_GRAMMAR, type NotesRequest } from "./grammars.ts";
import { isWrite, type NotesWrite, queryNotes, targetOf } from "./note-queries.ts";
import { queryProjectNotes } from "./project-notes.ts";
import { parseScoped, scopedHelp } from "./scope.ts";

const ABOUT =
  "Paths are virtual and relative to you. Lines count from 1; negative ones count from the end. append adds no " +
  "separator. A long read gives next_start_line, and next_offset_chars inside a very long line. Search tries the exact case first.";

/** Writes to this session's notes. A `foreign` write comes from another agent, and is no checkpoint of ours. */
export function writeNote(
  journal: Journal,
  ctx: ExtensionContext,
  agent: string,
  request: NotesWrite,
  foreign = false,
): Answer {
  const { path } = targetOf(request);
  const write = { path, mode: request.action, text: request.text, ...(foreign && { foreign }) };
  journal.append(ctx, accepted(decideNoteWrite(journal.read(ctx).state.notes, write)));
  return {
    value: { file: { path: absolutePath(agent, path) } },
    details: { notesCompaction: { protocol: 1, saved: true } },
  };
}

interface Needs {
  journal: Journal;
  factsOf: FactsOf;
  sources: Sources;
  project: ProjectSessions;
}

function answerLocally(journal: Journal, ctx: ExtensionContext, request: NotesRequest): Answer {
  requireSelf(ctx, targetOf(request).agent);
  if (isWrite(request)) return writeNote(journal, ctx, ROOT_AGENT, request);
  return { value: queryNotes(journal.read(ctx).state.notes, ROOT_AGENT, request) };
}

/** A read takes at most an eighth of the reader's budget, whichever session or agent it came from. */
function withinBudget(answer: Answer, budget: number, request: NotesRequest): Answer {
  const { file } = answer.value as { file?: NotePage | null };
  if (request.action !== "read" || typeof file?.content !== "string") return answer;
  const pageChars = Math.floor((budget / 8) * CHARS_PER_TOKEN);
  return { ...answer, value: { ...answer.value, file: pageWithin(pageChars, file, request.offset_chars ?? 0) } };
}

/** Pi ends a run only if every result of the batch asks it to, and `new_context` will ask when a summary is to follow. */
function precedesSummary(journal: Journal, settings: Settings, ctx: ExtensionContext): boolean {
  const { branch } = journal.read(ctx);
  return (
    settings.normalCompaction &&
    callsBefore(branch, branch.entries.length - 1).some((call) => call.name === NEW_CONTEXT)
  );
}

export async function callNotes(
  needs: Needs,
  settings: Settings,
  raw: unknown,
  call: Call,
): Promise<AgentToolResult<unknown>> {
  const request = parseScoped(NOTES_GRAMMAR, raw, settings.projectHistory);
  if (!request) return toolResult({ value: scopedHelp(NOTES_GRAMMAR, settings.projectHistory, ABOUT) });
  const answer =
    request.scope === "project"
      ? await queryProjectNotes(needs.project, request, call)
      : ((await needs.sources.notes(request, call)) ?? answerLocally(needs.journal, call.ctx, request));
  const result = toolResult(withinBudget(answer, needs.factsOf(call.ctx).limits.budget, request));
  return precedesSummary(needs.journal, settings, call.ctx) ? { ...result, terminate: true } : result;
}
