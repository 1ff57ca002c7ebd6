import type { AgentMessage, ImageContent, TextContent, ToolCall, ToolResultMessage } from "../../events/pi-types.ts";
import { type Branch, type Cut, timeOf } from "./branch.ts";
import { callsOf, generatedMessage, imagesOf, tokensOf } from "./messages.ts";

/** One of Pi's messages, with the entry that it came from. */
export interface Item {
  readonly id: string;
  readonly position: number;
  readonly message: AgentMessage;
  readonly tokens: number;
  /** Its number in `list`, from 1. System messages and retired ones have 0. */
  readonly number: number;
  /** Undefined for a message that no rule governs. Of those, only system messages are sent. */
  readonly unit: Unit | undefined;
}

/** What a rule takes or leaves whole: an exchange, or any other single message. */
export interface Unit {
  readonly items: [Item, ...Item[]];
  readonly calls: readonly ToolCall[];
  tokens: number;
  /** For `perUnit`. */
  derived: Record<symbol, unknown>;
}

/** Computes a value once for each unit, and again if it gains a result. Every turn reads these, and a `WeakMap` is slower. */
export function perUnit<Value>(derive: (unit: Unit) => Value): (unit: Unit) => Value {
  const key = Symbol();
  return (unit) => {
    unit.derived[key] ??= derive(unit);
    return unit.derived[key] as Value;
  };
}

export function isExchange(unit: Unit): boolean {
  return unit.calls.length > 0;
}

/** Pairs each call with its result. Ids may repeat, so a result is used only once. */
export function callResults(
  unit: Unit,
): { call: ToolCall; result: (Item & { message: ToolResultMessage }) | undefined }[] {
  const unused = unit.items.slice(1) as (Item & { message: ToolResultMessage })[];
  return unit.calls.map((call) => {
    const index = unused.findIndex((item) => item.message.toolCallId === call.id);
    return { call, result: index < 0 ? undefined : unused.splice(index, 1)[0] };
  });
}

/** Messages before any rule applies, numbered and grouped into units. */
export class Transcript {
  /** Everything that Pi holds, in Pi's order. */
  readonly held: Item[] = [];
  /** The numbered messages: `items[n - 1]` is message n. */
  readonly items: Item[] = [];
  readonly units: Unit[] = [];
  /** The cut whose text is message 1. */
  cut: Cut | undefined;
  /** The exact words that follow one of Pi's summaries. A rule on the summary applies to them too. */
  carried: AgentMessage | undefined;
  systemTokens = 0;
  /** What Pi would send without this package. */
  unmanagedTokens = 0;
  #latestRequest: Item | undefined;
  #latestReply: Unit | undefined;

  /** The number of the first message that hide, remove and summarize must leave. */
  get activeFrom(): number {
    const request = this.#latestRequest;
    const briefStandsIn = this.cut?.kind === "brief" && (request?.position ?? -1) < this.cut.position;
    return briefStandsIn || !request ? 1 : request.number;
  }

  /** Adds a message that Pi holds and that no rule governs: a system message, or one that a window left behind. */
  addUnnumbered(id: string, position: number, message: AgentMessage): void {
    const item = { id, position, message, tokens: tokensOf(message), number: 0, unit: undefined };
    if (message.role === "system") this.systemTokens += item.tokens;
    this.#hold(item);
  }

  /** Adds a message that keeps its number, but is never sent. */
  addOutdated(id: string, position: number, message: AgentMessage): void {
    const item = { id, position, message, tokens: tokensOf(message), number: this.items.length + 1, unit: undefined };
    this.items.push(item);
    this.#hold(item);
  }

  add(id: string, position: number, message: AgentMessage, heldByPi = true): void {
    const owner = this.#exchangeAnswered(message);
    const unit = owner ?? ({ items: [], calls: callsOf(message), tokens: 0, derived: {} } as unknown as Unit);
    const item = { id, position, message, tokens: tokensOf(message), number: this.items.length + 1, unit };
    unit.items.push(item);
    unit.tokens += item.tokens;
    unit.derived = {};
    if (!owner) this.units.push(unit);
    this.items.push(item);
    if (heldByPi) this.#hold(item);
    if (message.role === "user") this.#latestRequest = item;
    if (message.role === "assistant") this.#latestReply = unit;
  }

  carry(content: string | (TextContent | ImageContent)[]): void {
    const head = this.units[0];
    if (!head || this.carried) return;
    this.carried = { ...generatedMessage("", head.items[0].message.timestamp), content } as AgentMessage;
    head.tokens += tokensOf(this.carried);
  }

  #hold(item: Item): void {
    this.held.push(item);
    this.unmanagedTokens += item.tokens;
  }

  /** Providers reuse call ids, so a result can only answer the latest reply. */
  #exchangeAnswered(message: AgentMessage): Unit | undefined {
    if (message.role !== "toolResult") return undefined;
    return this.#latestReply?.calls.some((call) => call.id === message.toolCallId) ? this.#latestReply : undefined;
  }
}

