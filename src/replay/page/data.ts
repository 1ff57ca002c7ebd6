import { basename } from "node:path";
import type { AgentMessage, SessionEntry } from "../../events/pi-types.ts";
import type { EventOf } from "../../events/schema.ts";
import { previewOf } from "../../projections/recall/listing.ts";
import type { View } from "../../projections/session/view.ts";
import { Requests } from "../requests.ts";
import { ledgerFor, type Session } from "../session.ts";
import { readableText, type Source, sourcesOf } from "../sources.ts";
import { type Trace, trace } from "../trace.ts";

type PageMessage = Source & { preview: string; text: string };

/** Part of a request: a message by its index, or the stretch `[from, to)` of the request before. */
type Piece = number | [from: number, to: number];

export interface PageData extends Trace {
  title: string;
  file: string;
  /** Each is stored once, however many requests hold it. That keeps the page linear. */
  messages: PageMessage[];
  /** By request. */
  pieces: Piece[][];
  noteEvents: (EventOf<"note_written" | "notes_cleared"> & { position: number })[];
}

/** These all begin with the same label, so their first words would tell a reader nothing. */
const PREVIEWS: Record<string, string> = {
  system: "The system prompt and tool declarations",
  "fold log": "A line for each folded call",
  summary: "A model's summary, in place of earlier messages",
  brief: "The user's words and the checkpoint, from the last window",
  seal: "The conversation so far, with its tool work as log lines",
};

function previewFor({ kind }: Source, message: AgentMessage): string {
  return Object.hasOwn(PREVIEWS, kind) ? (PREVIEWS[kind] as string) : previewOf(message);
}

function piecesOf(request: readonly number[], before: readonly number[]): Piece[] {
  const placeBefore = new Map(before.map((message, place) => [message, place]));
  const pieces: Piece[] = [];
  for (const message of request) {
    const place = placeBefore.get(message);
    const last = pieces.at(-1);
    if (place === undefined) pieces.push(message);
    else if (Array.isArray(last) && last[1] === place) last[1]++;
    else pieces.push([place, place + 1]);
  }
  return pieces;
}

/** Writes down each request as its difference from the last. */
class RequestLog {
  readonly messages: PageMessage[] = [];
  readonly pieces: Piece[][] = [];
  readonly #requests = new Requests();
  readonly #byObject = new WeakMap<AgentMessage, number>();
  /** A new view makes its logs and summaries afresh, though most say what they did before. */
  readonly #byContent = new Map<string, number>();
  #request: number[] = [];
  #sourceOf: ReturnType<typeof sourcesOf> | undefined;

  add(view: View): void {
    const unchanged = this.#requests.next(view);
    if (unchanged === 0) this.#sourceOf = sourcesOf(view);
    const added = this.#requests.messages.slice(unchanged).map((message) => this.#indexOf(message));
    if (unchanged > 0) {
      this.pieces.push([[0, unchanged], ...added]);
      for (const index of added) this.#request.push(index);
    } else {
      this.pieces.push(piecesOf(added, this.#request));
      this.#request = added;
    }
  }

  #indexOf(message: AgentMessage): number {
    const known = this.#byObject.get(message);
    if (known !== undefined) return known;
    const source = (this.#sourceOf as ReturnType<typeof sourcesOf>)(message);
    const text = readableText(message);
    const key = `${source.kind} ${source.id} ${text}`;
    const index =
      this.#byContent.get(key) ?? this.messages.push({ ...source, preview: previewFor(source, message), text }) - 1;
    this.#byContent.set(key, index);
    this.#byObject.set(message, index);
    return index;
  }
}

export function pageData(session: Session, entries: readonly SessionEntry[]): PageData {
  const ledger = ledgerFor(session);
  const log = new RequestLog();
  const { events, requests } = trace(ledger, entries, () => log.add(ledger.view));
  const noteEvents = ledger.branch.events.flatMap(({ event, position }) =>
    event.type === "note_written" || event.type === "notes_cleared" ? { ...event, position } : [],
  );
  const name = entries.findLast((entry) => entry.type === "session_info")?.name;
  const title = name || events.find((event) => event.type === "prompt")?.why || "Pi session";
  const { messages, pieces } = log;
  return {
    title,
    file: basename(session.path),
    events: events.map((event) => ({ ...event, ids: undefined })),
    requests,
    messages,
    pieces,
    noteEvents,
  };
}
