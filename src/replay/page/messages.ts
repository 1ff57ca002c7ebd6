import type { AgentMessage, ToolCall } from "../../events/pi-types.ts";
import { previewOf } from "../../projections/recall/listing.ts";
import { commandLabel } from "../../projections/record/commands.ts";
import { blocksOf, blockText, isGenerated, pathOf, textOf } from "../../projections/session/messages.ts";
import { oneLine } from "../../projections/text.ts";
import { readableText, type Source } from "../sources.ts";

const PREVIEW_CHARS = 140;
/** About what a row has room for. A longer path or command loses its folders first. */
const SUBJECT_CHARS = 60;

/** A stretch of a message. A tool's name heads a call, and each argument follows under its own name. */
type Part = [kind: "text" | "thinking" | "call" | "argument", text: string, name?: string];

export interface PageMessage extends Source {
  /** A record is text that the package or Pi wrote, as against the conversation's own. */
  from: "user" | "agent" | "tool" | "system" | "record" | "other";
  preview: string;
  parts: Part[];
  /** The steps `[from, to)` at which it was in the context. An empty span left before any request held it. */
  spans: [from: number, to: number][];
  /** For a tool's result: the message that made the call, and which of its calls that was. */
  caller?: number;
  call?: number;
  failed?: boolean;
  /** For a copy that was mended to suit the provider: the original, which has the spans. */
  copyOf?: number;
  /** For a message whose text was shortened or edited later: its first form, which has left. */
  formOf?: number;
  /** The command that undoes the rule which keeps it out at the end of the branch. */
  undo?: string;
  /** The agent's history tool does not return it. */
  withheld?: boolean;
}

/** JSON would escape the line breaks and quotes of a file's text, so each value stands by itself. */
function argumentParts(value: unknown, name: string): Part[] {
  if (typeof value === "string") return [["argument", value, name]];
  const fields = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (fields.length === 0) return name ? [["argument", JSON.stringify(value), name]] : [];
  const nameOf = (key: string): string => (Array.isArray(value) ? `${name}[${key}]` : `${name && `${name}.`}${key}`);
  return fields.flatMap(([key, field]) => argumentParts(field, nameOf(key)));
}

export function partsOf(message: AgentMessage): Part[] {
  if (message.role !== "assistant") return [["text", readableText(message)]];
  return blocksOf(message).flatMap((block): Part[] => {
    if (block.type === "toolCall") return [["call", String(block.name)], ...argumentParts(block.arguments, "")];
    const text = blockText(block);
    return text ? [[block.type === "thinking" ? "thinking" : "text", text]] : [];
  });
}

function describeCall(call: ToolCall): string {
  const subject = pathOf(call) ?? Object.values(call.arguments ?? {}).find((value) => typeof value === "string");
  return oneLine(`${call.name} ${commandLabel(String(subject ?? ""), SUBJECT_CHARS)}`, PREVIEW_CHARS);
}

/** A result goes by its call, since a file's first line or a command's first output says little. */
export function previewFor(message: AgentMessage, answered: ToolCall | undefined): string {
  if (answered) return describeCall(answered);
  if (message.role !== "assistant") return previewOf(message);
  const calls = blocksOf(message).flatMap((block) => (block.type === "toolCall" ? describeCall(block) : []));
  return oneLine(textOf(message), PREVIEW_CHARS) || oneLine(`Calls ${calls.join("; ") || "no tool"}`, PREVIEW_CHARS);
}

export function senderOf(message: AgentMessage): PageMessage["from"] {
  if (isGenerated(message) || message.role === "compactionSummary") return "record";
  if (message.role === "assistant") return "agent";
  if (message.role === "toolResult") return "tool";
  return message.role === "user" || message.role === "system" ? message.role : "other";
}