/** The last line of a record that the images of a request are to follow, since a compaction holds only text. */
export function imagesFollow(id: string): string {
  return `The images of request ${id} follow.`;
}

/** The request whose images follow this record. It is outside the transcript, and so has no number. */
export function picturedRequest(branch: Branch, record: string): Item | undefined {
  const id = /\nThe images of request (\S+) follow\.$/.exec(record.slice(-200))?.[1] ?? "";
  const position = branch.positionOf(id) ?? -1;
  const message = branch.messageAt(position);
  return message && { id, position, message, tokens: tokensOf(message), number: 0, unit: undefined };
}

function imagesAfter(branch: Branch, record: string): ImageContent[] {
  const request = picturedRequest(branch, record);
  return request ? imagesOf(request.message) : [];
}

export function cutMessage(branch: Branch, cut: Cut): AgentMessage {
  const entry = branch.entries[cut.position];
  const tokensBefore = entry?.type === "compaction" ? entry.tokensBefore : 0;
  return { role: "compactionSummary", summary: cut.text, tokensBefore, timestamp: entry ? timeOf(entry) : 0 };
}

/** Adds the entries from one position up to, but not including, another. */
export function extendTranscript(
  transcript: Transcript,
  branch: Branch,
  from: number,
  to = branch.entries.length,
): Transcript {
  for (let position = from; position < to; position++) {
    const message = branch.messageAt(position);
    if (message?.role === "system") transcript.addUnnumbered(branch.idAt(position), position, message);
    else if (message) transcript.add(branch.idAt(position), position, message);
    for (const { event } of branch.eventsAt(position)) {
      if (event.type !== "carried" || event.compactionId !== transcript.items[0]?.id) continue;
      const images = imagesAfter(branch, event.text);
      transcript.carry(images.length > 0 ? [{ type: "text", text: event.text }, ...images] : event.text);
    }
  }
  return transcript;
}

/** A cut that Pi does not know of leaves messages in Pi's hands, and they stay retired through a later summary. */
function firstLivePosition(branch: Branch, piKeepsFrom: number): number {
  const ours = branch.cuts.findLast((cut) => !cut.native || cut.position < piKeepsFrom);
  return Math.max(piKeepsFrom, ours && !ours.native ? ours.keptFrom : 0);
}

/** What Pi puts at the head of the context for its last compaction, and our own cut's text in its place or after it. */
function addHead(transcript: Transcript, branch: Branch, cut: Cut, native: Cut | undefined): void {
  const compaction = native && branch.entries[native.position];
  if (native && compaction?.type === "compaction") {
    if (compaction.systemMessage) transcript.addUnnumbered(compaction.id, native.position, compaction.systemMessage);
    if (native !== cut) transcript.addUnnumbered(compaction.id, native.position, cutMessage(branch, native));
  }
  transcript.add(branch.idAt(cut.position), cut.position, cutMessage(branch, cut), cut.native);
  transcript.cut = cut;
  const images = cut.kind === "summary" ? [] : imagesAfter(branch, cut.text);
  if (images.length > 0) transcript.carry([{ type: "text", text: "[Context manager] Those images:" }, ...images]);
}

/** A notice or a reminder, which a cut makes false. */
function reportsUsage(branch: Branch, position: number): boolean {
  return branch.eventsAt(position).some(({ event }) => event.type === "noticed" || event.type === "reminded");
}

/** The context at the leaf. It reads only the entries that Pi still holds. */
export function buildTranscript(branch: Branch): Transcript {
  const transcript = new Transcript();
  const cut = branch.cuts.at(-1);
  if (!cut || cut.position < branch.clearedAt) return extendTranscript(transcript, branch, branch.clearedAt);
  const native = branch.cuts.findLast((each) => each.native);
  addHead(transcript, branch, cut, native);

  const { keptFrom: piKeepsFrom = 0, position: compactedAt = 0 } = native ?? {};
  const liveFrom = firstLivePosition(branch, piKeepsFrom);
  for (let position = piKeepsFrom; position < cut.position; position++) {
    const message = branch.messageAt(position);
    const isSystem = message?.role === "system";
    // A compaction entry carries the system messages from before it.
    if (!message || (isSystem && position < compactedAt)) continue;
    if (position < liveFrom || isSystem) transcript.addUnnumbered(branch.idAt(position), position, message);
    else if (reportsUsage(branch, position)) transcript.addOutdated(branch.idAt(position), position, message);
    else transcript.add(branch.idAt(position), position, message);
  }
  // A cut that rides in a message keeps that message.
  return extendTranscript(transcript, branch, cut.position);
}
