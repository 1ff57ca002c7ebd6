import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import { deferred } from "../host/lazily.ts";
import type { Runtime } from "../host/runtime.ts";
import type { Settings } from "../host/settings.ts";
import type { Parts } from "../parts.ts";
import { listItems, listWindows, readItem, searchItems } from "../projections/recall/history.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { type Answer, type Call, firstAnswer, requireSelf, toolResult } from "./answers.ts";
import { helpOf } from "./arguments.ts";
import { HISTORY_GRAMMAR, type HistoryRequest } from "./grammars.ts";
import type * as Project from "./project-history.ts";
import type * as Ranked from "./ranked-search.ts";
import { parseScoped, type Scope, withScope } from "./scope.ts";

const ranked = deferred<typeof Ranked>(() => require("./ranked-search.ts"));
const project = deferred<typeof Project>(() => require("./project-history.ts"));

const LITERAL = "Search tries the exact case first";
const RANKED =
  "Search ranks the user messages and replies that left the context: all words must match, in any case or order, best " +
  'first. With role "tool", a tool filter, a live window_id or another agent it is literal';

function help({ rankedHistorySearch, projectHistory }: Settings): object {
  return {
    actions: helpOf(projectHistory ? withScope(HISTORY_GRAMMAR) : HISTORY_GRAMMAR),
    about:
      `Oldest first unless recent_first. ${rankedHistorySearch ? RANKED : LITERAL}; match_offset is an ` +
      "offset_chars for read. To page, pass next_offset as offset, or next_offset_chars as offset_chars. A result's " +
      "call_item_id holds its call's arguments.",
  };
}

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

/** Throws an error that names the bad field. Undefined is a call for help. */
export function parseHistoryRequest({ settings }: Runtime, raw: unknown): (HistoryRequest & Scope) | undefined {
  return parseScoped(HISTORY_GRAMMAR, raw, settings.projectHistory);
}

export async function callHistory(parts: Parts, raw: unknown, call: Call): Promise<AgentToolResult<unknown>> {
  const { runtime, sources, store } = parts;
  const request = parseHistoryRequest(runtime, raw);
  if (!request) return toolResult({ value: help(runtime.settings) });
  if (request.scope === "project") return toolResult(await project().queryProjectHistory(runtime, request, call));
  const answer = await firstAnswer(sources.history, request, call);
  if (answer) return toolResult(answer);
  requireSelf(call.ctx, request.agent_name);
  const ledger = runtime.ledger(call.ctx);
  if (request.action === "search" && runtime.settings.rankedHistorySearch)
    return toolResult({ value: await ranked().searchRanked(store(), ledger, request, call) });
  return toolResult(queryHistory(ledger, request));
}
