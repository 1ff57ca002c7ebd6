import type { AgentMessage, ToolCall } from "../../events/pi-types.ts";
import { projectRequest } from "../../projections/request/project.ts";
import type { View } from "../../projections/session/view.ts";
import { isFiller, Requests } from "../requests.ts";
import { type Source, sourcesOf } from "../sources.ts";
import { type PageMessage, partsOf, previewFor, senderOf } from "./messages.ts";

/** Part of a context: a message by its index, or the stretch `[from, to)` of the context before. */
export type Piece = number | [from: number, to: number];

/** The end of a span that is still open. */
const STILL = Number.MAX_SAFE_INTEGER;

function piecesOf(context: readonly number[], before: readonly number[]): Piece[] {
  const placeBefore = new Map(before.map((message, place) => [message, place]));
  const pieces: Piece[] = [];
  for (const message of context) {
    const place = placeBefore.get(message);
    const last = pieces.at(-1);
    if (place === undefined) pieces.push(message);
    else if (Array.isArray(last) && last[1] === place) last[1]++;
    else pieces.push([place, place + 1]);
  }
  return pieces;
}

/** What a message and a mended copy of it have in common. */
function stampOf(message: AgentMessage): string {
  return `${message.role} ${message.timestamp} ${message.role === "toolResult" ? message.toolCallId : ""}`;
}

/** Writes down the context at each step as its difference from the last, so that the page grows as the session does. */
export class Contexts {
  /** Each is stored once, however many steps hold it. */
  readonly messages: PageMessage[] = [];
  /** By step. */
  readonly pieces: Piece[][] = [];
  readonly #byObject = new WeakMap<AgentMessage, number>();
  /** A new view makes its logs and summaries afresh, though most say what they did before. */
  readonly #byContent = new Map<string, number>();
  readonly #byStamp = new Map<string, number>();
  #requests = new Requests();
  #context: number[] = [];
  #arrivals: number[] = [];
  #sources: { view: View; of: (message: AgentMessage) => Source } | undefined;

  /** Takes a message as it comes in, since a rule may take it out before any request holds it. Gives its index. */
  arrive(view: View, message: AgentMessage, answered?: ToolCall): number {
    const index = this.indexOf(view, message, answered);
    this.#byStamp.set(stampOf(message), index);
    this.#arrivals.push(index);
    return index;
  }

  addRequest(view: View): void {
    const unchanged = this.#requests.next(view);
    const added = this.#requests.messages.slice(unchanged).map((message) => this.indexOf(view, message));
    if (unchanged > 0) this.#extend(added);
    else this.#replace(added);
  }

  /** The context between two requests. It needs no closing line, and a call may still be waiting for its result. */
  addMoment(view: View): void {
    const messages = projectRequest(view).filter((message) => !isFiller(message));
    const isReal = (index: number): boolean => {
      const { from, id, copyOf } = this.messages[index] as PageMessage;
      return from !== "tool" || (id ?? copyOf) !== undefined;
    };
    this.#replace(messages.map((message) => this.indexOf(view, message)).filter(isReal));
    this.#requests = new Requests();
  }

  indexOf(view: View, message: AgentMessage, answered?: ToolCall): number {
    const known = this.#byObject.get(message);
    if (known !== undefined) return known;
    if (this.#sources?.view !== view) this.#sources = { view, of: sourcesOf(view) };
    const source = this.#sources.of(message);
    const parts = partsOf(message);
    const key = `${source.kind} ${source.id} ${parts.join()}`;
    const index = this.#byContent.get(key) ?? this.#add(message, { ...source, parts }, answered);
    this.#byContent.set(key, index);
    this.#byObject.set(message, index);
    return index;
  }

  /** Ends the spans that are still open. */
  finish(): void {
    for (const index of this.#context) this.#close(index, this.pieces.length);
  }

  #add(message: AgentMessage, known: Source & Pick<PageMessage, "parts">, answered: ToolCall | undefined): number {
    const from = senderOf(message);
    const earlier = from === "record" ? undefined : this.#byStamp.get(stampOf(message));
    const first = this.messages[earlier ?? -1];
    const added: PageMessage = { ...known, from, preview: previewFor(message, answered), spans: [] };
    if (known.id === undefined) added.copyOf = earlier;
    else if (known.id === first?.id) Object.assign(added, { formOf: earlier, preview: first.preview });
    return this.messages.push(added) - 1;
  }

  #spansOf(index: number): PageMessage["spans"] {
    const message = this.messages[index] as PageMessage;
    return message.copyOf === undefined ? message.spans : this.#spansOf(message.copyOf);
  }

  #open(index: number, step: number): void {
    const spans = this.#spansOf(index);
    const last = spans.at(-1);
    if (last && last[1] >= step) last[1] = STILL;
    else spans.push([step, STILL]);
  }

  #close(index: number, step: number): void {
    const last = this.#spansOf(index).at(-1);
    if (last?.[1] === STILL) last[1] = step;
  }

  #extend(added: readonly number[]): void {
    const step = this.pieces.push([[0, this.#context.length], ...added]) - 1;
    for (const index of added) {
      this.#open(index, step);
      this.#context.push(index);
    }
    this.#arrivals = [];
  }

  #replace(context: number[]): void {
    const step = this.pieces.push(piecesOf(context, this.#context)) - 1;
    for (const index of this.#arrivals.splice(0)) {
      this.#open(index, step);
      this.#close(index, step);
    }
    for (const index of this.#context) this.#close(index, step);
    for (const index of context) this.#open(index, step);
    this.#context = context;
  }
}
