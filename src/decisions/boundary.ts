// Everything that the package does unasked happens between two requests, and is decided here.
import { OUR_TOOLS } from "../events/names.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { gateOf } from "../projections/session/machines.ts";
import { lastReply, measure } from "../projections/session/usage.ts";
import { announcementsAfterTurn, announcementsAtPrompt } from "./announcements.ts";
import { firstUnseen, hasRecentNote, planAnchor, planCarried, planLapse } from "./cuts.ts";
import { type Effects, record, type Trigger } from "./effects.ts";
import type { BoundaryFacts, Policy } from "./facts.ts";
import { pressureLine } from "./limits.ts";
import { recover } from "./recovery.ts";
import { compactOnCommand, endWindowIfDue, rollOver, rollOverBetweenRuns, staleCheckpointOrder } from "./rollover.ts";
import { fold, makeRoom, managesRoom, needsSeal, sealHeld, sealInsteadOfSummary, summaryWouldHelp } from "./room.ts";

export function* decideBoundary(ledger: Ledger, facts: BoundaryFacts, policy: Policy, trigger: Trigger): Effects {
  switch (trigger.type) {
    case "prompt":
      yield* record(staleCheckpointOrder(ledger));
      yield* fold(ledger, facts, policy);
      return yield* announcementsAtPrompt(ledger, facts, policy);
    case "request":
      if (facts.can.cut !== "never") yield* record(planLapse(ledger));
      return yield* makeRoom(ledger, facts, policy);
    case "turn_end":
      return yield* afterTurn(ledger, facts, policy, trigger.aborted);
    case "error":
      return yield* recover(ledger, facts, policy, trigger);
    case "threshold":
      return yield* atThreshold(ledger, facts, policy, trigger);
    case "host_full":
      return yield* sealInsteadOfSummary(ledger, facts, policy);
    case "compact_command":
      if (policy.notes && !policy.normalCompaction) yield* compactOnCommand(ledger, facts, trigger.instructions);
      return;
    case "compacted":
      if (policy.notes) yield* record(planCarried(ledger, facts.limits, trigger.ratio));
      return;
    case "rollover":
      return yield* rollOverBetweenRuns(ledger, facts, trigger);
  }
}

function* afterTurn(ledger: Ledger, facts: BoundaryFacts, policy: Policy, aborted: boolean): Effects {
  if ((yield* endWindowIfDue(ledger, facts, policy, aborted)) || aborted) return;
  const anchor = facts.can.cut === "natively" ? planAnchor(ledger, policy) : undefined;
  if (anchor) return void (yield { type: "cut", cut: anchor });
  yield* fold(ledger, facts, policy);
  if (yield* sealHeld(ledger, facts, policy)) return;
  yield* announcementsAfterTurn(ledger, facts, policy);
}

/** Pi's figure can be stale, and a resumed session can be over it before any turn of ours has ended. */
function* atThreshold(
  ledger: Ledger,
  facts: BoundaryFacts,
  policy: Policy,
  { firstKeptId, byKnownModel }: Extract<Trigger, { type: "threshold" }>,
): Effects {
  if (!policy.notes) return;
  const { limits } = facts;
  const ours = !policy.normalCompaction;
  if (ours) yield* fold(ledger, facts, policy);
  const piKeepsFrom = ledger.branch.positionOf(firstKeptId) ?? ledger.branch.entries.length;
  const keptFrom = Math.min(piKeepsFrom, firstUnseen(ledger));
  const [action] = gateOf(ledger).next({
    type: "threshold_compaction",
    fits: ours && byKnownModel && measure(ledger).tokens <= limits.threshold,
    recentNote: ours && hasRecentNote(ledger, keptFrom),
    // The request makes room by itself then, once other extensions have shown what they keep out of it.
    summaryWouldOverflow: managesRoom(facts, policy) && !summaryWouldHelp(ledger, limits),
  }).actions;
  if (action === "cancelCompaction") yield { type: "cancel_compaction" };
  if (action === "rollOverWithTail") yield* rollOver(ledger, facts, { by: "auto", reason: "threshold" }, keptFrom);
}

/**
 * Whether the end of this turn may bring a cut or a message, with `facts.arrivingTokens` still to be saved. Pi charges
 * a pass over the whole session for the chance to add either. A wrong no only puts them off for a turn.
 */
export function mayCutOrSay(ledger: Ledger, facts: BoundaryFacts, policy: Policy): boolean {
  const { tokens, ratio } = measure(ledger);
  return (
    lastReply(ledger)?.unit?.calls.some(({ name }) => OUR_TOOLS.includes(name)) ||
    tokens + (facts.arrivingTokens ?? 0) * ratio >= pressureLine(facts.limits) ||
    planAnchor(ledger, policy) !== undefined ||
    (policy.autoFold && needsSeal(ledger, facts)) ||
    !announcementsAfterTurn(ledger, facts, policy).next().done
  );
}
