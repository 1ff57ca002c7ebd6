import type { SessionEntry } from "../../events/pi-types.ts";
import type { Look } from "../../projections/recall/event-words.ts";
import { timeOf } from "../../projections/session/branch.ts";
import { textOf } from "../../projections/session/messages.ts";
import { billedOf } from "../../projections/session/recorded-prices.ts";
import { callResults } from "../../projections/session/transcript.ts";
import { ledgerFor, type Session } from "../session.ts";
import { isReply, type Reply, type Stepper, stepsOf } from "../stepper.ts";
import { type Happening, happeningsAt, lookOf, type MachineStates, machineStates } from "../timeline.ts";
import { Contexts } from "./contexts.ts";
import { Files } from "./files.ts";
import type { PageMessage } from "./messages.ts";
import { NoteVersions } from "./notes.ts";

/** A context that the page can show: a request, the moment after an event, or the end of the branch. */
export interface Step {
  timeMs: number;
  /** At four characters a token. */
  tokens: number;
  /** For a request: the reply that answered it. */
  replyId?: string;
  /** The provider's own count of a request's input, when it gave one. */
  reported?: number;
  /** What stock Pi would have sent, also in the provider's tokens. */
  stock?: number;
}

export interface PageEvent extends Omit<Happening, "ids" | "position" | "by">, Look {
  /** The first step that shows its effect. */
  step: number;
  tokens: { before: number; after: number };
  machines: MachineStates;
}

/** Steps through a branch once, and keeps all that the page shows of it. */
export class Walk {
  readonly #ledger: Stepper;
  readonly steps: Step[] = [];
  readonly events: PageEvent[] = [];
  readonly contexts = new Contexts();
  readonly notes = new NoteVersions();
  readonly files: Files;

  constructor(session: Session, entries: readonly SessionEntry[]) {
    this.#ledger = ledgerFor(session);
    this.files = new Files(session.header.cwd);
    let requestsToCome = entries.filter(isReply).length;
    for (const { entry, position, requestFor } of stepsOf(entries)) {
      if (requestFor) {
        this.#addRequest(requestFor);
        requestsToCome--;
      }
      this.#addEntry(entry, position, requestsToCome === 0);
    }
    const last = entries.at(-1);
    this.#addMoment(last ? timeOf(last) : 0);
    this.contexts.finish();
  }

  #addRequest(reply: Reply): void {
    const { message } = reply;
    const reported = (message.role === "assistant" && billedOf(message.usage).tokens) || undefined;
    this.contexts.addRequest(this.#ledger.view);
    this.steps.push({ tokens: this.#ledger.size.managed, timeMs: timeOf(reply), replyId: reply.id, reported });
  }

  #addMoment(timeMs: number): void {
    this.contexts.addMoment(this.#ledger.view);
    this.steps.push({ tokens: this.#ledger.size.managed, timeMs });
  }

  /** An event gets a step of its own when it changed the context, or when no request follows to show what it left. */
  #addEntry(entry: SessionEntry, position: number, afterLastRequest: boolean): void {
    const ledger = this.#ledger;
    const { view, size } = ledger;
    const { carried } = view.transcript;
    ledger.advance([entry]);
    this.#addArrival(position);
    const happenings = happeningsAt(ledger, position);
    if (happenings.length === 0) return;
    const step = this.steps.length;
    const tokens = { before: size.managed, after: ledger.size.managed };
    const machines = machineStates(ledger);
    for (const happening of happenings) {
      const { id, timeMs, type, why } = happening;
      this.events.push({ id, timeMs, type, why, ...lookOf(ledger, happening), step, tokens, machines });
    }
    this.notes.record(ledger.state.notes, step);
    if (afterLastRequest || ledger.view !== view || view.transcript.carried !== carried) this.#addMoment(timeOf(entry));
  }

  #addArrival(position: number): void {
    const { view } = this.#ledger;
    const item = view.transcript.held.at(-1);
    // What is private, failed or empty has no tokens, and is never sent.
    if (item?.position !== position || !item.unit || item.tokens === 0) return;
    const answered = callResults(item.unit).find(({ result }) => result === item);
    if (!answered && item.message.role === "toolResult") return;
    const index = this.contexts.arrive(view, item.message, answered?.call);
    if (!answered) return;
    const caller = this.contexts.indexOf(view, item.unit.items[0].message);
    const call = item.unit.calls.indexOf(answered.call);
    const failed = answered.result?.message.isError || undefined;
    Object.assign(this.contexts.messages[index] as PageMessage, { caller, call, failed });
    if (!failed) this.files.add(answered.call, textOf(item.message), { caller, call, result: index });
  }
}
