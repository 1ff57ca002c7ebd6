import { randomUUID } from "node:crypto";
import type { CompactionResult, ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import {
  firstUnseen,
  hasRecentNote,
  type PlannedCut,
  planCarried,
  planRollover,
  type Rollover,
  rolloverEvent,
} from "../decisions/cuts.ts";
import { type Facts, isRefusal } from "../decisions/facts.ts";
import { checkpointRequest } from "../decisions/notices.ts";
import { findCutPoint } from "../pi.ts";
import { gateOf } from "../projections/session/machines.ts";
import { measure } from "../projections/session/usage.ts";
import { messageOf } from "./config-file.ts";
import { compactionFor } from "./journal.ts";
import { filterCompaction } from "./projection-hooks.ts";
import { switchRole } from "./role-switch.ts";
import type { Runtime } from "./runtime.ts";
import { autoFold } from "./upkeep.ts";

type Cause = Omit<Rollover, "windowId">;
export type CompactionVerdict = { cancel?: boolean; compaction?: CompactionResult } | undefined;

/** Pi's errors for a history with nothing before the tail that it would keep. */
const TOO_SMALL = /Nothing to compact|Already compacted/;
const AFTER_SUMMARY =
  "[Context manager] Your checkpoint is saved and the new window has begun: do not repeat a request for either. Carry on.";

/** Performs what the gate decides, where that goes through Pi's own compaction. */
export class Windows {
  readonly #runtime: Runtime;
  readonly #verdicts = new WeakMap<object, Promise<CompactionVerdict>>();
  /** Our own `ctx.compact()` reports itself as manual, so this tells the two apart. */
  #ownCompaction: { cause?: Cause } | undefined;
  #checkpointWanted: { instructions: string | undefined } | undefined;
  /** Pi's summary aborts a running turn, so this waits for the run to settle. */
  #summaryWanted: { cause: Cause; stoppedByUs: boolean; runWentOn: boolean } | undefined;
  /** Pi reports no usage straight after a compaction. */
  #ratioBeforeCompaction = 1;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Adds the user's own words and the checkpoint to a summary that Pi has just written. */
  carryAfterSummary(ctx: ExtensionContext): void {
    const runtime = this.#runtime;
    if (!runtime.notesActive(ctx)) return;
    const carried = planCarried(runtime.ledger(ctx), runtime.facts(ctx).limits, this.#ratioBeforeCompaction);
    if (carried) runtime.journal.append(ctx, carried);
  }

  /** Follows a `/compact` that we cancelled for want of a checkpoint. */
  askForCheckpoint(): void {
    if (!this.#checkpointWanted) return;
    const { event, text } = checkpointRequest(this.#checkpointWanted.instructions);
    this.#checkpointWanted = undefined;
    this.#runtime.journal.startTurn(event, text);
  }

  /** Pi's own test of whether there is anything to compact. */
  hasEnoughHistory(ctx: ExtensionContext): boolean {
    const { branch, view } = this.#runtime.ledger(ctx);
    const { items, cut } = view.transcript;
    const first = items[cut ? 1 : 0]?.position ?? branch.entries.length;
    const { keepRecent } = this.#runtime.facts(ctx).limits;
    const entries = branch.entries.slice(first).filter((entry) => entry.type !== "compaction");
    return findCutPoint(entries, 0, entries.length, keepRecent).firstKeptEntryIndex > 0;
  }

  /** Switches the role, if there is one, and writes the brief for the model that will read it. Throws if it cannot. */
  async plan(ctx: ExtensionContext, cause: Cause, keptFrom?: number): Promise<ReturnType<typeof planRollover>> {
    const runtime = this.#runtime;
    for (const prepare of runtime.beforeRollover) await prepare(ctx);
    const model = cause.role === undefined ? ctx.model : await this.#switchRole(ctx, cause.role);
    return planRollover(
      runtime.ledger(ctx),
      { ...cause, windowId: randomUUID() },
      runtime.facts(ctx, model).limits,
      keptFrom,
    );
  }

  /** Pi is about to compact, and we will not cancel it. */
  compactionIsDue(ctx: ExtensionContext, { limits }: Facts): boolean {
    return (
      limits.compacts && measure(this.#runtime.ledger(ctx)).tokens > limits.threshold && this.hasEnoughHistory(ctx)
    );
  }

  /** Asks for Pi's summary, then a new window id, once the run has settled. */
  summarizeWhenSettled(ctx: ExtensionContext, cause: Cause, stopRun: boolean): void {
    this.#summaryWanted = { cause, stoppedByUs: stopRun, runWentOn: false };
    if (stopRun) ctx.abort();
  }

  /** A queued message can carry a run past the request for a summary; the user's abort, or an error, withdraws it. */
  turnEnded(aborted: boolean): void {
    if (!this.#summaryWanted || this.#summaryWanted.stoppedByUs) return;
    this.#summaryWanted = aborted ? undefined : { ...this.#summaryWanted, runWentOn: true };
  }

  async summarizeAndContinue(ctx: ExtensionContext): Promise<void> {
    if (!this.#summaryWanted) return;
    const { cause, runWentOn } = this.#summaryWanted;
    this.#summaryWanted = undefined;
    const { journal } = this.#runtime;
    try {
      await this.#compact(ctx);
      if (cause.role !== undefined) await this.#switchRole(ctx, cause.role);
      const event = rolloverEvent(journal.read(ctx), { ...cause, windowId: randomUUID() });
      if (runWentOn) journal.append(ctx, event);
      else journal.startTurn(event, AFTER_SUMMARY);
    } catch (error) {
      this.#runtime.tell(ctx, `The new window was not opened, and the old one stays: ${messageOf(error)}`);
    }
  }

  /** A rollover between runs. Rejects, with the old window intact, if it fails. */
  async rollOverWhileIdle(ctx: ExtensionContext): Promise<void> {
    const { journal, settings } = this.#runtime;
    const cause = { by: "auto", reason: "idle" } as const;
    if (settings.normalCompaction) {
      if (await this.#compact(ctx))
        journal.append(ctx, rolloverEvent(journal.read(ctx), { ...cause, windowId: randomUUID() }));
    } else if (!(await this.#compact(ctx, cause))) {
      // Pi will not compact so little. The event cuts by itself until the end of the first turn anchors it.
      const { event, text, firstKeptId } = await this.plan(ctx, cause);
      journal.append(ctx, { ...event, brief: text, keptFrom: firstKeptId ?? undefined });
    }
  }

  /** Another extension may ask before Pi does, so each compaction is decided once. */
  beforeCompact(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<CompactionVerdict> {
    const verdict = this.#verdicts.get(event.preparation) ?? this.#judge(event, ctx);
    this.#verdicts.set(event.preparation, verdict);
    return verdict;
  }

  async #judge(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<CompactionVerdict> {
    const runtime = this.#runtime;
    this.#ratioBeforeCompaction = measure(runtime.ledger(ctx)).ratio;
    const ours = runtime.notesActive(ctx) && !runtime.settings.normalCompaction;
    try {
      const verdict = ours ? await this.#decide(event, ctx) : undefined;
      return verdict && "event" in verdict ? this.#replaceWith(verdict, event) : verdict;
    } catch (error) {
      runtime.tell(ctx, `The new window could not be opened: ${messageOf(error)}`);
      // A full context still needs Pi's summary; one that was only asked for can stay as it is.
      return event.reason === "manual" ? { cancel: true } : undefined;
    } finally {
      filterCompaction(runtime, event, ctx);
    }
  }

  async #decide(
    event: SessionBeforeCompactEvent,
    ctx: ExtensionContext,
  ): Promise<PlannedCut | { cancel: true } | undefined> {
    if (event.reason === "threshold") return this.#atThreshold(event, ctx);
    if (event.reason !== "manual") return undefined;
    if (this.#ownCompaction) return this.#ownCompaction.cause && this.plan(ctx, this.#ownCompaction.cause);
    const instructions = event.customInstructions?.trim() || undefined;
    const gate = gateOf(this.#runtime.ledger(ctx));
    const [action] = gate.next({ type: "manual_compaction", instructions: !!instructions }).actions;
    if (action === "rollOverAndWait") return this.plan(ctx, { by: "user", reason: "compact" });
    this.#checkpointWanted = { instructions };
    return { cancel: true };
  }

  async #atThreshold(
    event: SessionBeforeCompactEvent,
    ctx: ExtensionContext,
  ): Promise<PlannedCut | { cancel: true } | undefined> {
    const runtime = this.#runtime;
    const facts = runtime.facts(ctx);
    // A resumed session can be over the threshold before any turn of ours has ended.
    autoFold(runtime, ctx, facts);
    const ledger = runtime.ledger(ctx);
    const piKeepsFrom = ledger.branch.positionOf(event.preparation.firstKeptEntryId) ?? ledger.branch.entries.length;
    const keptFrom = Math.min(piKeepsFrom, firstUnseen(ledger));
    const fits = measure(ledger).tokens <= facts.limits.threshold;
    const recentNote = hasRecentNote(ledger, keptFrom);
    const [action] = gateOf(ledger).next({ type: "threshold_compaction", fits, recentNote }).actions;
    if (action === "rollOverWithTail") return this.plan(ctx, { by: "auto", reason: "threshold" }, keptFrom);
    return action === "cancelCompaction" ? { cancel: true } : undefined;
  }

  #replaceWith(cut: PlannedCut, { preparation }: SessionBeforeCompactEvent): CompactionVerdict {
    // Pi takes null for "keep nothing" here too, though its type does not say so.
    return { compaction: { ...compactionFor(cut), tokensBefore: preparation.tokensBefore } as CompactionResult };
  }

  /** Resolves to false when Pi finds too little to compact. With a cause, the compaction is our rollover. */
  async #compact(ctx: ExtensionContext, cause?: Cause): Promise<boolean> {
    this.#ownCompaction = { cause };
    try {
      // Asking first spares the user Pi's error message for a case that is no error.
      if (!this.hasEnoughHistory(ctx)) return false;
      await new Promise((onComplete, onError) => ctx.compact({ onComplete, onError }));
      return true;
    } catch (error) {
      if (TOO_SMALL.test(messageOf(error))) return false;
      throw error;
    } finally {
      this.#ownCompaction = undefined;
    }
  }

  async #switchRole(ctx: ExtensionContext, role: string): Promise<ExtensionContext["model"]> {
    const model = await switchRole(this.#runtime, ctx, role);
    if (isRefusal(model)) throw new Error(model.message);
    return model;
  }
}
