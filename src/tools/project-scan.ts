import { clip, count, messageOf, oneLine } from "../projections/text.ts";
import type { ProjectSession, ProjectSessions } from "../store/project-sessions.ts";
import { defaultSessionDir } from "../store/saved-session.ts";
import type { Call } from "./answers.ts";

const MAX_WARNINGS = 3;
const PROGRESS_EVERY_MS = 250;

/** What a hit says of where and when it is from. */
export function originOf(session: ProjectSession, time: number | string | undefined): object {
  const date = new Date(time ?? session.header.timestamp).toJSON();
  return { session_id: session.header.id, ...(session.name && { session_name: session.name }), ...(date && { date }) };
}

/**
 * Visits the project's other sessions, newest first, until `visit` says that it has enough. One that cannot be read
 * costs only a warning.
 */
export async function scanProject(
  known: ProjectSessions,
  { ctx, signal, progress }: Call,
  sessionId: string | undefined,
  visit: (session: ProjectSession) => Promise<boolean>,
): Promise<{ warnings?: string[] }> {
  const faults: string[] = [];
  const skipped = (path: string, error: unknown): void =>
    void faults.push(oneLine(`Skipped ${path}: ${messageOf(error)}`, 400));
  const dirs = [ctx.sessionManager.getSessionDir(), defaultSessionDir(ctx.cwd)].filter(Boolean);
  const all = await known.list({ cwd: ctx.cwd, dirs, activeId: ctx.sessionManager.getSessionId() }, skipped);
  const sessions = all.filter(({ header }) => sessionId === undefined || header.id === sessionId);
  if (sessionId !== undefined && sessions.length === 0) {
    throw new Error(
      `No other session of this directory has the id ${JSON.stringify(clip(sessionId, 80))}. Use a hit's session_id, or none.`,
    );
  }

  let shownAt = performance.now();
  for (const [done, session] of sessions.entries()) {
    const enough = await visit(session).catch((error) => skipped(session.file, error));
    if (signal?.aborted) throw new Error("The search was aborted.");
    if (enough) break;
    if (performance.now() - shownAt < PROGRESS_EVERY_MS) continue;
    shownAt = performance.now();
    progress(`Looked in ${done + 1} of ${count(sessions.length, "session")}`);
  }
  const more = faults.splice(MAX_WARNINGS).length;
  return faults.length > 0 ? { warnings: more > 0 ? [...faults, `Skipped ${more} more.`] : faults } : {};
}
