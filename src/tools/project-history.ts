import {
  type HistoryPage,
  listItems,
  listWindows,
  pageOf,
  readItem,
  searchItems,
  withArchives,
} from "../projections/recall/history.ts";
import { type CaseChoice, OTHER_CASE } from "../projections/recall/matching.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type { ProjectSessions } from "../store/project-sessions.ts";
import { type Answer, type Call, requireSelf } from "./answers.ts";
import type { HistoryRequest } from "./grammars.ts";
import { originOf, scanProject } from "./project-scan.ts";
import type { Scope } from "./scope.ts";

type Request<Action> = Extract<HistoryRequest, { action: Action }> & Scope;

function timestampOf(ledger: Ledger, itemId: string): string | undefined {
  const { branch } = withArchives(ledger);
  return branch.entries[branch.positionOf(itemId) ?? -1]?.timestamp;
}

function* rowsOf(
  ledger: Ledger,
  request: Request<"list" | "search"> & CaseChoice,
): Generator<HistoryPage["items"][number]> {
  for (let offset: number | undefined = 0; offset !== undefined; ) {
    const page: HistoryPage =
      request.action === "list"
        ? listItems(ledger, { ...request, offset })
        : searchItems(ledger, { ...request, offset });
    yield* page.items;
    offset = page.next_offset;
  }
}

async function findItems(
  project: ProjectSessions,
  request: Request<"list" | "search">,
  call: Call,
  anyCase = false,
): Promise<Answer> {
  const rows: HistoryPage["items"] = [];
  // A fork repeats its parent's entries.
  const seen = new Set<string>();
  const outcome = await scanProject(project, call, request.session_id, async (session) => {
    if (request.action === "search" && !(await session.mayHold(request.query, call.signal, anyCase))) return false;
    const ledger = await session.ledger(call.signal);
    for (const row of rowsOf(ledger, { ...request, anyCase })) {
      const timestamp = timestampOf(ledger, row.item_id);
      const key = `${row.item_id} ${timestamp} ${row.truncated_content}`;
      if (!seen.has(key) && seen.add(key).size > (request.offset ?? 0))
        rows.push({ ...originOf(session, timestamp), ...row });
      if (rows.length > request.limit) return true;
    }
    return false;
  });
  if (request.action === "search" && seen.size === 0 && !anyCase) return findItems(project, request, call, true);
  const mode = request.action === "search" && { search_mode: "literal", ...(anyCase && rows.length > 0 && OTHER_CASE) };
  return { value: { ...pageOf(rows, request), ...mode, ...outcome } };
}

async function findWindows(project: ProjectSessions, request: Request<"list_windows">, call: Call): Promise<Answer> {
  const { limit } = request;
  const windows: object[] = [];
  const outcome = await scanProject(project, call, request.session_id, async (session) => {
    const ledger = await session.ledger(call.signal);
    const own = listWindows(ledger, { ...request, limit: limit + 1 }) as { windows: { window_id: string }[] };
    const { windows: starts, branch } = withArchives(ledger);
    for (const window of own.windows) {
      const start = starts.find(({ id }) => id === window.window_id)?.position ?? 0;
      windows.push({ ...originOf(session, branch.entries[start]?.timestamp), ...window });
    }
    return windows.length > limit;
  });
  return { value: { windows: windows.slice(0, limit), truncated: windows.length > limit, ...outcome } };
}

/** Ids are unique only within a session, so two different items with this one are a refusal, not a guess. */
async function findItem(project: ProjectSessions, request: Request<"read">, call: Call): Promise<Answer> {
  const found = new Map<string, Answer & { sessionId: string }>();
  const outcome = await scanProject(project, call, request.session_id, async (session) => {
    if (!(await session.mayHold(request.item_id, call.signal))) return false;
    const ledger = await session.ledger(call.signal);
    const { item, images } = readItem(ledger, request);
    const timestamp = timestampOf(ledger, request.item_id);
    const key = `${timestamp} ${(item as { content: string } | null)?.content}`;
    const value = { item: { ...originOf(session, timestamp), ...item } };
    if (item && !found.has(key)) found.set(key, { value, images, sessionId: session.header.id });
    return false;
  });
  const [first, ...others] = found.values();
  if (others.length > 0) {
    const ids = [...found.values()].slice(0, 5).map(({ sessionId }) => sessionId);
    throw new Error(`Several sessions have an item with that id. Add session_id, such as ${ids.join(" or ")}.`);
  }
  return { value: { item: null, ...first?.value, ...outcome }, images: first?.images };
}

export function queryProjectHistory(
  project: ProjectSessions,
  request: HistoryRequest & Scope,
  call: Call,
): Promise<Answer> {
  requireSelf(call.ctx, request.agent_name);
  if (request.action === "read") return findItem(project, request, call);
  return request.action === "list_windows" ? findWindows(project, request, call) : findItems(project, request, call);
}
