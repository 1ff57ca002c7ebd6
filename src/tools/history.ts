import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import type { Journal } from "../host/journal.ts";
import type { Settings } from "../host/settings.ts";
import { listItems, listWindows, readItem, searchItems } from "../projections/recall/history.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type { ProjectSessions } from "../store/project-sessions.ts";
import type { Store } from "../store/store.ts";
import { type Answer, type Call, requireSelf, type Sources, toolResult } from "./answers.ts";
import { HISTORY_GRAMMAR, type HistoryRequest } from "./grammars.ts";
import { queryProjectHistory } from "./project-history.ts";
import { searchRanked } from "./ranked-search.ts";
import { parseScoped, scopedHelp } from "./scope.ts";

const LITERAL = "Search tries the exact case first";
const RANKED =
  "Search ranks the user messages and replies that left the context: all words must match, in any case or order, best " +
  'first. With role "tool", a tool filter, a live window_id or another agent it is literal';

const about = ({ rankedHistorySearch }: Settings): string =>
  `Oldest first unless recent_first. ${rankedHistorySearch ? RANKED : LITERAL}; match_offset is an ` +
  "offset_chars for read. To page, pass next_offset as offset, or next_offset_chars as offset_chars. A result's " +
  "call_item_id holds its call's arguments.";

/** Answers from any branch's ledger. */
export function queryHistory(ledger: Ledger, request: HistoryRequest): Answer {
  switch (request.action) {
    case "list_windows":
      return { value: listWindows(ledger, request) };
    case "list":
      return { value: listItems(ledger, request) };
    case "search":
      return { value: searchItems(ledger, request) };
    case "read": {
      const { images, ...value } = readItem(ledger, request);
      return { value, images };
    }
  }
}

interface Needs {
  journal: Journal;
  store(): Store;
  sources: Sources;
  project: ProjectSessions;
}

export async function callHistory(
  { journal, store, sources, project }: Needs,
  settings: Settings,
  raw: unknown,
  call: Call,
): Promise<AgentToolResult<unknown>> {
  const request = parseScoped(HISTORY_GRAMMAR, raw, settings.projectHistory);
  if (!request) return toolResult({ value: scopedHelp(HISTORY_GRAMMAR, settings.projectHistory, about(settings)) });
  if (request.scope === "project") return toolResult(await queryProjectHistory(project, request, call));
  const answer = await sources.history(request, call);
  if (answer) return toolResult(answer);
  requireSelf(call.ctx, request.agent_name);
  const ledger = journal.read(call.ctx);
  if (request.action === "search" && settings.rankedHistorySearch)
    return toolResult({ value: await searchRanked(store(), ledger, request, call) });
  return toolResult(queryHistory(ledger, request));
}
