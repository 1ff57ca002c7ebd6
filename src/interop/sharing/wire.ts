import type { TObject } from "@sinclair/typebox";
import { isJsonObject, type JsonObject } from "../../host/config-file.ts";
import { absolutePath } from "../../projections/recall/notes.ts";
import { type Answer, toolResult } from "../../tools/answers.ts";
import { parsedJson, parseRequest, type RequestOf, type ToolGrammar } from "../../tools/arguments.ts";
import { HISTORY_GRAMMAR, type HistoryRequest, NOTES_GRAMMAR, type NotesRequest } from "../../tools/grammars.ts";
import { targetOf } from "../../tools/note-queries.ts";
import type { SharedQuery, SharedResult } from "../context-sharing.mjs";

/** The fields whose names differ on the wire, by action. */
const NOTES_FIELDS: Record<string, Record<string, string>> = {
  list: { path: "prefix", limit: "max_results" },
  search: { path: "path_prefix", limit: "max_files" },
};

/** Defaults are left out, so that a query has one form however it was typed. */
function paramsOf(
  { actions, actionAliases }: ToolGrammar,
  { action, ...fields }: { action: string },
  renamed: Record<string, string> = {},
): JsonObject {
  const known = actions[action]?.properties ?? {};
  const given = Object.entries(fields).filter(([name, value]) => name in known && value !== known[name]?.default);
  return {
    action: Object.keys(actionAliases).find((long) => actionAliases[long] === action) ?? action,
    ...Object.fromEntries(given.map(([name, value]) => [renamed[name] ?? name, value])),
  };
}

export function notesQuery(request: NotesRequest, agent: string): SharedQuery {
  const { path } = targetOf(request);
  // pi-notes-compaction refuses an empty last part, so the whole of an agent's notes has no trailing slash.
  const addressed = { ...request, path: path ? absolutePath(agent, path) : `${agent}/notes` };
  return { namespace: "notes", params: paramsOf(NOTES_GRAMMAR, addressed, NOTES_FIELDS[request.action]) };
}

export function historyQuery(request: HistoryRequest, agent: string): SharedQuery {
  const addressed = { ...request, agent_name: agent };
  return { namespace: "history", params: paramsOf(HISTORY_GRAMMAR, addressed) };
}

/** Throws on anything that the tool would refuse, and on a call for help. */
export function parseParams<Actions extends Record<string, TObject>>(
  grammar: ToolGrammar<Actions>,
  params: unknown,
): RequestOf<Actions> {
  const request = parseRequest(grammar, params);
  if (!request) throw new Error(`A shared ${grammar.tool} request needs an action.`);
  return request;
}

export function sharedResult(answer: Answer): SharedResult {
  return toolResult({ ...answer, details: { codexHistoryNotes: {}, ...answer.details } });
}

export function withWarnings(value: object, added: readonly string[]): object {
  const { warnings } = value as { warnings?: unknown };
  return added.length > 0 ? { ...value, warnings: [...(Array.isArray(warnings) ? warnings : []), ...added] } : value;
}

/** Reads what a router gave back. Its details are left behind: they could pass for a checkpoint of ours. */
export function answerOf(result: SharedResult | undefined): Answer {
  const content = Array.isArray(result?.content) ? result.content : [];
  // A router may put hints of its own around the answer.
  const texts = content.flatMap((block) => (block?.type === "text" ? block.text : []));
  if (result?.isError) throw new Error(texts.join("\n").trim() || "The router reported an error, and gave no reason.");
  const value = texts.map(parsedJson).find(isJsonObject);
  if (!value) throw new Error("The router's reply is not a JSON object.");
  return { value, images: content.filter((block) => block?.type === "image") };
}
