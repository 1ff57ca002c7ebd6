// The ways in which a window ends, as the gate decides them.
import { NEW_CONTEXT, NOTES } from "../events/names.ts";
import type { ToolResultMessage } from "../events/pi-types.ts";
import type { EventOf } from "../events/schema.ts";
import type { RolloverCause } from "../machines/compaction.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { gateOf } from "../projections/session/machines.ts";
import { textOf } from "../projections/session/messages.ts";
import { callResults } from "../projections/session/transcript.ts";
import { lastReply, measure } from "../projections/session/usage.ts";
import { messageOf } from "../projections/text.ts";
import { hasRecentNote, planRollover, recentTail, rolloverEvent } from "./cuts.ts";
import { cutting, type Effects, record, type Trigger } from "./effects.ts";
import { type BoundaryFacts, isRefusal, type Policy } from "./facts.ts";
import { decideNoteWrite } from "./note-write.ts";
import { checkpointRequest, roleList } from "./notices.ts";

const AFTER_SUMMARY =
  "[Context manager] Your checkpoint is saved and the new window has begun: do not repeat a request for either. Carry on.";
/** Where a checkpoint goes that the agent wrote as a reply. */
const PROSE_NOTE = "checkpoint-reply.md";
/** A shorter reply acknowledges the request, and Pi's summary would say more. */
const MIN_PROSE_CHARS = 200;

function notOpened(error: unknown): string {
  return `The new window was not opened, and the old one stays: ${messageOf(error)}`;
}

/** The brief is written for the model that will read it, so the role is taken on first. */
function* openWindow(ledger: Ledger, facts: BoundaryFacts, cause: RolloverCause, keptFrom?: number): Effects {
  const { limits } = (yield { type: "prepare_window", role: cause.role }) ?? facts;
  const cut = planRollover(ledger, { ...cause, windowId: facts.newWindowId }, limits, keptFrom);
  yield cutting(cut, facts.can, cause.reason === "requested");
}

/** Gives why the old window stays, if it does. The user has been told. */
export function* rollOver(...args: Parameters<typeof openWindow>): Effects<string | undefined> {
  try {
    yield* openWindow(...args);
    return undefined;
  } catch (error) {
    yield { type: "tell_user", text: notOpened(error) };
    return notOpened(error);
  }
}

function lastResults(ledger: Ledger): ToolResultMessage[] {
  const unit = lastReply(ledger)?.unit;
  return unit ? callResults(unit).flatMap(({ result }) => result?.message ?? []) : [];
}

function requestedBy(results: readonly ToolResultMessage[]): RolloverCause {
  const details = results.flatMap((result) => (result.toolName === NEW_CONTEXT ? [result.details] : []));
  const role = (details as ({ started?: boolean; role?: string } | undefined)[]).find((each) => each?.started)?.role;
  return { by: "agent", reason: "requested", role };
}

/** At the end of a turn. Gives whether the gate had anything to do. */
export function* endWindowIfDue(
  ledger: Ledger,
  facts: BoundaryFacts,
  policy: Policy,
  aborted: boolean,
): Effects<boolean> {
  const { limits } = facts;
  if (!policy.notes || facts.can.cut !== "natively") return false;
  const summarize = policy.normalCompaction;
  const overBudget = limits.budget < limits.capacity && !summarize && measure(ledger).tokens >= limits.budget;
  const overBudgetWithNote = overBudget && hasRecentNote(ledger, recentTail(ledger, limits));
  const [action] = gateOf(ledger).next({ type: "turn_ended", aborted, summarize, overBudgetWithNote }).actions;
  if (action === undefined) return false;

  const results = lastResults(ledger);
  if (action === "summarizeThenContinue") {
    // Our own tools end the run through their results. Any other sibling would carry it on.
    const stopRun = results.some((result) => result.isError || ![NOTES, NEW_CONTEXT].includes(result.toolName));
    yield { type: "summarize_when_settled", cause: requestedBy(results), stopRun };
    return true;
  }
  const failure = yield* action === "rollOverWithTail"
    ? rollOver(ledger, facts, { by: "auto", reason: "budget" }, recentTail(ledger, limits))
    : rollOver(ledger, facts, requestedBy(results));
  if (failure)
    yield { type: "say", event: { type: "rollover_failed", by: "auto" }, text: `[Context manager] ${failure}` };
  else if (results.length > 0 && policy.roles.length > 0) yield { type: "say", ...roleList(policy.roles) };
  return true;
}

/** An order to checkpoint that no `/compact` waits for any longer would be obeyed in the middle of other work. */
export function staleCheckpointOrder({ branch, window }: Ledger): EventOf<"checkpoint_withdrawn"> | undefined {
  const settledAt = Math.max(window.position, branch.lastEvent("checkpoint_withdrawn")?.position ?? -1);
  return branch.lastEvent("checkpoint_requested", settledAt) && { type: "checkpoint_withdrawn", by: "auto" };
}

/** Runs the agent for a checkpoint, and gives whether there now is one. Undefined when the user has stopped it. */
function* obtainCheckpoint(ledger: Ledger, instructions: string | undefined): Effects<boolean | undefined> {
  const askedAt = ledger.branch.entries.length;
  yield { type: "ask_for_checkpoint", ...checkpointRequest(instructions) };
  const reply = lastReply(ledger);
  const isProse = reply && reply.position > askedAt && reply.message.stopReason === "stop";
  const text = isProse ? textOf(reply.message) : "";
  const write = decideNoteWrite(ledger.state.notes, { path: PROSE_NOTE, mode: "write", text });
  const wroteProse = text.trim().length >= MIN_PROSE_CHARS && !isRefusal(write);
  const [action] = gateOf(ledger).next({ type: "checkpoint_run_ended", wroteProse }).actions;
  if (action === "saveProse" && !isRefusal(write)) yield* record(write);
  return action === "cancelCompaction" ? undefined : action !== "leaveToPi";
}

/** `/compact` ends in a new window if there is a checkpoint to open it with, and otherwise in Pi's summary. */
export function* compactOnCommand(ledger: Ledger, facts: BoundaryFacts, instructions: string | undefined): Effects {
  const [action] = gateOf(ledger).next({ type: "manual_compaction", instructions: !!instructions }).actions;
  const ready = action === "rollOverAndWait" || (yield* obtainCheckpoint(ledger, instructions));
  const failure = ready ? yield* rollOver(ledger, facts, { by: "user", reason: "compact" }) : undefined;
  if (!ready || failure) yield* record(staleCheckpointOrder(ledger));
  if (ready === undefined || failure) yield { type: "cancel_compaction" };
}

/** A failure is the caller's to report, since a prompt may be waiting for it. */
export function* rollOverBetweenRuns(
  ledger: Ledger,
  facts: BoundaryFacts,
  { cause, summarized, resume }: Extract<Trigger, { type: "rollover" }>,
): Effects {
  if (!summarized) return yield* openWindow(ledger, facts, cause);
  if (cause.role !== undefined) yield { type: "prepare_window", role: cause.role };
  const event = rolloverEvent(ledger, { ...cause, windowId: facts.newWindowId });
  yield resume ? { type: "start_run", event, text: AFTER_SUMMARY } : { type: "record", event };
}
