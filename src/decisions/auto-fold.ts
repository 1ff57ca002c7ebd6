import type { EventOf } from "../events/schema.ts";
import { actsOf } from "../projections/record/acts.ts";
import { instructionsAmong } from "../projections/record/requests.ts";
import { checkpointOf } from "../projections/session/checkpoint.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isExchange, type Unit } from "../projections/session/transcript.ts";
import { growthOf, lastReply, measure, type Usage } from "../projections/session/usage.ts";
import { exchangesOf, sentUnits } from "../projections/session/view.ts";
import { CHARS_PER_TOKEN, sum } from "../projections/text.ts";
import { cacheIsLost } from "./cache.ts";
import type { Facts } from "./facts.ts";
import { pressureLine } from "./limits.ts";
import { canFold, foldEvent, newestExchange, withSize } from "./manage.ts";
import {
  fetchesAgain,
  type Rooms,
  shelfOf,
  shownPages,
  tokensOfPage,
  toolWorkTokens,
  workingSet,
} from "./working-set.ts";

/** Below this there is too little to save to be worth any risk. */
const SMALL_CONTEXT_TOKENS = 25_000;
/** The model is still reasoning about these. */
const RECENT_EXCHANGES = 5;
/** Something restored or fetched again counts as wanted for this many exchanges. */
const LATELY_EXCHANGES = 30;
const WORKING_SET_TOKENS = 40_000;
/** A run may end at any time, so a fold must repay its cost within this many requests. */
const HORIZON_REQUESTS = 16;
/** A run is expected to go on for this share of its length so far. */
const RUN_LEFT_SHARE = 0.5;
/** After a reset, nothing folds for this many exchanges unless the context is full. */
const AFTER_RESET_EXCHANGES = 10;
/** Folds stay rare even when they cost nothing: none takes less than this share of a small context. */
const LEAST_GAIN = 0.1;
/** A fold under pressure that frees less than this share would be needed again at once. */
const MIN_SHARE = 0.2;

/** Under pressure, file text stays only as far as leaves the context at this share of the line. */
const RESPITE_SHARE = 0.6;
/** The most of the budget that each of these may take, and the share under which a context is small. */
const BUDGET_SHARE = { recent: 1 / 4, instructions: 1 / 4, text: 1 / 4, lines: 1 / 8, small: 1 / 5 };

/** How many times over a fold must repay its cost, if it also costs the model its train of thought. */
const MID_RUN_CAUTION = 2;

/** A fold that only saves money is weighed after the longest pause, in exchanges, that adds at most this share. */
const WEIGHING = { pauses: [8, 4, 2], growthShare: 0.04 };

type Fold = EventOf<"folded">;

