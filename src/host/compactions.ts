// Pi's compaction hooks as triggers of the boundary, and the compactions that we start ourselves.
import type { CompactionResult, ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { Trigger } from "../decisions/effects.ts";
import { type CompactionAnswer, type CompactionObservation, compactionMachine } from "../machines/compaction.ts";
import { type ActionOf, start } from "../machines/step.ts";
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

/** Pi's errors for a history that is too short to compact. */
const TOO_SMALL = /Nothing to compact|Already compacted/;
/**
 * How long the run for a checkpoint may take to start. It never starts if another extension's `agent_settled` handler
 * is waiting for this compaction, because Pi starts no run during that hook.
 */
const RUN_START_MS = 5000;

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
  #step = start(compactionMachine);
  #endCheckpointRun: (() => void) | undefined;
  /** The ratio of real to estimated tokens before the compaction. Pi reports no usage straight after one. */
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
    const { cause } = this.#step.snapshot.context;
    if (cause && (action === "summarize" || action === "summarizeAndResume"))
      await this.#crossBetweenRuns(ctx, { type: "settled", cause, resume: action === "summarizeAndResume" });
  }

  /** Rejects, with the old window intact, if it fails. */
  rollOverWhileIdle(ctx: ExtensionContext): Promise<void> {
    return this.#crossBetweenRuns(ctx, { type: "idle" });
  }

  async #crossBetweenRuns(ctx: ExtensionContext, trigger: Trigger): Promise<void> {
    await this.#boundaries.cross(ctx, trigger, { cut: "by-event", compact: (text) => this.#compact(ctx, text) });
  }

  #observe(observation: CompactionObservation): ActionOf<typeof compactionMachine> | undefined {
    this.#step = this.#step.next(observation);
    const [action] = this.#step.actions;
    if (action === "endCheckpointRun") this.#endCheckpointRun?.();
    return action;
  }

  #triggerFor(
    action: Exclude<CompactionAnswer, "cancel">,
    event: SessionBeforeCompactEvent,
    ctx: ExtensionContext,
  ): Trigger | undefined {
    if (action === "leaveToPi") return undefined;
    if (action === "openWindow") return { type: "rollover" };
    action satisfies "decide";
    const { reason, preparation, customInstructions } = event;
    if (reason === "manual") return { type: "compact_command", instructions: customInstructions?.trim() || undefined };
    if (reason !== "threshold") return undefined;
    // If Pi compacts under the threshold that we know, a router has picked a smaller model.
    const byKnownModel = !isRouter(ctx.model) || preparation.tokensBefore > this.#factsOf(ctx).limits.threshold;
    return { type: "threshold", firstKeptId: preparation.firstKeptEntryId, byKnownModel };
  }

  async #judge(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<CompactionVerdict> {
    const action = this.#observe({ type: "compaction" }) as CompactionAnswer;
    if (action === "cancel") return { cancel: true };
    this.#ratioBefore = measure(this.#journal.read(ctx)).ratio;
    const trigger = this.#triggerFor(action, event, ctx);
    const askForCheckpoint = (order: Message): Promise<void> => this.#runForCheckpoint(order, event.signal, ctx);
    try {
      const moment = { fold: true, cut: "natively", askForCheckpoint } as const;
      const verdict = trigger ? verdictOf(await this.#boundaries.cross(ctx, trigger, moment), event) : undefined;
      const { customInstructions } = event;
      if (verdict || this.#journal.read(ctx).forgetting.scrub(customInstructions) === customInstructions)
        return verdict;
      // Pi hands its own copy of the instructions to the summariser, so they cannot be scrubbed.
      tell(ctx, "Nothing was compacted: the instructions hold forgotten text. Run /compact without it.");
      return { cancel: true };
    } catch (error) {
      tell(ctx, `The new window could not be opened: ${messageOf(error)}`);
      // A full context still needs Pi's summary. After `/compact`, the context can stay as it is.
      return event.reason === "manual" ? { cancel: true } : undefined;
    } finally {
      filterCompaction(this.#journal.read(ctx), event);
    }
  }

  /** Runs the agent while Pi waits for our verdict, so `/compact` need not be cancelled. Aborting it aborts the run. */
  async #runForCheckpoint(order: Message, signal: AbortSignal, ctx: ExtensionContext): Promise<void> {
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    const abort = (): void => ctx.abort();
    const watchdog = setTimeout(() => this.#observe({ type: "overdue" }), RUN_START_MS);
    this.#endCheckpointRun = resolve;
    this.#observe({ type: "checkpoint_asked" });
    signal.addEventListener("abort", abort);
    this.#journal.send(order, { triggerTurn: true });
    await ended;
    clearTimeout(watchdog);
    signal.removeEventListener("abort", abort);
  }

  /** Resolves to false when Pi finds too little to compact. */
  async #compact(ctx: ExtensionContext, text: "summary" | "brief"): Promise<boolean> {
    this.#observe({ type: text === "summary" ? "summary_started" : "rollover_started" });
    try {
      // Pi would show the user an error for a short history, so that is checked first.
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
