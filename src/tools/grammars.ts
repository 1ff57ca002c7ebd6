import type { TInteger } from "@sinclair/typebox";
import { HISTORY, NOTES } from "../events/names.ts";
import { oneOf, Type } from "../events/typebox.ts";
import type { ActionSchemas } from "./actions.ts";
import type { RequestOf, ToolGrammar } from "./arguments.ts";

const MAX_QUERY_CHARS = 2000;

function limit(fallback: number, ceiling: number): TInteger {
  return Type.Integer({ minimum: 1, default: fallback, ceiling });
}

const text = Type.String();
const optionalText = Type.Optional(Type.String());
const flag = Type.Optional(Type.Boolean());
const line = Type.Optional(Type.Integer());
const offset = Type.Optional(Type.Integer({ minimum: 0 }));
const query = Type.String({ maxLength: MAX_QUERY_CHARS });

const NOTES_ACTIONS = {
  write: Type.Object({ path: text, text }),
  append: Type.Object({ path: text, text }),
  read: Type.Object({ path: text, start_line: line, stop_line: line, offset_chars: offset }),
  list: Type.Object({
    path: optionalText,
    limit: limit(20, 100),
    file_order_by: Type.Optional(oneOf("name", "created_at", "updated_at")),
    file_order: Type.Optional(oneOf("ascending", "descending")),
  }),
  search: Type.Object({
    query,
    path: optionalText,
    limit: limit(20, 100),
    max_matches_per_file: limit(20, 100),
    recent_file_first: flag,
  }),
} satisfies ActionSchemas<"notes">;

export const NOTES_GRAMMAR: ToolGrammar<typeof NOTES_ACTIONS> = {
  tool: NOTES,
  actions: NOTES_ACTIONS,
  actionAliases: {
    write_file: "write",
    append_to_file: "append",
    read_file: "read",
    list_files_by_prefix: "list",
    search_contents: "search",
  },
  fieldAliases: {
    content: "text",
    body: "text",
    address: "path",
    prefix: "path",
    path_prefix: "path",
    max_results: "limit",
    max_files: "limit",
    recent_first: "recent_file_first",
  },
  hints: ["limit", "max_matches_per_file", "recent_file_first", "file_order_by", "file_order"],
};

const itemFilter = {
  window_id: optionalText,
  role: Type.Optional(oneOf("user", "assistant", "tool", "system", "developer")),
  tool_name: optionalText,
  tool_namespace: optionalText,
  limit: limit(10, 25),
  offset,
  recent_first: flag,
  agent_name: optionalText,
};

const HISTORY_ACTIONS = {
  list_windows: Type.Object({ limit: limit(20, 100), recent_first: flag, agent_name: optionalText }),
  list: Type.Object({ ...itemFilter, max_chars_per_item: limit(1000, 1000) }),
  search: Type.Object({ query, ...itemFilter }),
  read: Type.Object({
    item_id: text,
    window_id: optionalText,
    offset_chars: offset,
    limit_chars: limit(8000, 8000),
    agent_name: optionalText,
  }),
} satisfies ActionSchemas<"history">;

export const HISTORY_GRAMMAR: ToolGrammar<typeof HISTORY_ACTIONS> = {
  tool: HISTORY,
  actions: HISTORY_ACTIONS,
  actionAliases: { list_items: "list", search_contents: "search", read_item: "read" },
  fieldAliases: { max_results: "limit", id: "item_id" },
  hints: ["limit", "recent_first", "max_chars_per_item", "limit_chars"],
  implied: (fields) => {
    if (fields.query !== undefined) return "search";
    return fields.item_id === undefined ? undefined : "read";
  },
};

export type NotesRequest = RequestOf<typeof NOTES_ACTIONS>;
export type HistoryRequest = RequestOf<typeof HISTORY_ACTIONS>;
