import type { AgentMessage } from "../../events/pi-types.ts";
import { checkpointOf } from "../recall/notes.ts";
import { savedMessage } from "../session/branch.ts";
import type { Ledger } from "../session/ledger.ts";
import { invocationsOf, isFailedReply, isGenerated, isPrivate, pathOf, textOf } from "../session/messages.ts";
import { extendTranscript, Transcript } from "../session/transcript.ts";
import { isBlank } from "../text.ts";
import { type Quote, quoteUnit } from "./quotes.ts";

const MAX_CHECKPOINT_NOTES = 8;
const MAX_FILES = 30;

export type MessageQuote = Quote & { id: string };

/** What the model needs in order to go on once the entries before some position have left its context. */
export interface Task {
  /** Absent when the latest request is itself kept. */
  request?: MessageQuote;
  lastReply?: MessageQuote;
  /** The agent has said nothing since the latest request. */
  lastReplyIsOlder: boolean;
  /** What the latest request answers: "yes, do that" means nothing without it. */
  replyBeforeRequest?: MessageQuote;
  checkpoint: (Quote & { path: string })[];
  /** Oldest first. */
  earlierRequests: MessageQuote[];
}

function quoteAt(
  { branch }: Ledger,
  position: number,
  from: "user" | "extension" | "assistant",
): MessageQuote | undefined {
  const saved = branch.messageAt(position);
  if (!saved) return undefined;
  const id = branch.idAt(position);
  const message = from !== "assistant" ? saved : ({ ...saved, content: textOf(saved) } as AgentMessage);
  return { ...quoteUnit({ items: [{ id, position, message, tokens: 0, number: 0, unit: undefined }] }, from), id };
}

export function checkpointQuotes(ledger: Ledger): Task["checkpoint"] {
  return (checkpointOf(ledger)?.paths ?? []).slice(-MAX_CHECKPOINT_NOTES).map((path) => ({
    path,
    attributes: `from="your note" path=${JSON.stringify(path)}`,
    text: ledger.state.notes.get(path)?.text ?? "",
    pointer: "notes read",
  }));
}

/** A brief, a seal or a summary stands for all that came before it, so hiding one hides that too. */
function firstShown({ branch, state }: Ledger): number {
  const hidden = branch.cuts.findLast((cut) => state.rules.marks.has(branch.idAt(cut.position)));
  return Math.max(hidden?.keptFrom ?? 0, branch.clearedAt);
}

export function taskBefore(ledger: Ledger, keptFrom: number): Task {
  const { branch } = ledger;
  const { marks } = ledger.state.rules;
  const from = firstShown(ledger);
  const hasUser = branch.lastOfRole("user") >= 0;
  // An agent that another extension drives has no user, and gets its task in that extension's messages.
  const isRequest = (message: AgentMessage | undefined): boolean =>
    hasUser ? message?.role === "user" : message?.role === "custom" && !isGenerated(message);
  const requests: MessageQuote[] = [];
  for (let position = from; position < keptFrom; position++) {
    const entry = branch.entries[position];
    if (!entry || !isRequest(entry.type === "message" ? entry.message : savedMessage(entry)) || marks.has(entry.id))
      continue;
    const quote = quoteAt(ledger, position, hasUser ? "user" : "extension");
    if (quote) requests.push(quote);
  }

  const requestAt = branch.lastMessage(isRequest);
  const isVisibleReply = (message: AgentMessage, id: string): boolean =>
    message.role === "assistant" && !isFailedReply(message) && !marks.has(id) && !isBlank(textOf(message));
  // "Checkpoint saved" answers us, not the user, and must not displace the question that the user is about to answer.
  const askedAt = branch.eventsAfter(requestAt).find(({ event }) => event.type === "checkpoint_requested")?.position;
  const replyAt = branch.lastMessage(isVisibleReply, askedAt);
  const answeredAt = replyAt > requestAt ? branch.lastMessage(isVisibleReply, requestAt) : -1;
  const dropped = (position: number): MessageQuote | undefined =>
    position >= from && position < keptFrom ? quoteAt(ledger, position, "assistant") : undefined;

  return {
    request: requests.at(-1)?.id === branch.idAt(requestAt) ? requests.pop() : undefined,
    lastReply: dropped(replyAt),
    lastReplyIsOlder: replyAt < requestAt,
    replyBeforeRequest: dropped(answeredAt),
    checkpoint: checkpointQuotes(ledger),
    earlierRequests: requests,
  };
}

/** The user's messages are quoted anyway; quoting a cut or a notice would nest one brief in the next. */
function isQuotedAsPin(message: AgentMessage): boolean {
  return (
    message.role !== "user" && message.role !== "compactionSummary" && !isGenerated(message) && !isPrivate(message)
  );
}

/** The pins made since the last cut that was not a seal. */
export function pinsBefore({ branch, state: { rules } }: Ledger, keptFrom: number): MessageQuote[] {
  const from = branch.cuts.findLast((cut) => cut.kind !== "seal" && cut.keptFrom < keptFrom)?.keptFrom ?? 0;
  const positions = [...rules.pinned]
    .map((id) => branch.positionOf(id) ?? -1)
    .filter((at) => at >= from && at < keptFrom);
  const transcript = new Transcript();
  for (const position of positions.sort((a, b) => a - b)) extendTranscript(transcript, branch, position, position + 1);
  return transcript.units
    .filter(({ items: [{ id, message }] }) => !rules.marks.has(id) && isQuotedAsPin(message))
    .map((unit) => ({ ...quoteUnit(unit, "pinned"), id: unit.items[0].id }));
}

/** Newest first. */
export function changedFiles(ledger: Ledger): string[] {
  const { branch, state } = ledger;
  const paths = new Set<string>();
  const from = firstShown(ledger);
  for (let position = branch.entries.length - 1; position >= from && paths.size < MAX_FILES; position--) {
    const message = branch.messageAt(position);
    if (!message || isFailedReply(message) || state.rules.marks.has(branch.idAt(position))) continue;
    for (const call of invocationsOf(message)) {
      const path = call.name === "edit" || call.name === "write" ? pathOf(call) : undefined;
      if (path) paths.add(path);
    }
  }
  return [...paths];
}
