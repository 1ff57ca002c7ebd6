// Everything that the package does unasked happens between two requests, and is decided here.
import { OUR_TOOLS } from "../events/names.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { askGate } from "../projections/session/machines.ts";
import { lastReply, measure } from "../projections/session/usage.ts";
import { announcementsAfterTurn, announcementsAtPrompt } from "./announcements.ts";
import { firstUnseen, hasRecentNote, planAnchor, planCarried, planLapse } from "./cuts.ts";
import { append, type Effects, type Trigger } from "./effects.ts";
import type { BoundaryFacts, Policy } from "./facts.ts";
import { pressureLine } from "./limits.ts";
import { recover } from "./recovery.ts";
import {
  AFTER_PAUSE,
  compactOnCommand,
  endWindowIfDue,
  openWindow,
  rollOver,
  rollOverBySummary,
  rollOverWhileIdle,
  staleCheckpointOrder,
} from "./rollover.ts";
import { fold, makeRoom, managesRoom, needsSeal, sealHeld, sealInsteadOfSummary, summaryWouldHelp } from "./room.ts";

/**
 * Gives what the host is to do at a trigger, in order. The host performs each effect before it asks for the next, so
 * each step reads a ledger that holds the events of the steps before it. Most steps, most of the time, give nothing.
 */
export function* decideBoundary(ledger: Ledger, facts: BoundaryFacts, policy: Policy, trigger: Trigger): Effects {
  switch (trigger.type) {
    case "prompt":
      // Withdraw the order to checkpoint of a `/compact` that has ended.
      yield* append(staleCheckpointOrder(ledger));
      // Replace old tool work with a log, if that pays or the context is nearly full.
      yield* fold(ledger, facts, policy);
      // Tell the model how full the context is, and which roles it has.
      return yield* announcementsAtPrompt(ledger, facts, policy);
    case "request":
      // Stop quoting, in a seal or a brief, what other extensions added to an earlier prompt.
      if (facts.can.cut !== "never") yield* append(planLapse(ledger));
      // Fold, seal and at last trim, until the request leaves the model room to answer.
      return yield* makeRoom(ledger, facts, policy);
    case "turn_end":
      return yield* afterTurn(ledger, facts, policy, trigger.aborted);
    case "error":
      // If the provider refused something that can be mended, mend it and retry.
      return yield* recover(ledger, facts, policy, trigger);
    case "threshold":
      return yield* atThreshold(ledger, facts, policy, trigger);
    case "host_full":
      return yield* sealInsteadOfSummary(ledger, facts, policy);
    case "compact_command":
      // Get a checkpoint from the agent, and open a window with it in place of Pi's summary.
      if (policy.notes && !policy.normalCompaction) yield* compactOnCommand(ledger, facts, trigger.instructions);
      return;
    case "compacted":
      // Repeat the user's own words and the checkpoint after Pi's summary, which may have lost them.
      if (policy.notes) yield* append(planCarried(ledger, facts.limits, trigger.ratio));
      return;
    case "idle":
      return yield* rollOverWhileIdle(ledger, facts, policy);
    case "rollover":
      return yield* openWindow(ledger, facts, AFTER_PAUSE);
    case "settled":
      return void (yield* rollOverBySummary(ledger, facts, trigger));
    default:
      trigger satisfies never;
  }
}

function* afterTurn(ledger: Ledger, facts: BoundaryFacts, policy: Policy, aborted: boolean): Effects {
  if ((yield* endWindowIfDue(ledger, facts, policy, aborted)) || aborted) return;
  // Write an earlier cut that is only an event as a compaction, so that Pi knows of it too.
  const anchor = facts.can.cut === "natively" ? planAnchor(ledger, policy) : undefined;
  if (anchor) return void (yield { type: "cut", cut: anchor });
  yield* fold(ledger, facts, policy);
  // Pi still holds what has folded. Seal once that is more than the model could take without this package.
  if (yield* sealHeld(ledger, facts, policy)) return;
  yield* announcementsAfterTurn(ledger, facts, policy);
}

/**
 * Pi wants to summarise: fold first, and then cancel that, roll over instead, or let it. Pi's count can be from before
 * a fold, and a resumed session can be over the threshold before any turn has ended.
 */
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
  const answer = askGate(ledger, {
    type: "threshold_compaction",
    fits: ours && byKnownModel && measure(ledger).tokens <= limits.threshold,
    recentNote: ours && hasRecentNote(ledger, keptFrom),
    // Such a summary is cancelled. The `request` trigger makes room instead, after other extensions' redactions.
    summaryWouldOverflow: managesRoom(facts, policy) && !summaryWouldHelp(ledger, limits),
  });
  switch (answer) {
    case "cancelCompaction":
      return void (yield { type: "cancel_compaction" });
    case "rollOverWithTail":
      return void (yield* rollOver(ledger, facts, { by: "auto", reason: "threshold" }, keptFrom));
    case "leaveToPi":
      return;
    default:
      answer satisfies never;
  }
}

/**
 * Predicts whether `afterTurn` will give a cut or a message, before the turn's last message (`facts.arrivingTokens`) is
 * saved. The host hooks `turn_end` only then, because that hook is slow in a long session. It cannot see the usage that
 * a final reply is about to report, so a cut that only this usage calls for comes a turn later.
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
