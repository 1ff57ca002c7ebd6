// Pi's compaction hooks as triggers of the boundary, and the compactions that we start ourselves.
import type { CompactionResult, ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { Trigger } from "../decisions/effects.ts";
import {
  type CompactionAction,
  type CompactionObservation,
  compactionMachine,
  type RolloverCause,
} from "../machines/compaction.ts";
import { type Step, start } from "../machines/step.ts";
import { findCutPoint } from "../pi.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { measure } from "../projections/session/usage.ts";
import { messageOf } from "../projections/text.ts";
import type { Boundaries, Message, Outcome } from "./boundaries.ts";
import { type FactsOf, isRouter } from "./facts.ts";
import { compactionFor, type Journal } from "./journal.ts";
import { filterCompaction } from "./projection-hooks.ts";
import { tell } from "./tell.ts";

export type CompactionVerdict = { cancel?: boolean; compaction?: CompactionResult } | undefined;

/** Pi's errors for a history with nothing before the tail that it would keep. */
const TOO_SMALL = /Nothing to compact|Already compacted/;
/** Pi puts a run off while an extension's `agent_settled` handler waits for this compaction, and both would hang. */
const RUN_START_MS = 5000;
const IDLE: RolloverCause = { by: "auto", reason: "idle" };

export function verdictOf({ cut, cancel }: Outcome, { preparation }: SessionBeforeCompactEvent): CompactionVerdict {
  // Pi takes null for "keep nothing" here too, though its type does not say so.
  if (cut) return { compaction: { ...compactionFor(cut), tokensBefore: preparation.tokensBefore } as CompactionResult };
  return cancel ? { cancel } : undefined;
}

/** Pi's own test of whether there is anything to compact. */
export function hasEnoughHistory({ branch, view }: Ledger, keepRecent: number): boolean {
  const { items, cut } = view.transcript;
  const first = items[cut ? 1 : 0]?.position ?? branch.entries.length;
  const entries = branch.entries.slice(first).filter((entry) => entry.type !== "compaction");
  return findCutPoint(entries, 0, entries.length, keepRecent).firstKeptEntryIndex > 0;
}

export class Compactions {
  readonly #journal: Journal;
  readonly #factsOf: FactsOf;
  readonly #boundaries: Boundaries;
  readonly #verdicts = new WeakMap<object, Promise<CompactionVerdict>>();
  #step: Step<CompactionObservation, CompactionAction> = start(compactionMachine);
  #endCheckpointRun: (() => void) | undefined;
  /** Pi reports no usage straight after a compaction. */
  #ratioBefore = 1;

  constructor(journal: Journal, factsOf: FactsOf, boundaries: Boundaries) {
    this.#journal = journal;
    this.#factsOf = factsOf;
    this.#boundaries = boundaries;
  }

  get isCheckpointing(): boolean {
    return this.#step.snapshot.hasTag("checkpoint");
  }

  /** Another extension may ask before Pi does, so each compaction is decided once. */
  beforeCompact(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<CompactionVerdict> {
    const verdict = this.#verdicts.get(event.preparation) ?? this.#judge(event, ctx);
    this.#verdicts.set(event.preparation, verdict);
    return verdict;
  }

  async compacted(ctx: ExtensionContext): Promise<void> {
    await this.#boundaries.cross(ctx, { type: "compacted", ratio: this.#ratioBefore }, {});
  }

  summarizeWhenSettled(ctx: ExtensionContext, { cause, stopRun }: NonNullable<Outcome["summary"]>): void {
    if (this.#observe({ type: "summary_wanted", cause, stopRun }) === "stopRun") ctx.abort();
  }

  runStarted(): void {
    this.#observe({ type: "run_started" });
  }

  turnEnded(aborted: boolean): void {
    this.#observe({ type: "turn_ended", aborted });
  }

  async settled(ctx: ExtensionContext): Promise<void> {
    const action = this.#observe({ type: "settled" });
    if (action === "endCheckpointRun") this.#endCheckpointRun?.();
    if (action !== "summarize" && action !== "summarizeAndResume") return;
    const { cause } = this.#step.snapshot.context;
    try {
      await this.#compact(ctx);
      const resume = action === "summarizeAndResume";
      await this.#boundaries.cross(ctx, { type: "rollover", cause, summarized: true, resume }, {});
    } catch (error) {
      tell(ctx, `The new window was not opened, and the old one stays: ${messageOf(error)}`);
    }
  }

  /** A rollover between runs. Rejects, with the old window intact, if it fails. */
  async rollOverWhileIdle(ctx: ExtensionContext, summarized: boolean): Promise<void> {
    this.#observe({ type: summarized ? "summary_started" : "rollover_started" });
    const compacted = await this.#compact(ctx);
    // Pi's summary still needs its new window id. And where Pi will not compact so little, the event cuts by itself.
    if (compacted === summarized)
      await this.#boundaries.cross(ctx, { type: "rollover", cause: IDLE, summarized }, { cut: "by-event" });
  }

  #observe(observation: CompactionObservation): CompactionAction | undefined {
    this.#step = this.#step.next(observation);
    return this.#step.actions[0];
  }

  #triggerFor(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Trigger | undefined {
    const { reason, preparation, customInstructions } = event;
    if (reason === "manual") return { type: "compact_command", instructions: customInstructions?.trim() || undefined };
    if (reason !== "threshold") return undefined;
    // Under the threshold that we know, only a smaller model can have set Pi off.
    const byKnownModel = !isRouter(ctx.model) || preparation.tokensBefore > this.#factsOf(ctx).limits.threshold;
    return { type: "threshold", firstKeptId: preparation.firstKeptEntryId, byKnownModel };
  }

  async #judge(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<CompactionVerdict> {
    const action = this.#observe({ type: "compaction" });
    if (action === "cancel") return { cancel: true };
    this.#ratioBefore = measure(this.#journal.read(ctx)).ratio;
    const opening = { type: "rollover", cause: IDLE, summarized: false } as const;
    const trigger = action === "decide" ? this.#triggerFor(event, ctx) : action === "openWindow" && opening;
    const askForCheckpoint = (order: Message): Promise<void> => this.#runForCheckpoint(order, event.signal, ctx);
    try {
      const moment = { fold: true, cut: "natively", askForCheckpoint } as const;
      const verdict = trigger ? verdictOf(await this.#boundaries.cross(ctx, trigger, moment), event) : undefined;
      const { customInstructions } = event;
      if (verdict || this.#journal.read(ctx).forgetting.scrub(customInstructions) === customInstructions)
        return verdict;
      // Pi hands its own copy of them to the summariser.
      tell(ctx, "Nothing was compacted: the instructions hold forgotten text. Run /compact without it.");
      return { cancel: true };
    } catch (error) {
      tell(ctx, `The new window could not be opened: ${messageOf(error)}`);
      // A full context still needs Pi's summary; one that was only asked for can stay as it is.
      return event.reason === "manual" ? { cancel: true } : undefined;
    } finally {
      filterCompaction(this.#journal.read(ctx), event);
    }
  }

  /** Runs the agent inside the compaction, which therefore ends as a success. Stopping either stops both. */
  async #runForCheckpoint(order: Message, signal: AbortSignal, ctx: ExtensionContext): Promise<void> {
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    const abort = (): void => ctx.abort();
    const watchdog = setTimeout(() => this.#observe({ type: "overdue" }) && resolve(), RUN_START_MS);
    this.#endCheckpointRun = resolve;
    this.#observe({ type: "checkpoint_asked" });
    signal.addEventListener("abort", abort);
    this.#journal.startRun(order);
    await ended;
    clearTimeout(watchdog);
    signal.removeEventListener("abort", abort);
  }

  /** Resolves to false when Pi finds too little to compact. */
  async #compact(ctx: ExtensionContext): Promise<boolean> {
    try {
      // Asking first spares the user Pi's error message for a case that is no error.
      if (!hasEnoughHistory(this.#journal.read(ctx), this.#factsOf(ctx).limits.keepRecent)) return false;
      await new Promise((onComplete, onError) => ctx.compact({ onComplete, onError }));
      return true;
    } catch (error) {
      if (TOO_SMALL.test(messageOf(error))) return false;
      throw error;
    } finally {
      this.#observe({ type: "finished" });
    }
  }
}
