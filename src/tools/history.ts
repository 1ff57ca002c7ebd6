import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TSchema } from "@sinclair/typebox";
import { HISTORY } from "../events/tool-names.ts";
import { Type } from "../events/typebox.ts";
import type { Runtime } from "../host/runtime.ts";
import type { Settings } from "../host/settings.ts";
import { listItems, listWindows, readItem, searchItems } from "../projections/history.ts";
import type { Ledger } from "../projections/ledger.ts";
import { lazily } from "../store/lazily.ts";
import type { Store } from "../store/store.ts";
import { type Answer, callOf, choice, fields, firstAnswer, requireSelf, type Sources, toolResult } from "./answers.ts";
import { helpOf } from "./arguments.ts";
import { HISTORY_GRAMMAR, type HistoryRequest } from "./grammars.ts";
import { parseScoped, SCOPE_OUTPUT, SCOPE_PARAMETERS, withScope } from "./scope.ts";

const ranked = lazily(() => import("./ranked-search.ts"));
const project = lazily(() => import("./project-history.ts"));

const LITERAL = { short: "search takes exact text", long: "Search is case-sensitive" };
const RANKED = {
  short:
    "search ranks past windows' user messages and replies by words; with role tool or a live window_id it takes exact text",
  long:
    "Search ranks the user messages and replies that left the context: all words must match, in any case or order, best " +
    'first. With role "tool", a tool filter, a live window_id or another agent it is literal and case-sensitive',
};

function help({ rankedHistorySearch, projectHistory }: Settings): object {
  return {
    actions: helpOf(projectHistory ? withScope(HISTORY_GRAMMAR) : HISTORY_GRAMMAR),
    about:
      `Oldest first unless recent_first. ${(rankedHistorySearch ? RANKED : LITERAL).long}; match_offset is an ` +
      "offset_chars for read. To page, pass next_offset as offset, or next_offset_chars as offset_chars. A result's " +
      "call_item_id holds its call's arguments.",
  };
}

const text = Type.String();
const integer = Type.Integer();

function outputOf({ rankedHistorySearch, projectHistory }: Settings): TSchema {
  const origin = projectHistory ? SCOPE_OUTPUT : {};
  const item = { ...origin, window_id: text, item_id: text, role: text, tool_name: text };
  return fields({
    windows: Type.Array(fields({ ...origin, window_id: text, item_count: integer })),
    items: Type.Array(fields({ ...item, truncated_content: text, content_chars: integer, match_offset: integer })),
    item: Type.Union([
      Type.Null(),
      fields({ ...item, content: text, total_chars: integer, next_offset_chars: integer }),
    ]),
    search_mode: text,
    truncated: Type.Boolean(),
    next_offset: integer,
    ...((rankedHistorySearch || projectHistory) && { warnings: Type.Array(text) }),
  });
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

export function historyTool(runtime: Runtime, sources: Sources, store: Store, hasPeers = false): ToolDefinition {
  const { settings } = runtime;
  const parse = (raw: unknown) => parseScoped(HISTORY_GRAMMAR, raw, runtime.settings.projectHistory);
  return {
    name: HISTORY,
    label: "History",
    description: `Find and read anything earlier in this session, also what is folded or in past windows. ${(settings.rankedHistorySearch ? RANKED : LITERAL).short}; read takes an item_id. No arguments: help.`,
    parameters: fields({
      action: choice(Object.keys(HISTORY_GRAMMAR.actions)),
      query: text,
      item_id: text,
      window_id: text,
      role: text,
      recent_first: Type.Boolean(),
      offset: integer,
      offset_chars: integer,
      ...(hasPeers && { agent_name: text }),
      ...(settings.projectHistory && SCOPE_PARAMETERS),
    }),
    outputSchema: outputOf(settings),
    prepareArguments: (raw) => parse(raw) ?? {},
    async execute(id, raw, signal, onUpdate, ctx) {
      const request = parse(raw);
      if (!request) return toolResult({ value: help(runtime.settings) });
      const call = callOf(id, signal, onUpdate, ctx);
      if (request.scope === "project")
        return toolResult(await (await project()).queryProjectHistory(runtime, request, call));
      const answer = await firstAnswer(sources.history, request, call);
      if (answer) return toolResult(answer);
      requireSelf(ctx, request.agent_name);
      if (request.action === "search" && runtime.settings.rankedHistorySearch) {
        return toolResult({ value: await (await ranked()).searchRanked(store, runtime.ledger(ctx), request, call) });
      }
      return toolResult(queryHistory(runtime.ledger(ctx), request));
    },
  };
}
