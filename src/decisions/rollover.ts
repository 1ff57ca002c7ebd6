// The ways in which a window ends, as the gate decides them.
import { NEW_CONTEXT, NOTES } from "../events/names.ts";
import type { ToolResultMessage } from "../events/pi-types.ts";
import type { EventOf } from "../events/schema.ts";
import type { RolloverCause } from "../machines/compaction.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { askGate } from "../projections/session/machines.ts";
import { textOf } from "../projections/session/messages.ts";
import { callResults } from "../projections/session/transcript.ts";
import { lastReply, measure } from "../projections/session/usage.ts";
import { messageOf } from "../projections/text.ts";
import { hasRecentNote, planRollover, recentTail, rolloverEvent } from "./cuts.ts";
import { append, cutting, type Effects, type Trigger } from "./effects.ts";
import { type BoundaryFacts, isRefusal, type Policy } from "./facts.ts";
import { decideNoteWrite } from "./note-write.ts";
import { checkpointRequest, roleList } from "./notices.ts";

export const AFTER_PAUSE: RolloverCause = { by: "auto", reason: "idle" };

const AFTER_SUMMARY =
  "[Context manager] Your checkpoint is saved and the new window has begun: do not repeat a request for either. Carry on.";
/** Where a checkpoint goes that the agent wrote as a reply. */
const PROSE_NOTE = "checkpoint-reply.md";
/** A shorter reply only acknowledges the order to checkpoint, and Pi's summary would say more. */
const MIN_PROSE_CHARS = 200;

/** Tells the user of a failure in these steps, and gives the text that they were told. */
function* reportingFailure(steps: Effects): Effects<string | undefined> {
  try {
    yield* steps;
    return undefined;
  } catch (error) {
    const text = `The new window was not opened, and the old one stays: ${messageOf(error)}`;
    yield { type: "tell_user", text };
    return text;
  }
}

/** Opens a window, or throws. The role is taken on first, so that the brief fits the model that will read it. */
export function* openWindow(ledger: Ledger, facts: BoundaryFacts, cause: RolloverCause, keptFrom?: number): Effects {
  const limits = (yield { type: "prepare_window", role: cause.role })?.limits ?? facts.limits;
  const cut = planRollover(ledger, { ...cause, windowId: facts.newWindowId }, limits, keptFrom);
  yield cutting(cut, facts.can, cause.reason === "requested");
}

/** Opens a window. If the old one has to stay, it tells the user and gives the reason. */
export function rollOver(...args: Parameters<typeof openWindow>): Effects<string | undefined> {
  return reportingFailure(openWindow(...args));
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

/** Rolls over in the middle of a run, and tells the model of a failure, or else of its roles. */
function* rollOverInRun(
  ledger: Ledger,
  facts: BoundaryFacts,
  policy: Policy,
  cause: RolloverCause,
  keptFrom?: number,
): Effects {
  const runGoesOn = lastResults(ledger).length > 0;
  const failure = yield* rollOver(ledger, facts, cause, keptFrom);
  if (failure)
    yield { type: "say", event: { type: "rollover_failed", by: "auto" }, text: `[Context manager] ${failure}` };
  else if (runGoesOn && policy.roles.length > 0) yield { type: "say", ...roleList(policy.roles) };
}

/** After a turn, ends the window if the agent asked for that or the budget is spent. Gives whether either was so. */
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
  switch (askGate(ledger, { type: "turn_ended", aborted, summarize, overBudgetWithNote })) {
    case "carryOn":
      return false;
    case "rollOverAndContinue":
      yield* rollOverInRun(ledger, facts, policy, requestedBy(lastResults(ledger)));
      return true;
    case "rollOverWithTail":
      yield* rollOverInRun(ledger, facts, policy, { by: "auto", reason: "budget" }, recentTail(ledger, limits));
      return true;
    case "summarizeThenContinue": {
      const results = lastResults(ledger);
      // The results of our own tools end the run. After any other result, the run has to be stopped.
      const stopRun = results.some((result) => result.isError || ![NOTES, NEW_CONTEXT].includes(result.toolName));
      yield { type: "summarize_when_settled", cause: requestedBy(results), stopRun };
      return true;
    }
  }
}

