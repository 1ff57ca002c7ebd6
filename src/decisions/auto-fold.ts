import type { EventOf } from "../events/schema.ts";
import { checkpointOf } from "../projections/recall/notes.ts";
import { loadsSkill } from "../projections/record/file-uses.ts";
import { gainOf } from "../projections/record/fold-log.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isExchange, type Unit } from "../projections/session/transcript.ts";
import { growthOf, lastReply, measure, type Usage } from "../projections/session/usage.ts";
import { sum } from "../projections/text.ts";
import { cacheIsLost } from "./cache.ts";
import type { Facts } from "./facts.ts";
import { pressureLine } from "./limits.ts";
import { canFold, foldEvent, newestExchange, withSize } from "./manage.ts";
import { fetchedAgain, workingSet } from "./working-set.ts";

/** Below this there is too little to save to be worth any risk. */
const SMALL_CONTEXT_TOKENS = 40_000;
/** The model is still reasoning about these. */
const RECENT_EXCHANGES = 5;
/** Something restored or fetched again counts as wanted for this many exchanges. */
const LATELY_EXCHANGES = 30;
const WORKING_SET_TOKENS = 30_000;
/** A run may end at any time, so a fold must repay its cost within this many requests. */
const HORIZON_REQUESTS = 20;
/** Folds stay rare even when they cost nothing: none takes less than this share of a small context, or of a full one. */
const MIN_SHARE = 0.2;

/** Exchanges that could fold, from the first to be let go to the last. */
interface Tiers {
  stale: Unit[];
  /** The working set and the recent exchanges, oldest first. */
  inUse: Unit[];
  /** Restored or fetched again. */
  wanted: Unit[];
}

function recentExchanges(exchanges: readonly Unit[], maxTokens: number): Unit[] {
  let left = maxTokens;
  return exchanges
    .slice(-RECENT_EXCHANGES)
    .reverse()
    .filter((unit) => {
      const inReach = left > 0;
      left -= unit.tokens;
      return inReach;
    });
}

/** Gives the test for an exchange that may fold unasked. Pins, skills and the checkpoint never do. */
export function foldsUnasked(ledger: Ledger): (unit: Unit) => boolean {
  const { view } = ledger;
  const checkpointAt = checkpointOf(ledger)?.replyAt;
  return (unit) => canFold(view, unit) && !loadsSkill(unit) && unit.items[0].position !== checkpointAt;
}

function sortIntoTiers(ledger: Ledger, exchanges: readonly Unit[], budgetTokens: number): Tiers {
  const { view } = ledger;
  const newest = newestExchange(view);
  const mayFold = foldsUnasked(ledger);
  const kept = exchanges.filter((unit) => !view.fates.has(unit));
  const lately = exchanges.slice(-LATELY_EXCHANGES);
  const latelyFrom = exchanges.length > LATELY_EXCHANGES ? (lately[0]?.items[0].position ?? 0) : 0;
  const { restoredAt } = view.rules;
  const wanted = new Set([
    ...(restoredAt.size > 0 ? kept.filter((unit) => (restoredAt.get(unit.items[0].id) ?? -1) >= latelyFrom) : []),
    ...fetchedAgain(view, lately),
  ]);
  const inUse = new Set([
    ...recentExchanges(exchanges, budgetTokens / 4),
    ...workingSet(view.transcript, exchanges, kept, Math.min(WORKING_SET_TOKENS, budgetTokens / 4)),
  ]);
  const tiers: Tiers = { stale: [], inUse: [], wanted: [] };
  for (const unit of kept) {
    if (unit === newest || !mayFold(unit)) continue;
    if (wanted.has(unit)) tiers.wanted.push(unit);
    else tiers[inUse.has(unit) ? "inUse" : "stale"].push(unit);
  }
  return tiers;
}

