import { OTHER_CASE } from "../projections/recall/matching.ts";
import { absolutePath, PAGE_CHARS, ROOT_AGENT } from "../projections/recall/notes.ts";
import type { Notes } from "../reducers/notes.ts";
import type { ProjectSessions } from "../store/project-sessions.ts";
import { type Answer, type Call, requireSelf } from "./answers.ts";
import type { NotesRequest } from "./grammars.ts";
import { isWrite, type NotesRead, queryNotes, targetOf } from "./note-queries.ts";
import { originOf, scanProject } from "./project-scan.ts";
import type { Scope } from "./scope.ts";

/** Many sessions have a `plan.md`: without a `session_id`, the newest session's is read. */
async function findNote(project: ProjectSessions, request: NotesRead & Scope, call: Call): Promise<Answer> {
  const { path } = targetOf(request);
  let file: object | null = null;
  const outcome = await scanProject(project, call, request.session_id, async (session) => {
    const notes = await session.notes(call.signal);
    const note = notes.get(path);
    if (!note) return false;
    file = {
      ...originOf(session, note.updatedMs),
      ...(queryNotes(notes, ROOT_AGENT, request) as { file: object }).file,
    };
    return true;
  });
  return { value: { file, ...outcome } };
}

/** A fork repeats its parent's notes. */
function notSeenYet(notes: Notes, seen: Map<string, string>): Notes {
  const fresh: Notes = new Map();
  for (const [path, note] of notes) {
    const key = `${note.updatedMs} ${path}`;
    if (seen.get(key) !== note.text) fresh.set(path, note);
    seen.set(key, note.text);
  }
  return fresh;
}

async function findNotes(
  project: ProjectSessions,
  request: Exclude<NotesRead, { action: "read" }> & Scope,
  call: Call,
  anyCase = false,
): Promise<Answer> {
  const query = { ...request, anyCase };
  const files: object[] = [];
  const seen = new Map<string, string>();
  let chars = 0;
  let truncated = false;
  const outcome = await scanProject(project, call, request.session_id, async (session) => {
    const notes = notSeenYet(await session.notes(call.signal), seen);
    const page = queryNotes(notes, ROOT_AGENT, query) as { files: { path: string }[]; truncated?: true };
    for (const file of page.files) {
      truncated = files.length === request.limit || chars > PAGE_CHARS;
      if (truncated) return true;
      const note = notes.get(file.path.slice(absolutePath(ROOT_AGENT, "").length));
      files.push({ ...originOf(session, note?.updatedMs), ...file });
      chars += JSON.stringify(file).length;
    }
    truncated = page.truncated ?? false;
    return truncated;
  });
  if (request.action === "search" && files.length === 0 && !anyCase) return findNotes(project, request, call, true);
  const hint = anyCase && files.length > 0 && OTHER_CASE;
  return { value: { files, ...(truncated ? { truncated } : {}), ...hint, ...outcome } };
}

export function queryProjectNotes(
  project: ProjectSessions,
  request: NotesRequest & Scope,
  call: Call,
): Promise<Answer> {
  if (isWrite(request)) throw new Error("Other sessions are read-only. Leave out scope to write your own note.");
  requireSelf(call.ctx, targetOf(request).agent);
  return request.action === "read" ? findNote(project, request, call) : findNotes(project, request, call);
}
