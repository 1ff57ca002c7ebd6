import type { SessionEntry } from "../events/pi-types.ts";
import { timeOf } from "../projections/branch.ts";
import { Ledger } from "../projections/ledger.ts";
import { managedTokens, type View } from "../projections/view.ts";
import { apply } from "../reducers/state.ts";

/** At four characters a token. */
export interface Size {
  managed: number;
  /** Everything that Pi holds, with no rule applied. */
  unmanaged: number;
}

/**
 * A ledger for stopping at every entry of a long branch. It runs the same reducers in place, because a frozen state for
 * each event would copy every rule so far. It cannot `preview`, which would freeze that state.
 */
export class Stepper extends Ledger {
  #sized: { view: View; carried: unknown; saved: number } | undefined;

  override advance(entries: readonly SessionEntry[]): this {
    const known = this.branch.events.length;
    for (const entry of entries) this.branch.add(entry);
    const added = this.branch.events.slice(known);
    for (const recorded of added) apply(this.state, recorded);
    // The view is rebuilt when the rules are a new object.
    if (added.some(({ event }) => "ids" in event)) this.state.rules = { ...this.state.rules };
    return this;
  }

  /** Messages that arrive after a view was built are kept, so what it saves is counted once. */
  get size(): Size {
    const { view } = this;
    const { carried, unmanagedTokens: unmanaged } = view.context;
    if (this.#sized?.view !== view || this.#sized.carried !== carried) {
      this.#sized = { view, carried, saved: unmanaged - managedTokens(view) };
    }
    return { managed: unmanaged - this.#sized.saved, unmanaged };
  }
}

export type Reply = Extract<SessionEntry, { type: "message" }>;

export function isReply(entry: SessionEntry | undefined): entry is Reply {
  return entry?.type === "message" && entry.message?.role === "assistant";
}

/**
 * How many entries the request for the reply at `position` was made from. A reply is saved when it ends and stamped
 * when it starts, so an event that the user caused in between lies before it and yet was not applied.
 */
export function requestEnd(entries: readonly SessionEntry[], position: number): number {
  const startedMs = (entries[position] as Reply).message.timestamp;
  for (let end = position; end > 0; end--) {
    const entry = entries[end - 1] as SessionEntry;
    if (timeOf(entry) <= startedMs) return end;
    if (entry.type !== "custom") break;
  }
  return position;
}

/** Each entry from `from` on, after the reply whose request was made just before it, if there is one. */
export function* stepsOf(
  entries: readonly SessionEntry[],
  from = 0,
): Generator<{ entry: SessionEntry; position: number; requestFor: Reply | undefined }> {
  const replies = new Map<number, Reply>();
  for (let position = from; position < entries.length; position++) {
    const entry = entries[position];
    if (isReply(entry)) replies.set(requestEnd(entries, position), entry);
  }
  for (let position = from; position < entries.length; position++) {
    yield { entry: entries[position] as SessionEntry, position, requestFor: replies.get(position) };
  }
}
