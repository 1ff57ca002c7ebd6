import { decode } from "../events/codec.ts";
import { needsFinishedTurn, RULE_WORDS } from "../events/names.ts";
import type { AgentMessage, SessionEntry } from "../events/pi-types.ts";
import type { EventOf, LedgerEvent } from "../events/schema.ts";
import { type Branch, savedMessage } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { blocksOf, callsOf, isFailedReply, isPrivate } from "../projections/session/messages.ts";
import { count } from "../projections/text.ts";
import { isRuleEvent } from "../reducers/rules.ts";
import type { MachineStates } from "./timeline.ts";

export interface Violation {
  /** docs/command-line.md lists the codes. */
  code: string;
  problem: string;
}

function named(ids: readonly string[]): string {
  return ids.length > 3 ? `${ids.slice(0, 3).join(", ")} and ${count(ids.length - 3, "other")}` : ids.join(", ");
}

function ruleViolations(branch: Branch, event: Extract<LedgerEvent, { ids: string[] }>): Violation[] {
  const missing = event.ids.filter((id) => branch.positionOf(id) === undefined);
  if (missing.length > 0) {
    return [{ code: "unknown-target", problem: `${event.type} names ${named(missing)}, not earlier on its branch` }];
  }
  const positionOf = (id: string): number => branch.positionOf(id) as number;
  if (event.type === "folded") {
    const isExchange = (message: AgentMessage | undefined): boolean => !!message && callsOf(message).length > 0;
    const others = event.ids.filter((id) => !isExchange(savedMessage(branch.entries[positionOf(id)])));
    const problem = `${event.id} names ${named(others)}, but only tool exchanges fold`;
    return others.length > 0 ? [{ code: "folded-non-exchange", problem }] : [];
  }
  if (!isRuleEvent(event) || !needsFinishedTurn(RULE_WORDS[event.type])) return [];
  const request = branch.lastOfRole("user");
  const active = event.ids.filter((id) => positionOf(id) >= request && savedMessage(branch.entries[positionOf(id)]));
  const problem = `${event.type} takes ${named(active)} out of the active turn`;
  return active.length > 0 ? [{ code: "active-turn", problem }] : [];
}

function rolloverViolations(
  { windows }: Ledger,
  entry: SessionEntry,
  event: EventOf<"rolled_over">,
  before: MachineStates,
): Violation[] {
  const violations: Violation[] = [];
  const left = windows.at(-2)?.id;
  if (event.previousWindowId !== left || event.windowId === left) {
    const problem = `the rollover goes from window ${event.previousWindowId} to ${event.windowId}, but ${left} was open`;
    violations.push({ code: "window-chain", problem });
  }
  // A rollover outside a compaction entry follows Pi's summary, by which time the gate has moved on.
  if (event.reason === "requested" && entry.type === "compaction" && before["gate.rollover"] !== "requested") {
    violations.push({ code: "ungated-rollover", problem: "the window was left with no accepted new_context call" });
  }
  return violations;
}

/** What the leaf entry breaks. Entries of other packages kept their own rules, so only their cuts are judged. */
export function entryViolations(ledger: Ledger, before: MachineStates): Violation[] {
  const { branch } = ledger;
  const entry = branch.entries.at(-1) as SessionEntry;
  const violations: Violation[] = [];
  if (
    entry.type === "compaction" &&
    entry.firstKeptEntryId &&
    branch.positionOf(entry.firstKeptEntryId) === undefined
  ) {
    const problem = `the compaction keeps from ${entry.firstKeptEntryId}, which is not on its branch`;
    violations.push({ code: "unknown-target", problem });
  }
  const decoded = decode(entry);
  if (!decoded) return violations;
  if ("problem" in decoded) {
    return [...violations, { code: "unreadable-event", problem: `the event is skipped, because ${decoded.problem}` }];
  }
  const { event } = decoded;
  if (event.type === "rolled_over") return [...violations, ...rolloverViolations(ledger, entry, event, before)];
  return "ids" in event ? [...violations, ...ruleViolations(branch, event)] : violations;
}

function messageProblem(message: AgentMessage): string | undefined {
  if (isPrivate(message)) return "holds output that the user kept from the model";
  if (isFailedReply(message)) return "holds a failed reply";
  const mayBeEmpty = message.role === "system" || (message.role === "toolResult" && !message.isError);
  const isKnown = "content" in message;
  return isKnown && !mayBeEmpty && blocksOf(message).length === 0
    ? `holds an empty ${message.role} message`
    : undefined;
}

function pairingProblem(messages: readonly AgentMessage[]): string | undefined {
  let open: string[] = [];
  for (const message of messages) {
    if (message.role === "toolResult") {
      if (!open.includes(message.toolCallId)) return "holds a result with no call just before it";
      open.splice(open.indexOf(message.toolCallId), 1);
    } else if (open.length > 0) break;
    else open = callsOf(message).map((call) => call.id);
  }
  return open.length > 0 ? "holds a call with no result just after it" : undefined;
}

/** What a provider would reject. The first `checked` messages were in the request before, and are not read again. */
export function requestViolations(messages: readonly AgentMessage[], checked = 0): Violation[] {
  // Pairing is judged from the start of an exchange.
  let from = Math.max(0, checked - 1);
  while (from > 0 && messages[from]?.role === "toolResult") from--;
  const added = messages.slice(from);
  const isTurn = (message: AgentMessage): boolean => message.role !== "system";
  return [
    messages.find(isTurn)?.role === "assistant" && "does not start with a user turn",
    messages.findLast(isTurn)?.role === "assistant" && "ends with the assistant's turn",
    pairingProblem(added),
    ...added.map(messageProblem),
  ].flatMap((problem) =>
    problem ? [{ code: "invalid-request", problem: `the request for this reply ${problem}` }] : [],
  );
}
