import { decode } from "../../events/codec.ts";
import type { AgentMessage, ContextEditEntry, SessionEntry } from "../../events/pi-types.ts";
import type { EventOf, EventType, LedgerEvent, Recorded } from "../../events/schema.ts";
import { trimmed, withText } from "./trimming.ts";

/** Reads another package's entry as our events. `branch` ends with that entry. */
export type Translator = (entry: SessionEntry, branch: Branch) => readonly LedgerEvent[] | undefined;

export interface Problem {
  entryId: string;
  problem: string;
}

/** Where the context starts afresh: a compaction of Pi's or ours, or a rollover that Pi does not know of yet. */
export interface Cut {
  position: number;
  /** The position of the first entry that stays. */
  keptFrom: number;
  kind: "summary" | "brief" | "seal";
  text: string;
  native: boolean;
}

type Change = (message: AgentMessage) => AgentMessage;

const NO_EVENTS: readonly Recorded[] = [];

export function timeOf(entry: SessionEntry): number {
  return Date.parse(entry.timestamp) || 0;
}

/** The message of an entry as it was saved. A cut's message is made from the cut. */
export function savedMessage(entry: SessionEntry | undefined): AgentMessage | undefined {
  switch (entry?.type) {
    case "message":
      return entry.message ?? undefined;
    case "custom_message": {
      const { customType, content, display, details } = entry;
      return { role: "custom", customType, content, display, details, timestamp: timeOf(entry) };
    }
    case "branch_summary":
      return entry.summary
        ? { role: "branchSummary", summary: entry.summary, fromId: entry.fromId, timestamp: timeOf(entry) }
        : undefined;
    default:
      return undefined;
  }
}

/** The entry with this message in place of the one that it was saved with. */
export function entryWith(entry: SessionEntry, message: AgentMessage): SessionEntry {
  if (entry.type === "message") return entry.message === message ? entry : { ...entry, message };
  if (entry.type === "custom_message" && message.role === "custom") return { ...entry, content: message.content };
  return "summary" in entry && "summary" in message ? { ...entry, summary: message.summary } : entry;
}

/** The entries of one branch, indexed as they arrive, with the events and cuts that they hold. */
export class Branch {
  readonly entries: SessionEntry[] = [];
  readonly events: Recorded[] = [];
  readonly cuts: Cut[] = [];
  readonly problems: Problem[] = [];
  /** Pi's own edits of earlier messages, by target, and where each was made. */
  readonly edits = new Map<string, { replacement: ContextEditEntry["replacement"]; position: number }>();
  /** The position of the last cut, or change to an earlier message: the transcript has to be built again. */
  rewrittenAt = -1;
  /** The host holds nothing from before this position, and nothing stands in for it. */
  clearedAt = 0;
  /** For custom messages that history does not show as the user's, by entry id. "none" is no history item. */
  readonly historyRoles = new Map<string, "developer" | "none">();
  /** Entries off the branch that history shows ahead of the entry at `position`. */
  readonly archives: { position: number; entries(): readonly SessionEntry[] }[] = [];
  readonly translators: readonly Translator[];
  /** Finds entries off the branch. Set it when the translators were made for another session file. */
  lookup: ((id: string) => SessionEntry | undefined) | undefined;
  /** By entry id: messages as other extensions let the model see them, and how we shorten them after that. */
  readonly #altered = new Map<string, AgentMessage>();
  readonly #shortened = new Map<string, { shorten: Change; message: AgentMessage }>();
  readonly #positions = new Map<string, number>();
  readonly #lastOfType = new Map<EventType, Recorded>();
  readonly #eventsAt = new Map<number, Recorded[]>();

  constructor(translators: readonly Translator[] = []) {
    this.translators = translators;
  }

