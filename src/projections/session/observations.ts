// Reads the entries of a branch as observations for the gate, the notices and the reminders.
import { EXEC, LEDGER_TYPE, NEW_CONTEXT, NOTES, OUR_TOOLS } from "../../events/names.ts";
import type { AssistantMessage, ToolResultMessage } from "../../events/pi-types.ts";
import type { EventOf, LedgerEvent } from "../../events/schema.ts";
import type { GateFact } from "../../machines/gate.ts";
import type { NoticeObservation } from "../../machines/notices.ts";
import type { ReminderObservation } from "../../machines/reminders.ts";
import { isBlank } from "../text.ts";
import { type Branch, savedMessage } from "./branch.ts";
import { callsOf, type Invocation, nestedCallsOf } from "./messages.ts";

const WRITE_ACTION = /\b(write|append)/;

/** Marks, in its result's details, a script that called only our tools. Pi has no record of such a script's calls. */
export const NO_WORK = `${LEDGER_TYPE}:no-work`;

export function isNoteWrite(call: Invocation): boolean {
  if (call.name !== NOTES) return false;
  const action = typeof call.arguments === "string" ? call.arguments : call.arguments?.action;
  // Pi keeps no arguments for a very large nested call, and only a write is that large.
  return call.arguments === undefined || WRITE_ACTION.test(String(action));
}

/** A write that can serve as a checkpoint. */
export function isOwnWrite(event: LedgerEvent): boolean {
  return event.type === "note_written" && !event.foreign && !isBlank(event.text);
}

/** The calls of the reply that the entry at `position` belongs to. */
export function callsBefore(branch: Branch, position: number): ReturnType<typeof callsOf> {
  const reply = branch.messageAt(branch.lastOfRole("assistant", position));
  return reply ? callsOf(reply) : [];
}

function replyFacts(reply: AssistantMessage): GateFact["type"][] {
  if (reply.stopReason === "aborted") return ["reply_started", "aborted"];
  if (reply.stopReason === "error") return ["reply_started"];
  const [first] = callsOf(reply);
  if (!first) return reply.stopReason === "stop" ? ["reply_started", "finished"] : ["reply_started"];
  // A reply that opens with new_context relies on the batch before it.
  return first.name === NEW_CONTEXT ? ["reply_started"] : ["reply_started", "batch_started"];
}

function isWork(result: ToolResultMessage): boolean {
  const nested = nestedCallsOf(result);
  if (nested.some((call) => !OUR_TOOLS.includes(call.name))) return true;
  // PCC's cells also make calls that Pi does not see.
  if (nested.length > 0 && result.toolName !== EXEC) return false;
  return !OUR_TOOLS.includes(result.toolName) && !(result.details as Record<string, unknown> | undefined)?.[NO_WORK];
}

function resultFacts(result: ToolResultMessage, branch: Branch, position: number): GateFact["type"][] {
  if (result.toolName === NEW_CONTEXT) {
    if (!result.isError && (result.details as { started?: unknown } | undefined)?.started === true) return ["accepted"];
    const [first, ...siblings] = callsBefore(branch, position);
    return first?.id === result.toolCallId && siblings.length > 0 ? ["batch_started"] : [];
  }
  if (result.toolName === NOTES) {
    const call = result.isError && callsBefore(branch, position).find((each) => each.id === result.toolCallId);
    return call && isNoteWrite(call) ? ["write_failed"] : [];
  }
  const failed = nestedCallsOf(result).some((call) => isNoteWrite(call) && (result.isError || call.status !== "ok"));
  const facts: GateFact["type"][] = isWork(result) ? ["worked"] : [];
  return failed ? [...facts, "write_failed"] : facts;
}

function writeFacts(event: EventOf<"note_written">, branch: Branch, position: number): GateFact["type"][] {
  if (isOwnWrite(event)) return ["wrote"];
  if (event.foreign || event.mode === "append") return [];
  const saved = branch.events.findLast((each) => each.position < position && isOwnWrite(each.event))?.event;
  return saved?.type === "note_written" && saved.path === event.path ? ["emptied"] : [];
}

function settledFact({ saved, pending }: EventOf<"writes_settled">): GateFact["type"] {
  if (pending) return "write_pending";
  return saved ? "wrote" : "write_failed";
}

function gateFactTypes(branch: Branch, position: number): GateFact["type"][] {
  const entry = branch.entries[position];
  const message = entry?.type === "message" ? savedMessage(entry) : undefined;
  if (message?.role === "user") return ["prompted"];
  if (message?.role === "assistant") return replyFacts(message);
  if (message?.role === "toolResult") return resultFacts(message, branch, position);
  return branch.eventsAt(position).flatMap(({ event }) => {
    if (event.type === "note_written") return writeFacts(event, branch, position);
    if (event.type === "writes_settled") return [settledFact(event)];
    const { type } = event;
    return type === "rolled_over" || type === "checkpoint_requested" || type === "checkpoint_withdrawn" ? [type] : [];
  });
}

export function observeGate(branch: Branch, position: number): GateFact[] {
  return gateFactTypes(branch, position).map((type) => ({ type }));
}

/** Whether the entry is a compaction by Pi or by another extension. */
function isSummary(branch: Branch, position: number): boolean {
  return branch.entries[position]?.type === "compaction" && branch.eventsAt(position).length === 0;
}

export function observeNotices(branch: Branch, position: number): NoticeObservation[] {
  if (isSummary(branch, position)) return [{ type: "reduced" }];
  return branch.eventsAt(position).flatMap(({ event }): NoticeObservation[] => {
    switch (event.type) {
      case "noticed":
        return [{ type: "noticed", level: event.level }];
      case "rearmed":
        return [{ type: "rearmed" }];
      case "folded":
      case "sealed":
        return [{ type: event.by === "auto" ? "auto_folded" : "reduced" }];
      case "hidden":
      case "removed":
      case "summarized":
      case "rolled_over":
        return [{ type: "reduced" }];
      default:
        return [];
    }
  });
}

export function observeReminders(branch: Branch, position: number): ReminderObservation[] {
  if (isSummary(branch, position)) return [{ type: "compacted" }];
  return branch.eventsAt(position).flatMap(({ event }): ReminderObservation[] => {
    if (event.type === "reminded") return [{ type: "reminded", kind: event.kind }];
    return event.type === "rolled_over" ? [{ type: "rolled_over" }] : [];
  });
}
