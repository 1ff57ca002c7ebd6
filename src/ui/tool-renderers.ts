import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { CONTEXT_REMAINING, HISTORY, MANAGE_CONTEXT, NEW_CONTEXT, NOTES } from "../events/names.ts";
import { isJsonObject, type JsonObject } from "../host/config-file.ts";
import { contentOf } from "../projections/session/messages.ts";
import { printable } from "../projections/terminal-text.ts";
import { clip, count, oneLine, shortTokens } from "../projections/text.ts";
import { parsedJson } from "../tools/arguments.ts";
import { laidOut, wrap, wrapAtMost } from "./terminal.ts";

const ARGUMENT_CHARS = 120;
const COLLAPSED_ROWS = 3;
const COLLAPSED_CHARS = 1000;
/** A note can hold a megabyte, and the transcript wraps whatever it shows at each resize. */
const EXPANDED_CHARS = 40_000;

/** One line for a result that the model reads as JSON. Undefined when the result has another shape. */
type Gist = (value: JsonObject, args: JsonObject) => string | undefined;

function found(list: unknown, noun: string, { truncated }: JsonObject): string | undefined {
  return Array.isArray(list) ? `${count(list.length, noun)}${truncated ? ", and more" : ""}` : undefined;
}

function linesIn(text: unknown): string | undefined {
  return typeof text === "string" ? count(text.trimEnd().split("\n").length, "line") : undefined;
}

function noteText({ text, content, body }: JsonObject): string | undefined {
  return [text, content, body].find((each) => typeof each === "string");
}

const notesGist: Gist = (value, args) => {
  if (value.file === null) return "No such note";
  if (!isJsonObject(value.file)) return found(value.files, "note", value);
  return linesIn(value.file.content) ?? `Saved ${linesIn(noteText(args)) ?? "the note"}`;
};

const historyGist: Gist = (value) => {
  if (value.item === null) return "No such item";
  if (isJsonObject(value.item)) return linesIn(value.item.content);
  return found(value.items, "item", value) ?? found(value.windows, "window", value);
};

const remainingGist: Gist = ({ remainingTokens: tokens, remainingPercent: percent }) =>
  typeof tokens === "number" ? `${shortTokens(tokens)} tokens left (${percent}%)` : "Unknown for this model";

const TOOLS: Record<string, { shown: string[]; gist?: Gist }> = {
  [MANAGE_CONTEXT]: { shown: ["action", "range", "model"] },
  [NOTES]: { shown: ["action", "path", "query"], gist: notesGist },
  [HISTORY]: { shown: ["action", "query", "item_id", "agent_name"], gist: historyGist },
  [NEW_CONTEXT]: { shown: ["role"], gist: ({ message }) => (typeof message === "string" ? message : undefined) },
  [CONTEXT_REMAINING]: { shown: [], gist: remainingGist },
};

function briefly(text: string, args: JsonObject, gist: Gist | undefined): string {
  const value = gist && parsedJson(text);
  if (!gist || !isJsonObject(value)) return text.split("\n", 1)[0] ?? "";
  const warnings = Array.isArray(value.warnings) ? value.warnings : [];
  return [value.actions ? "Help" : (gist(value, args) ?? text), ...warnings].join(" · ");
}

/** The text that was saved or read, rather than its JSON with every line break escaped. */
function inFull(text: string, args: JsonObject): string {
  const value = parsedJson(text);
  if (!isJsonObject(value)) return text;
  const body = [value.file, value.item].find(isJsonObject);
  return (body && (noteText(body) ?? noteText(args))) ?? JSON.stringify(value, undefined, 1);
}

/** Arguments arrive half streamed, and results from old sessions, so neither is trusted to have any shape. */
export function toolRenderers(name: string): Required<Pick<ToolDefinition, "renderCall" | "renderResult">> {
  const { shown, gist } = TOOLS[name] ?? { shown: [] };
  return {
    renderCall(args, theme) {
      const values = shown.flatMap((field) => (isJsonObject(args) ? args[field] : undefined));
      const words = values.filter((value) => typeof value === "string" || typeof value === "number");
      const target = printable(oneLine(words.join(" "), ARGUMENT_CHARS));
      return laidOut(() => [`${theme.fg("toolTitle", theme.bold(name))} ${theme.fg("accent", target)}`]);
    },
    renderResult({ content }, { expanded }, theme, { args, isError }) {
      const output = contentOf({ role: "user", content, timestamp: 0 });
      const given = isJsonObject(args) ? args : {};
      const text = printable(
        expanded ? clip(inFull(output, given), EXPANDED_CHARS) : clip(briefly(output, given, gist), COLLAPSED_CHARS),
      );
      return laidOut((width) => {
        const rows = expanded ? wrap(text, width) : wrapAtMost(text, width, COLLAPSED_ROWS);
        return rows.map((row) => theme.fg(isError ? "error" : "toolOutput", row));
      });
    },
  };
}
