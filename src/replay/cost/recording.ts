import { LEDGER_TYPE } from "../../events/names.ts";
import type { AgentMessage, AssistantMessage, SessionEntry } from "../../events/pi-types.ts";
import { editsOf } from "../../projections/record/file-uses.ts";
import { savedMessage, timeOf } from "../../projections/session/branch.ts";
import { blocksOf, callsOf, isFailedReply, isPrivate, pathOf, textOf } from "../../projections/session/messages.ts";
import { tokensOfText } from "../../projections/text.ts";

/** Shorter text could match by chance. */
export const MIN_MATCH_CHARS = 20;

/** Something set off each reply, also where the recording no longer shows what. */
const LOST_PROMPT = { role: "user", content: "continue" } as const;

/** One request of a recording. */
export interface Turn {
  /** Prompts and other messages that came since the last turn. */
  inputs: AgentMessage[];
  reply: AssistantMessage;
  results: AgentMessage[];
  startedMs: number;
  endedMs: number;
  /** What the reply's edits replace, where that text was earlier in the recording, in a message of `sourceTokens`. */
  edits: { text: string; path: string | undefined; sourceTokens: number }[];
}

const searchable = new WeakMap<AgentMessage, string>();

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** A message's words, and its calls' arguments. */
export function visibleText(message: AgentMessage): string {
  let text = searchable.get(message);
  if (text === undefined) {
    text = [textOf(message), ...stringsIn(callsOf(message).map((call) => call.arguments))].join("\n");
    searchable.set(message, text);
  }
  return text;
}

/** Whether any of the messages shows this text. The newest are the likeliest. */
export function shows(messages: readonly AgentMessage[], text: string): boolean {
  return messages.findLast((message) => visibleText(message).includes(text)) !== undefined;
}

function editsIn(reply: AssistantMessage, earlier: readonly AgentMessage[]): Turn["edits"] {
  return callsOf(reply).flatMap((call) =>
    editsOf(call).flatMap(({ oldText: text }) => {
      const source = text.length >= MIN_MATCH_CHARS && earlier.findLast((each) => visibleText(each).includes(text));
      return source ? { text, path: pathOf(call), sourceTokens: tokensOfText(visibleText(source)) } : [];
    }),
  );
}

/** Whether the message is the conversation's own, as against a failure or something that a context manager added. */
function isReplayed(message: AgentMessage): boolean {
  if (message.role === "system" || isPrivate(message) || isFailedReply(message)) return false;
  if (message.role === "custom") return message.customType !== LEDGER_TYPE;
  return message.role !== "assistant" || blocksOf(message).length > 0;
}

/** The conversation of a branch, without the compactions and rules that it was recorded with. */
export function turnsOf(entries: readonly SessionEntry[]): Turn[] {
  const turns: Turn[] = [];
  const earlier: AgentMessage[] = [];
  let inputs: AgentMessage[] = [];
  const begin = (reply: AssistantMessage, endedMs: number): void => {
    const startedMs = reply.timestamp || endedMs;
    if (inputs.length === 0 && !turns.at(-1)?.results.length) inputs.push({ ...LOST_PROMPT, timestamp: startedMs });
    turns.push({ inputs, reply, results: [], startedMs, endedMs, edits: editsIn(reply, earlier) });
    inputs = [];
  };
  for (const entry of entries) {
    const message = savedMessage(entry);
    if (!message || !isReplayed(message)) continue;
    const turn = turns.at(-1);
    if (message.role === "assistant") begin(message, timeOf(entry));
    else if (message.role !== "toolResult") inputs.push(message);
    else if (turn) {
      turn.results.push(message);
      turn.endedMs = timeOf(entry);
    }
    earlier.push(message);
  }
  return turns;
}