/** Withdraws an order to checkpoint that no `/compact` waits for, since the agent would obey it during other work. */
export function staleCheckpointOrder({ branch, window }: Ledger): EventOf<"checkpoint_withdrawn"> | undefined {
  const settledAt = Math.max(window.position, branch.lastEvent("checkpoint_withdrawn")?.position ?? -1);
  return branch.lastEvent("checkpoint_requested", settledAt) && { type: "checkpoint_withdrawn", by: "auto" };
}

/** How the search for a checkpoint ended. */
type Checkpoint = "saved" | "missing" | "stopped";

/** Runs the agent for a checkpoint. A long plain reply counts as one, and is saved as a note. */
function* runForCheckpoint(ledger: Ledger, instructions: string | undefined): Effects<Checkpoint> {
  const askedAt = ledger.branch.entries.length;
  yield { type: "ask_for_checkpoint", ...checkpointRequest(instructions) };
  const reply = lastReply(ledger);
  const isProse = reply && reply.position > askedAt && reply.message.stopReason === "stop";
  const text = isProse ? textOf(reply.message) : "";
  const write = decideNoteWrite(ledger.state.notes, { path: PROSE_NOTE, mode: "write", text });
  const wroteProse = text.trim().length >= MIN_PROSE_CHARS && !isRefusal(write);
  switch (askGate(ledger, { type: "checkpoint_run_ended", wroteProse })) {
    case "saveProse":
      if (!isRefusal(write)) yield* append(write);
      return "saved";
    case "rollOverAndWait":
      return "saved";
    case "leaveToPi":
      return "missing";
    case "cancelCompaction":
      return "stopped";
  }
}

function* obtainCheckpoint(ledger: Ledger, instructions: string | undefined): Effects<Checkpoint> {
  switch (askGate(ledger, { type: "manual_compaction", hasInstructions: !!instructions })) {
    case "rollOverAndWait":
      return "saved";
    case "askForCheckpoint":
      return yield* runForCheckpoint(ledger, instructions);
  }
}

/** `/compact` ends in a new window if there is a checkpoint to open it with, and otherwise in Pi's summary. */
export function* compactOnCommand(ledger: Ledger, facts: BoundaryFacts, instructions: string | undefined): Effects {
  const checkpoint = yield* obtainCheckpoint(ledger, instructions);
  const failure = checkpoint === "saved" && (yield* rollOver(ledger, facts, { by: "user", reason: "compact" }));
  if (checkpoint !== "saved" || failure) yield* append(staleCheckpointOrder(ledger));
  if (checkpoint === "stopped" || failure) yield { type: "cancel_compaction" };
}

/** Opens a window after a pause. A failure is thrown to the host, which has a prompt waiting for the result. */
export function* rollOverWhileIdle(ledger: Ledger, facts: BoundaryFacts, { normalCompaction }: Policy): Effects {
  const compacted = (yield { type: "compact", text: normalCompaction ? "summary" : "brief" })?.compacted;
  if (normalCompaction) {
    // Pi's summary has made the cut, so the event only gives the new window its id.
    if (compacted) yield* append(rolloverEvent(ledger, { ...AFTER_PAUSE, windowId: facts.newWindowId }));
  } else if (!compacted) {
    // The history is too short for Pi to compact, so the event makes the cut by itself.
    yield* openWindow(ledger, facts, AFTER_PAUSE);
  }
}

/** Opens the window that the agent asked for with Pi's summary, where the settings choose that over a brief. */
export function rollOverBySummary(
  ledger: Ledger,
  facts: BoundaryFacts,
  { cause, resume }: Extract<Trigger, { type: "settled" }>,
): Effects<unknown> {
  function* steps(): Effects {
    yield { type: "compact", text: "summary" };
    if (cause.role !== undefined) yield { type: "prepare_window", role: cause.role };
    const event = rolloverEvent(ledger, { ...cause, windowId: facts.newWindowId });
    yield resume ? { type: "start_run", event, text: AFTER_SUMMARY } : { type: "append", event };
  }
  return reportingFailure(steps());
}
