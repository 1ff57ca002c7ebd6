import { RULE_WORDS } from "../events/names.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import type { RuleEvent } from "../events/schema.ts";
import { actsOf } from "../projections/record/acts.ts";
import { nameOf } from "../projections/record/paths.ts";
import { savedMessage, timeOf } from "../projections/session/branch.ts";
import { Ledger } from "../projections/session/ledger.ts";
import type { Item, Unit } from "../projections/session/transcript.ts";
import { isMarked, managedTokens, type View } from "../projections/session/view.ts";
import { isRuleEvent } from "../reducers/rules.ts";
import { apply } from "../reducers/state.ts";

/** The fewest hidden or removed units worth setting aside, since bringing one back then costs a full rebuild. */
const SET_ASIDE_UNITS = 200;

/** At four characters a token. */
export interface Size {
  managed: number;
  /** Everything that Pi holds, with no rule applied. */
  unmanaged: number;
}

/**
 * A ledger for stopping at every entry of a long branch. It runs the same reducers in place, because a frozen state for
 * each event would copy every rule so far. It cannot `preview`, which would freeze that state, and its message numbers
 * hold only when the entries came in one batch.
 */
export class Stepper extends Ledger {
  /**
   * Set by a caller that reads `size` after every entry, and never the view. Each rule then changes the size by what
   * its event recorded, which saves a pass over the context.
   */
  sizesOnly = false;
  #sized: { view: View; carried: unknown; saved: number } | undefined;
  /** The view of the present rules, if one was asked for. */
  #built: View | undefined;
  #viewIsStale = false;
  readonly #setAside = new Set<string>();

  override advance(entries: readonly SessionEntry[]): this {
    const known = this.branch.events.length;
    for (const entry of entries) this.branch.add(entry);
    for (const recorded of this.branch.events.slice(known)) {
      apply(this.state, recorded);
      if (isRuleEvent(recorded.event)) this.#follow(recorded.event, recorded.position);
    }
    return this;
  }

  #follow(event: RuleEvent, position: number): void {
    const bringsBack = RULE_WORDS[event.type].effect === "undoes";
    if (bringsBack && event.ids.some((id) => this.#setAside.has(id))) {
      // The context is rebuilt when the branch says that it was rewritten.
      this.branch.rewrittenAt = Math.max(this.branch.rewrittenAt, position);
      this.#setAside.clear();
    }
    if (this.sizesOnly && event.size && this.#sized) {
      this.#sized.saved += event.size.before - event.size.after;
      this.#viewIsStale = true;
    } else {
      // The view is rebuilt when the rules are a new object.
      this.state.rules = { ...this.state.rules };
      if (!bringsBack && !this.#viewIsStale) this.#setMarkedAside();
      this.#viewIsStale = false;
    }
    this.#built = undefined;
  }

  override get view(): View {
    this.#built = super.view;
    return this.#built;
  }

  /** Messages that arrive after a view was built are kept, so what it saves is counted once. */
  get size(): Size {
    const { view } = this;
    const { carried, unmanagedTokens: unmanaged } = view.transcript;
    if (this.#sized?.view !== view || this.#sized.carried !== carried) {
      this.#sized = { view, carried, saved: unmanaged - managedTokens(view) };
    }
    return { managed: unmanaged - this.#sized.saved, unmanaged };
  }

  /**
   * Hiding lets a context grow without bound, and every new view would read all of it. What is hidden or removed adds
   * nothing to a request, so it leaves the context until an event brings some of it back.
   */
  #setMarkedAside(): void {
    if (!this.#built || this.#built.fates.size < SET_ASIDE_UNITS) return;
    const { transcript, fates } = this.#built;
    const marked = new Set<Unit>();
    const seenFiles = new Set<string>();
    for (const unit of transcript.units.slice(1)) {
      const names = actsOf(unit, this.state.rules).flatMap(({ files }) => files.map(({ path }) => nameOf(path)));
      // A hidden exchange still keeps a log from showing the earlier text of its files.
      if (!isMarked(fates.get(unit))) for (const name of names) seenFiles.add(name);
      else if (!names.some((name) => seenFiles.has(name))) marked.add(unit);
    }
    if (marked.size < SET_ASIDE_UNITS) return;
    for (const unit of marked) for (const { id } of unit.items) this.#setAside.add(id);
    const stays = ({ unit }: Item): boolean => !unit || !marked.has(unit);
    const { held, items, units } = transcript;
    const rest = units.filter((unit) => !marked.has(unit));
    Object.assign(transcript, { held: held.filter(stays), items: items.filter(stays), units: rest });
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
    if (entry.type === "compaction" || savedMessage(entry)) break;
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
