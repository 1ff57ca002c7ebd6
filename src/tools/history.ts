import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "@sinclair/typebox";
import { HISTORY } from "../events/tool-names.ts";
import type { Runtime } from "../host/runtime.ts";
import { listItems, listWindows, readItem, searchItems } from "../projections/history.ts";
import type { Ledger } from "../projections/ledger.ts";
import { type Answer, callOf, choice, fields, firstAnswer, requireSelf, type Sources, toolResult } from "./answers.ts";
import { helpOf, parseRequest } from "./arguments.ts";
import { HISTORY_GRAMMAR, type HistoryRequest } from "./grammars.ts";

const HELP = {
  actions: helpOf(HISTORY_GRAMMAR),
  about:
    "Oldest first unless recent_first. Search is case-sensitive; match_offset is an offset_chars for read. To page, pass " +
    "next_offset as offset, or next_offset_chars as offset_chars. A result's call_item_id holds its call's arguments.",
};

const text = Type.String();
const integer = Type.Integer();
const item = { window_id: text, item_id: text, role: text, tool_name: text };

const OUTPUT = fields({
  windows: Type.Array(fields({ window_id: text, item_count: integer })),
  items: Type.Array(fields({ ...item, truncated_content: text, content_chars: integer, match_offset: integer })),
  item: Type.Union([Type.Null(), fields({ ...item, content: text, total_chars: integer, next_offset_chars: integer })]),
  search_mode: text,
  truncated: Type.Boolean(),
  next_offset: integer,
});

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

export function historyTool(runtime: Runtime, sources: Sources): ToolDefinition {
  return {
    name: HISTORY,
    label: "History",
    description:
      "Find and read anything earlier in this session, also what is folded or in past windows. search takes exact text; read takes an item_id. No arguments: help.",
    parameters: fields({
      action: choice(Object.keys(HISTORY_GRAMMAR.actions)),
      query: text,
      item_id: text,
      window_id: text,
      role: text,
      recent_first: Type.Boolean(),
      offset: integer,
      offset_chars: integer,
    }),
    outputSchema: OUTPUT,
    prepareArguments: (raw) => parseRequest(HISTORY_GRAMMAR, raw) ?? {},
    async execute(id, raw, signal, onUpdate, ctx) {
      const request = parseRequest(HISTORY_GRAMMAR, raw);
      if (!request) return toolResult({ value: HELP });
      const answer = await firstAnswer(sources.history, request, callOf(id, signal, onUpdate, ctx));
      if (answer) return toolResult(answer);
      requireSelf(ctx, request.agent_name);
      return toolResult(queryHistory(runtime.ledger(ctx), request));
    },
  };
}