/** Exchanges that could fold, in the order in which they do. */
interface Tiers {
  stale: Unit[];
  recent: Unit[];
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

/** The exchanges with the latest result of each tool and file that the `keep` setting names. */
function keptBySetting({ view }: Ledger): Set<Unit> {
  const units = view.rules.surroundings.keep.length > 0 ? exchangesOf(view) : [];
  const acts = units.flatMap((unit) => actsOf(unit, view.rules)).filter(({ keptAs }) => keptAs !== undefined);
  const latest = new Map(acts.map(({ keptAs, call, unit }) => [`${keptAs} ${call.name}`, unit]));
  return new Set(
    [...latest.values()].filter((unit) =>
      actsOf(unit, view.rules).some(({ images, files }) => images > 0 || files.length === 0),
    ),
  );
}

/** Gives the test for an exchange that may fold unasked. Pins, the checkpoint and what the user keeps never do. */
function mayFold(ledger: Ledger): (unit: Unit) => boolean {
  const checkpointAt = checkpointOf(ledger)?.replyAt;
  const kept = keptBySetting(ledger);
  return (unit) => canFold(ledger.view, unit) && !kept.has(unit) && unit.items[0].position !== checkpointAt;
}

/** Gives the test for an exchange that a seal should spare: it is still to fold, or a log shows its text. */
export function foldsUnasked(ledger: Ledger): (unit: Unit) => boolean {
  const { view, branch } = ledger;
  const isFoldable = mayFold(ledger);
  const shown = shownPages(view);
  const instructions = instructionsAmong(branch, view.rules, shown);
  const inUse = new Set(shown.filter((page) => !instructions.has(page)).map(({ act }) => act.unit));
  return (unit) => isFoldable(unit) || inUse.has(unit);
}

function sortIntoTiers(ledger: Ledger, exchanges: readonly Unit[], budgetTokens: number): Tiers {
  const { view } = ledger;
  const newest = newestExchange(view);
  const isFoldable = mayFold(ledger);
  const kept = sentUnits(view).filter(isExchange);
  const lately = exchanges.slice(-LATELY_EXCHANGES);
  const latelyFrom = exchanges.length > LATELY_EXCHANGES ? (lately[0]?.items[0].position ?? 0) : 0;
  const { restoredAt } = view.rules;
  const wanted = new Set([
    ...(restoredAt.size > 0 ? kept.filter((unit) => (restoredAt.get(unit.items[0].id) ?? -1) >= latelyFrom) : []),
    ...lately.filter((unit) => fetchesAgain(view, unit) && !shelfOf(view).outdated.has(unit)),
  ]);
  const recent = new Set(recentExchanges(exchanges, budgetTokens * BUDGET_SHARE.recent));
  const tiers: Tiers = { stale: [], recent: [], wanted: [] };
  for (const unit of kept) {
    if (unit === newest || !isFoldable(unit)) continue;
    if (wanted.has(unit)) tiers.wanted.push(unit);
    else tiers[recent.has(unit) ? "recent" : "stale"].push(unit);
  }
  return tiers;
}

function foldOf(ledger: Ledger, units: readonly Unit[], rooms: Rooms, budgetTokens: number): Fold {
  const folding = new Set(units);
  const isFolded = (unit: Unit): boolean => folding.has(unit) || ledger.view.fates.get(unit)?.kind === "folded";
  const pages = [...new Set(workingSet(ledger, isFolded, rooms).map(({ act }) => act.id))];
  const shown = { pages, roomChars: Math.round(budgetTokens * BUDGET_SHARE.lines * CHARS_PER_TOKEN) };
  return withSize(ledger, { ...foldEvent(ledger, "auto", "pressure", units), shown });
}

/** Folds the stale exchanges. If the context would still be near its limit, recent ones go too, and then wanted ones. */
function underPressure(ledger: Ledger, facts: Facts, usage: Usage, tiers: Tiers, rooms: Rooms): Fold {
  const { threshold, budget } = facts.limits;
  const line = pressureLine(facts.limits);
  const plan = (units: readonly Unit[], given: Rooms): Fold => foldOf(ledger, units, given, budget / usage.ratio);
  const after = (fold: Fold): number => usage.tokens + growthOf(fold) * usage.ratio;
  const gentle = plan(tiers.stale, rooms);
  if (after(gentle) <= line * (1 - MIN_SHARE)) return gentle;

  const older = [...tiers.stale, ...tiers.recent];
  const bare = { ...rooms, textTokens: 0 };
  const firm = plan(older, bare);
  const spareTokens = (line * RESPITE_SHARE - after(firm)) / usage.ratio;
  if (spareTokens > 0) return plan(older, { ...rooms, textTokens: spareTokens });
  if (after(firm) <= threshold) return firm;
  const last = plan([...older, ...tiers.wanted], bare);
  return after(last) <= threshold ? last : plan([...older, ...tiers.wanted], { instructionTokens: 0, textTokens: 0 });
}

/** Some models lose their earlier reasoning at a fold. That hurts least between two runs, so their folds move there. */
function cautionOf(ledger: Ledger, { losesReasoning }: Facts): number {
  if (!losesReasoning) return 1;
  return lastReply(ledger)?.unit?.calls.length ? MID_RUN_CAUTION : 1 / MID_RUN_CAUTION;
}

function reasonToFold(
  ledger: Ledger,
  facts: Facts,
  usage: Usage,
  gain: number,
  exchanges: readonly Unit[],
): "saving" | "cold-cache" | undefined {
  const { cached, uncached } = facts.prices;
  if (gain <= LEAST_GAIN * Math.min(usage.tokens, SMALL_CONTEXT_TOKENS)) return undefined;
  // A new window often follows a checkpoint, and would throw the rewritten cache away after one request.
  if (lastReply(ledger)?.position === (checkpointOf(ledger)?.replyAt ?? -1)) return undefined;
  if (cacheIsLost(ledger, facts)) return "cold-cache";
  // A deep edit re-bills all that stays, bar the system prompt and the newest results, which are not cached yet.
  const { systemTokens, units } = ledger.view.transcript;
  const uncachedTokens = (units.at(-1)?.tokens ?? 0) + (facts.arrivingTokens ?? 0);
  const rewrite = (usage.tokens - gain - (systemTokens + uncachedTokens) * usage.ratio) * (uncached - cached);
  // A fold saves only until the run ends or the next fold comes, and that one is about as far off as the last.
  const lastFoldAt = ledger.branch.lastEvent("folded", exchanges[0]?.items[0].position)?.position ?? -1;
  const requestsSince = exchanges.length - 1 - exchanges.findLastIndex((unit) => unit.items[0].position < lastFoldAt);
  const requestsToCome = Math.min(exchanges.length * RUN_LEFT_SHARE, requestsSince, HORIZON_REQUESTS);
  return gain * cached * requestsToCome > rewrite * cautionOf(ledger, facts) ? "saving" : undefined;
}

/** Folding straight after a reset would undo it before the model had read a word. */
function justReset({ view }: Ledger, exchanges: readonly Unit[]): boolean {
  return (view.rules.resetAt ?? -1) > (exchanges.at(-AFTER_RESET_EXCHANGES)?.items[0].position ?? -1);
}

/** Weighing a fold takes a pass over the context, and gives nearly the same answer until the context has grown. */
function canWait(ledger: Ledger, facts: Facts, { tokens, ratio }: Usage): boolean {
  const exchanges = exchangesOf(ledger.view);
  const growth = sum(exchanges.slice(-HORIZON_REQUESTS), (unit) => unit.tokens) / HORIZON_REQUESTS;
  const pause = WEIGHING.pauses.find((each) => each * growth * ratio <= tokens * WEIGHING.growthShare) ?? 1;
  // In a chat the count stands still. And a moment that suits this model must not be missed.
  const isAtWork = ledger.view.transcript.units.slice(-2).some(isExchange);
  return exchanges.length % pause > 0 && isAtWork && cautionOf(ledger, facts) >= 1;
}

/** The tokens that a fold would free, if its lines in the logs cost nothing. */
function estimatedGain(ledger: Ledger, units: readonly Unit[], rooms: Rooms): number {
  const { view } = ledger;
  const folding = new Set(units);
  const shown = shownPages(view);
  const next = workingSet(ledger, (unit) => folding.has(unit) || view.fates.has(unit), rooms);
  return sum(units, (unit) => unit.tokens) + sum(shown, tokensOfPage) - sum(next, tokensOfPage);
}

/** Decides at a turn boundary. `sealing` says that a seal is about to break the cache in any case. */
export function decideAutoFold(ledger: Ledger, facts: Facts, sealing = false): Fold | undefined {
  const { limits, prices } = facts;
  const measured = measure(ledger);
  const usage = { ...measured, tokens: measured.tokens + (facts.arrivingTokens ?? 0) * measured.ratio };
  const pressed = usage.tokens >= pressureLine(limits);
  const couldPay =
    usage.tokens >= Math.min(SMALL_CONTEXT_TOKENS, limits.budget * BUDGET_SHARE.small) && prices.uncached > 0;
  if (!facts.historyAvailable || !(pressed || sealing || couldPay)) return undefined;

  const exchanges = exchangesOf(ledger.view);
  if (justReset(ledger, exchanges) && usage.tokens < Math.min(limits.threshold, limits.budget)) return undefined;

  const reasonFor = (gain: number): Fold["reason"] | undefined => {
    if (sealing) return gain > 0 ? "pressure" : undefined;
    // Past the threshold the only other way on is Pi's summary, so a smaller gain will do.
    const share = usage.tokens > limits.threshold ? LEAST_GAIN : MIN_SHARE;
    if (pressed) return gain * usage.ratio > share * usage.tokens ? "pressure" : undefined;
    return reasonToFold(ledger, facts, usage, gain * usage.ratio, exchanges);
  };
  // Each test costs more than the one before, and most turns are settled by the first.
  const atBest = reasonFor(toolWorkTokens(ledger.view));
  if (!atBest || (atBest === "saving" && canWait(ledger, facts, usage))) return undefined;
  const budgetTokens = limits.budget / usage.ratio;
  const tiers = sortIntoTiers(ledger, exchanges, budgetTokens);
  const rooms = {
    instructionTokens: budgetTokens * BUDGET_SHARE.instructions,
    textTokens: Math.min(WORKING_SET_TOKENS, budgetTokens * BUDGET_SHARE.text),
  };
  if (!pressed && (tiers.stale.length === 0 || !reasonFor(estimatedGain(ledger, tiers.stale, rooms)))) return undefined;
  const fold = pressed
    ? underPressure(ledger, facts, usage, tiers, rooms)
    : foldOf(ledger, tiers.stale, rooms, budgetTokens);
  const reason = reasonFor(-growthOf(fold));
  return reason && { ...fold, reason, compactAt: limits.threshold };
}