  add(entry: SessionEntry): void {
    const position = this.entries.push(entry) - 1;
    this.#positions.set(entry.id, position);
    if (entry.type === "message") return;
    for (const event of this.#eventsOf(entry)) {
      const recorded = { event, entryId: entry.id, position, timeMs: timeOf(entry) };
      this.events.push(recorded);
      this.#lastOfType.set(event.type, recorded);
      if (!this.#eventsAt.get(position)?.push(recorded)) this.#eventsAt.set(position, [recorded]);
      if (this.#revise(event)) this.rewrittenAt = position;
    }
    const cut = this.#cutOf(entry, position);
    if (cut) this.cuts.push(cut, ...this.#briefInPlaceOf(cut));
    if (entry.type === "context_edit") {
      this.edits.set(entry.targetId, { replacement: entry.replacement, position });
      this.#altered.delete(entry.targetId);
      this.#shortened.delete(entry.targetId);
    }
    if (cut || entry.type === "context_edit") this.rewrittenAt = position;
  }

  /** For a translator: the host emptied its context at the last entry. */
  markCleared(): void {
    this.clearedAt = this.entries.length - 1;
    this.rewrittenAt = this.clearedAt;
  }

  positionOf(id: string | undefined): number | undefined {
    return id === undefined ? undefined : this.#positions.get(id);
  }

  eventsAt(position: number): readonly Recorded[] {
    return this.#eventsAt.get(position) ?? NO_EVENTS;
  }

  /** Walks back from the leaf, so the cost does not grow with what came before `position`. */
  eventsAfter(position: number): Recorded[] {
    return this.events.slice(this.events.findLastIndex((recorded) => recorded.position <= position) + 1);
  }

  lastEvent<Type extends EventType>(type: Type, after = -1): Recorded<EventOf<Type>> | undefined {
    const found = this.#lastOfType.get(type);
    return found && found.position > after ? (found as unknown as Recorded<EventOf<Type>>) : undefined;
  }

  /** The position of the last message at or before `from` that passes the test, or -1. */
  lastMessage(test: (message: AgentMessage, id: string) => boolean, from = this.entries.length - 1): number {
    for (let position = from; position >= 0; position--) {
      const message = this.messageAt(position);
      if (message && test(message, this.idAt(position))) return position;
    }
    return -1;
  }

  lastOfRole(role: AgentMessage["role"], from?: number): number {
    return this.lastMessage((message) => message.role === role, from);
  }

  idAt(position: number): string {
    return this.entries[position]?.id ?? "";
  }

  /** The message as the model is given it before any rule: after Pi's edits, other extensions' and our trimming. */
  messageAt(position: number): AgentMessage | undefined {
    // Most branches have no changed message, and a record reads thousands.
    if (this.#shortened.size + this.#altered.size + this.edits.size === 0) return savedMessage(this.entries[position]);
    return this.#shortened.get(this.idAt(position))?.message ?? this.unshortenedAt(position);
  }

  /** The whole message as it was saved, less what another extension kept from the model. */
  originalAt(position: number): AgentMessage | undefined {
    const saved = savedMessage(this.entries[position]);
    return saved && (this.#altered.get(this.idAt(position)) ?? saved);
  }

  /** Whether a request gets our form of this message, in place of the host's. */
  isShortened(id: string): boolean {
    return this.#shortened.has(id);
  }

  unshortenedAt(position: number): AgentMessage | undefined {
    const id = this.idAt(position);
    const message = this.originalAt(position);
    const edit = message && !this.#altered.has(id) && this.edits.get(id);
    if (!edit) return message;
    return edit.replacement ? ({ ...message, content: edit.replacement.content } as AgentMessage) : undefined;
  }

  #shorten(id: string, further: Change = (message) => message): void {
    const whole = this.unshortenedAt(this.positionOf(id) ?? -1);
    const earlier = this.#shortened.get(id)?.shorten;
    const shorten: Change = (message) => further(earlier?.(message) ?? message);
    if (whole) this.#shortened.set(id, { shorten, message: shorten(whole) });
  }

  #alter({ id, fields }: EventOf<"altered">["changes"][number]): void {
    const message = this.unshortenedAt(this.positionOf(id) ?? -1);
    if (message) this.#altered.set(id, { ...message, ...fields } as AgentMessage);
    if (this.isShortened(id)) this.#shorten(id);
  }

  /** Gives whether the event changes earlier messages. */
  #revise(event: LedgerEvent): boolean {
    switch (event.type) {
      case "altered":
        for (const change of event.changes) this.#alter(change);
        return true;
      case "trimmed":
        for (const id of event.ids) this.#shorten(id, (message) => trimmed(message, id, event.chars));
        return true;
      case "checkpoint_withdrawn":
        this.#shorten(this.lastEvent("checkpoint_requested")?.entryId ?? "", (order) => withText(order, ""));
        return true;
      default:
        return false;
    }
  }

  #eventsOf(entry: SessionEntry): readonly LedgerEvent[] {
    const decoded = decode(entry);
    if (!decoded) return this.translators.flatMap((translate) => translate(entry, this) ?? []);
    if ("event" in decoded) return [decoded.event];
    this.problems.push({ entryId: entry.id, problem: decoded.problem });
    return [];
  }

  /** Pi would send a compaction with no text as an empty message, so a cut of our own follows it. */
  #briefInPlaceOf(cut: Cut): Cut[] {
    const event = this.eventsAt(cut.position).at(-1)?.event;
    return event?.type === "anchored" && event.brief !== undefined
      ? [{ ...cut, text: event.brief, native: false }]
      : [];
  }

  #cutOf(entry: SessionEntry, position: number): Cut | undefined {
    const event = this.eventsAt(position).at(-1)?.event;
    if (entry.type === "compaction") {
      const ours = event?.type === "rolled_over" || event?.type === "anchored" ? "brief" : "summary";
      const keptFrom = this.positionOf(entry.firstKeptEntryId) ?? position;
      const kind = event?.type === "sealed" ? "seal" : ours;
      return { position, keptFrom, kind, text: entry.summary ?? "", native: true };
    }
    if (event?.type !== "rolled_over" && event?.type !== "sealed") return undefined;
    const [kind, text] = event.type === "sealed" ? (["seal", event.text] as const) : (["brief", event.brief] as const);
    const keptFrom = this.positionOf(event.keptFrom) ?? position;
    return text === undefined ? undefined : { position, keptFrom, kind, text, native: false };
  }
}
