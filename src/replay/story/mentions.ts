// Finds what a person means by a file name, a phrase or a number, anywhere on a branch.
import type { AgentMessage } from "../../events/pi-types.ts";
import { historyMessage } from "../../projections/recall/history.ts";
import { previewOf } from "../../projections/recall/listing.ts";
import { phraseFinder } from "../../projections/recall/matching.ts";
import { exchangeAt } from "../../projections/recall/originals.ts";
import { type FileUse, filesOf, isChange } from "../../projections/record/file-uses.ts";
import type { Ledger } from "../../projections/session/ledger.ts";
import {
  type Block,
  blocksOf,
  blockText,
  callsOf,
  type Invocation,
  invocationsOf,
  isGenerated,
  pathOf,
} from "../../projections/session/messages.ts";
import { oneLine, sliceText } from "../../projections/text.ts";

const WHAT_CHARS = 120;
const LEAD_CHARS = 30;
const PATH_CHARS = 50;

/** A message in which the thing appears. */
export interface Mention {
  position: number;
  /** The words around a match, or the call. By default, the message's first words. */
  what?: string;
  /** For a call: where its result is, which is how a record names it. */
  resultAt?: number;
}

export interface Subject {
  kind: "message" | "rule" | "file" | "phrase";
  /** Oldest first. */
  mentions: Mention[];
}

/** The messages of the conversation, less the system prompt and our own notices. */
function* conversationOf(ledger: Ledger): Generator<[position: number, message: AgentMessage]> {
  for (let position = 0; position < ledger.branch.entries.length; position++) {
    const message = historyMessage(ledger, position);
    if (message && message.role !== "system" && !isGenerated(message)) yield [position, message];
  }
}

function valuesIn(value: unknown): string[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(valuesIn) : [String(value ?? "")];
}

/** A call's arguments are searched as they were typed, not as JSON. */
function searchedText(block: Block): string {
  if (block.type === "image") return "";
  return block.type === "toolCall" ? [block.name, ...valuesIn(block.arguments)].join(" ") : blockText(block);
}

export function findPhrase(ledger: Ledger, phrase: string): Mention[] {
  const find = phraseFinder(phrase);
  const mentions: Mention[] = [];
  for (const [position, message] of conversationOf(ledger)) {
    const text = blocksOf(message).map(searchedText).join("\n");
    const match = find(text);
    if (!match) continue;
    const from = Math.max(text.lastIndexOf("\n", match.offset) + 1, match.offset - LEAD_CHARS);
    const ellipsis = from > 0 && text[from - 1] !== "\n" ? "…" : "";
    mentions.push({ position, what: ellipsis + oneLine(sliceText(text, from, from + WHAT_CHARS * 8), WHAT_CHARS) });
  }
  return mentions;
}

/** The same however a path is spelled, with a slash in front so that only whole names match. */
function comparable(path: string): string {
  const slashed = path.normalize("NFC").toLowerCase().replaceAll("\\", "/");
  return `/${slashed.replace(/^(@|~\/|\.{0,2}\/)+/, "")}`;
}

/** How the call read or changed the file, if it did. Either path may be the longer: one of them is often relative. */
function useOf(call: Invocation, wanted: string): FileUse | undefined {
  return filesOf(call, "").find(({ how, path }) => {
    const used = comparable(path);
    return how !== "searched" && (used.endsWith(wanted) || (/\.\w+$/.test(used) && wanted.endsWith(used)));
  });
}

/** The result of a call that the reply at `position` made. A script's call has none of its own. */
function resultOf(ledger: Ledger, position: number, call: Invocation & { id?: string }): number {
  const answers = (at: number): boolean => {
    const message = historyMessage(ledger, at);
    return message?.role === "toolResult" && message.toolCallId === call.id;
  };
  return exchangeAt(ledger, position).find(answers) ?? position;
}

function useWords(call: Invocation, use: FileUse): string {
  const verb = { written: "wrote", printed: "read" }[use.how as string] ?? use.how;
  const end = /(?:[/\\][^/\\]*){3}$/.exec(use.path);
  const path = end && use.path.length > PATH_CHARS ? `…${end[0]}` : use.path;
  return oneLine(`${verb} ${path}${pathOf(call) ? "" : ` (${call.name})`}`, WHAT_CHARS);
}

function findFile(ledger: Ledger, name: string): Mention[] {
  const wanted = comparable(name);
  const mentions: Mention[] = [];
  for (const [position, message] of conversationOf(ledger)) {
    for (const call of invocationsOf(message)) {
      const use = useOf(call, wanted);
      if (!use) continue;
      const resultAt = resultOf(ledger, position, call);
      mentions.push({ position: isChange(use) ? position : resultAt, what: useWords(call, use), resultAt });
    }
  }
  return mentions;
}

function findMessage({ branch, view }: Ledger, asked: string): Mention[] {
  const number = /^(?:#|message\s+)?(\d+)$/i.exec(asked)?.[1];
  const position = branch.positionOf(asked) ?? view.transcript.items[Number(number) - 1]?.position;
  return position === undefined ? [] : [{ position }];
}

/** What a fold or a summary took, by its id. */
function findRule({ branch }: Ledger, id: string): Mention[] {
  const { event } = branch.events.find(({ event }) => "id" in event && event.id === id.toLowerCase()) ?? {};
  const ids = event && "ids" in event ? event.ids : [];
  return ids.flatMap((each) => branch.positionOf(each) ?? []).map((position) => ({ position }));
}

const FINDERS = { message: findMessage, rule: findRule, file: findFile, phrase: findPhrase };

/** Takes the first reading of `asked` that finds anything: a message's id or number, a rule's id, a file, a phrase. */
export function subjectOf(ledger: Ledger, asked: string): Subject {
  for (const [kind, find] of Object.entries(FINDERS)) {
    const mentions = find(ledger, asked.trim());
    if (mentions.length > 0) return { kind: kind as Subject["kind"], mentions };
  }
  return { kind: "phrase", mentions: [] };
}

/** Who a message is from, in a word. */
export function speakerOf(message: AgentMessage): string {
  if (message.role === "toolResult") return oneLine(String(message.toolName), 20);
  if (message.role === "assistant") return callsOf(message).length > 0 ? "call" : "agent";
  return { user: "you", bashExecution: "shell" }[message.role as string] ?? "other";
}

export function whatOf(ledger: Ledger, { position, what }: Mention): string {
  const message = historyMessage(ledger, position);
  return what ?? (message ? previewOf(message) : "");
}
