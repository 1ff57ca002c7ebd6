// How the context is kept within its limits with no model: folds first, then seals, and trimming as the last resort.
import { SPARE_TOKENS } from "../projections/request/answer-room.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { measure } from "../projections/session/usage.ts";
import { managedTokens } from "../projections/session/view.ts";
import { sum } from "../projections/text.ts";
import { decideAutoFold } from "./auto-fold.ts";
import { append, cutting, type Effects } from "./effects.ts";
import type { BoundaryFacts, Facts, Limits, Policy } from "./facts.ts";
import { canSeal, planSeal } from "./seal.ts";
import { planImageTrim, planTextTrim, shortensUser } from "./trim.ts";

/** OMP takes a compaction as failed unless it ends well under the threshold, so a seal aims at this share of it. */
const HOST_FULL_SHARE = 0.7;
/** What Pi's summary is expected to add to the tail that it keeps. */
const SUMMARY_TOKENS = 1000;
/** Neither a large system prompt nor a refusal squeezes the conversation below this: the task would not survive it. */
const LEAST_CONVERSATION = { tokens: 4000, shareOfRoom: 0.5 };

/** Nothing leaves unasked unless the model can read it again. */
export function managesRoom({ can, historyAvailable }: BoundaryFacts, policy: Policy): boolean {
  return policy.autoFold && can.fold && historyAvailable;
}

/** Gives whether it folded. `sealing` says that a seal is about to break the cache in any case. */
export function fold(ledger: Ledger, facts: BoundaryFacts, policy: Policy, sealing = false): Effects<boolean> {
  return append(managesRoom(facts, policy) ? decideAutoFold(ledger, facts, sealing) : undefined);
}

/** Pi could not summarise what it holds if this package were removed. */
export function needsSeal(ledger: Ledger, { limits, arrivingTokens = 0 }: Facts): boolean {
  const { transcript, fates } = ledger.view;
  return fates.size > 0 && (transcript.unmanagedTokens + arrivingTokens) * measure(ledger).ratio > limits.capacity;
}

/** Keeps what Pi holds within the model's capacity. Gives whether it sealed. */
export function* sealHeld(ledger: Ledger, facts: BoundaryFacts, policy: Policy): Effects<boolean> {
  if (!policy.autoFold || facts.can.cut !== "natively" || !needsSeal(ledger, facts)) return false;
  if (!canSeal(ledger, facts)) return false;
  // The seal breaks the cache, so whatever else can fold goes with it.
  yield* fold(ledger, facts, policy, true);
  const seal = planSeal(ledger, facts);
  if (seal) yield cutting(seal, facts.can);
  return seal !== undefined;
}

function within(facts: BoundaryFacts, capacity: number): BoundaryFacts {
  return { ...facts, limits: { ...facts.limits, capacity, budget: Math.min(capacity, facts.limits.budget) } };
}

/** Where folds have kept the requests small, a seal spares the host its summary. */
export function* sealInsteadOfSummary(ledger: Ledger, facts: BoundaryFacts, policy: Policy): Effects {
  const { branch } = ledger;
  // A seal repeats what came since the last summary, and would bring back what the user has cleared.
  const cleared = branch.clearedAt > (branch.cuts.findLast((cut) => cut.kind !== "seal")?.position ?? 0);
  if (!managesRoom(facts, policy) || cleared) return;
  yield* fold(ledger, facts, policy, true);
  const capacity = facts.limits.threshold * HOST_FULL_SHARE;
  if (!ledger.view.standIns.some(({ kind }) => kind === "folded") || measure(ledger).tokens > capacity) return;
  const seal = planSeal(ledger, within(facts, capacity));
  if (seal) yield cutting(seal, facts.can);
}

/** Pi compacts only when it holds something before the tail that it keeps. */
export function piWouldCompact({ view: { transcript } }: Ledger, { compacts, keepRecent }: Limits): boolean {
  const [, ...afterOldest] = transcript.units.slice(transcript.cut ? 1 : 0);
  return compacts && sum(afterOldest, (unit) => unit.tokens) >= keepRecent;
}

/** Both what Pi's summariser would read and what it would leave are within the ceiling. */
export function summaryWouldHelp(ledger: Ledger, { keepRecent, ceiling }: Limits): boolean {
  const { tokens, ratio } = measure(ledger);
  const left = (ledger.view.transcript.systemTokens + keepRecent) * ratio;
  return tokens - left <= ceiling && left + SUMMARY_TOKENS <= ceiling;
}

/** Brings the next request within the model's limits and, after a refusal, down to `afterRefusal` tokens. */
export function* makeRoom(ledger: Ledger, facts: BoundaryFacts, policy: Policy, afterRefusal?: number): Effects {
  if (!managesRoom(facts, policy) || facts.can.cut === "never") return;
  yield* append(planImageTrim(ledger, facts));
  const { tokens, ratio } = measure(ledger);
  const fixed = ledger.view.transcript.systemTokens * ratio;
  const ceiling = Math.min(facts.limits.ceiling, afterRefusal ?? Infinity);
  const least = Math.min(LEAST_CONVERSATION.tokens, (facts.limits.capacity - fixed) * LEAST_CONVERSATION.shareOfRoom);
  const most = Math.max(ceiling, fixed + least);
  if (tokens <= most) return;

  // After a cut the provider's last count no longer applies, so the token ratio from before it serves throughout.
  const excess = (): number => managedTokens(ledger.view) - most / ratio;
  const tight = within({ ...facts, limits: { ...facts.limits, ceiling: most } }, most - fixed);
  yield* fold(ledger, tight, policy, true);
  const seal = excess() > 0 ? planSeal(ledger, tight, "anywhere") : undefined;
  if (seal) yield cutting(seal, facts.can);
  if (excess() <= 0) return;
  const spare = afterRefusal ? 0 : (facts.limits.ceiling + SPARE_TOKENS - most) / ratio;
  const trim = planTextTrim(ledger, excess(), spare);
  // Trimming has no undo, and a router may give a prompt that this model would refuse to a larger one.
  const awaitsRouter = facts.routed && !afterRefusal && managedTokens(ledger.view) * ratio > facts.limits.capacity;
  if (!(awaitsRouter && trim && shortensUser(ledger, trim))) yield* append(trim);
}