/** Lets go of more only while the context would stay near its limit, and then enough for a long respite. */
function underPressure(tiers: Tiers, usage: Usage, line: number, threshold: number): Unit[] {
  const chosen = [...tiers.stale];
  let tokens = usage.tokens - sum(chosen, gainOf) * usage.ratio;
  const release = (units: readonly Unit[], whenOver: number): void => {
    if (tokens <= whenOver) return;
    for (const unit of units) {
      if (tokens <= line * 0.6) return;
      chosen.push(unit);
      tokens -= gainOf(unit) * usage.ratio;
    }
  };
  release(tiers.inUse, line * (1 - MIN_SHARE));
  release(tiers.wanted, threshold);
  return chosen;
}

function reasonToFold(
  ledger: Ledger,
  facts: Facts,
  usage: Usage,
  gain: number,
  exchanges: readonly Unit[],
): "saving" | "cold-cache" | undefined {
  const { cached, uncached } = facts.prices;
  // A new window often follows a checkpoint, and would throw the rewritten cache away after one request.
  if (lastReply(ledger)?.position === (checkpointOf(ledger)?.replyAt ?? -1)) return undefined;
  if (cacheIsLost(ledger, facts)) return "cold-cache";
  // A deep edit re-bills all that stays, bar the system prompt and the newest results, which are not cached yet.
  const { systemTokens, units } = ledger.view.transcript;
  const uncachedTokens = (units.at(-1)?.tokens ?? 0) + (facts.arrivingTokens ?? 0);
  const rewrite = (usage.tokens - gain - (systemTokens + uncachedTokens) * usage.ratio) * (uncached - cached);
  // A run is expected to last half as long again. And a fold earns only until the next, which is about as far off as
  // the last: that keeps folds apart when the context grows fast.
  const lastFoldAt = ledger.branch.lastEvent("folded", exchanges[0]?.items[0].position)?.position ?? -1;
  const requestsSince = exchanges.length - 1 - exchanges.findLastIndex((unit) => unit.items[0].position < lastFoldAt);
  const requestsToCome = Math.min(exchanges.length / 2, requestsSince, HORIZON_REQUESTS);
  return gain * cached * requestsToCome > rewrite ? "saving" : undefined;
}

/** Folding straight after a reset would undo it before the model had read a word. */
function justReset({ view }: Ledger, exchanges: readonly Unit[]): boolean {
  return (view.rules.resetAt ?? -1) > (exchanges.at(-2 * RECENT_EXCHANGES)?.items[0].position ?? -1);
}

function leastGain(usage: Usage, pressed: boolean, sealing: boolean): number {
  if (sealing) return 0;
  return MIN_SHARE * (pressed ? usage.tokens : Math.min(usage.tokens, SMALL_CONTEXT_TOKENS));
}

/** Decides at a turn boundary. `sealing` says that a seal is about to break the cache in any case. */
export function decideAutoFold(ledger: Ledger, facts: Facts, sealing = false): EventOf<"folded"> | undefined {
  const { limits, prices } = facts;
  const measured = measure(ledger);
  const usage = { ...measured, tokens: measured.tokens + (facts.arrivingTokens ?? 0) * measured.ratio };
  const line = pressureLine(limits);
  const pressed = usage.tokens >= line;
  const forced = pressed || sealing;
  const couldPay = usage.tokens >= Math.min(SMALL_CONTEXT_TOKENS, limits.budget / 5) && prices.uncached > 0;
  if (!facts.historyAvailable || !(forced || couldPay)) return undefined;

  const exchanges = ledger.view.transcript.units.filter(isExchange);
  if (justReset(ledger, exchanges) && usage.tokens < Math.min(limits.threshold, limits.budget)) return undefined;

  const tiers = sortIntoTiers(ledger, exchanges, limits.budget / usage.ratio);
  const chosen = pressed ? underPressure(tiers, usage, line, limits.threshold) : tiers.stale;
  const gain = sum(chosen, gainOf) * usage.ratio;
  if (gain <= leastGain(usage, pressed, sealing)) return undefined;
  const reason = forced ? "pressure" : reasonToFold(ledger, facts, usage, gain, exchanges);
  const event = reason && withSize(ledger, foldEvent(ledger, "auto", reason, chosen));
  return event && growthOf(event) < 0 ? event : undefined;
}
