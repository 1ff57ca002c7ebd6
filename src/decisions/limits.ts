import { SAFETY_TOKENS } from "../projections/request/answer-room.ts";
import { bindsThinking } from "../projections/request/thinking.ts";
import { PI_COMPACTION, thresholdOf } from "../projections/session/pi-compaction.ts";
import type { Prices } from "../projections/session/usage.ts";
import type { Facts, Limits } from "./facts.ts";

/** Pi's default. */
const CAPACITY = 128_000;
/** On a very small model the margins would leave nothing, so a request may always take this share of the capacity. */
const LEAST_CEILING_SHARE = 0.5;
/** An answer gets an eighth of the capacity, within these bounds. */
const ANSWER_TOKENS = { share: 1 / 8, least: 1024, most: 8192 };
/** For a model that does not say: guessing cold too early would throw away a live cache. */
const UNKNOWN_CACHE_SECONDS = 3600;
/** For a plan with no prices. Only the proportions matter, and these are the usual ones. */
const NOMINAL_COST = { input: 1, cacheRead: 0.1, cacheWrite: 1.25 };
/** Anthropic bills a write to its one-hour cache at twice the price of input. */
const LONG_WRITE_FACTOR = 2;
/** GPT-6 and later drop their encrypted reasoning after an edit, with no error. */
const DROPS_REASONING = /gpt-[6-9]/i;

const REMINDER_SHARE = 0.85;
const URGENT_SHARE = 0.9;
/** What the agent needs to act on the urgent reminder before Pi compacts: this much, or this share of a small budget. */
const ROOM_TO_ACT = { tokens: 2000, share: 0.02 };
/** How close folding lets the context come to the first reminder, and to the ceiling. */
const PRESSURE_SHARE = { reminder: 0.95, ceiling: 0.9 };

/** As much of one of Pi's models as decisions need. */
export interface ModelFacts {
  provider?: string;
  id?: string;
  contextWindow?: number;
  maxTokens?: number;
  cost?: { input: number; cacheRead: number; cacheWrite: number };
  promptCache?: { short?: number; long?: number };
  inputLimits?: { maxRequestBytes?: number; images?: { maxPerRequest?: number } };
}

interface TokenSettings {
  reserveTokens?: number;
  keepRecentTokens?: number;
}

export type CompactionSettings = TokenSettings & { enabled?: boolean; modelOverrides?: Record<string, TokenSettings> };

export function answerTokensOf(model: ModelFacts | undefined): number {
  const { share, least, most } = ANSWER_TOKENS;
  const room = Math.min(most, Math.max(least, (model?.contextWindow || CAPACITY) * share));
  return Math.min(room, model?.maxTokens || room);
}

export function limitsOf(
  model: ModelFacts | undefined,
  compaction: CompactionSettings | undefined,
  contextBudget: number,
): Limits {
  const capacity = model?.contextWindow || CAPACITY;
  const { reserveTokens = PI_COMPACTION.reserveTokens, keepRecentTokens = PI_COMPACTION.keptTokens } = {
    ...compaction,
    ...compaction?.modelOverrides?.[`${model?.provider}/${model?.id}`],
  };
  return {
    capacity,
    budget: Math.min(capacity, contextBudget || capacity),
    ceiling: Math.max(capacity * LEAST_CEILING_SHARE, capacity - SAFETY_TOKENS - answerTokensOf(model)),
    threshold: thresholdOf(capacity, reserveTokens, keepRecentTokens),
    compacts: compaction?.enabled !== false,
    keepRecent: keepRecentTokens,
    bytes: model?.inputLimits?.maxRequestBytes,
    images: model?.inputLimits?.images?.maxPerRequest,
  };
}

/** A provider with no cache price bills everything as input, and no rewrite costs less than input. */
function pricesFor({ input, cacheRead, cacheWrite }: typeof NOMINAL_COST, retention: "short" | "long"): Prices {
  const write = retention === "long" && cacheWrite > input ? input * LONG_WRITE_FACTOR : cacheWrite;
  return { cached: cacheRead || input, uncached: Math.max(write, input) };
}

export function cacheFactsOf(
  model: ModelFacts | undefined,
  retention: "short" | "long",
): Pick<Facts, "prices" | "paid" | "cacheLifeMs" | "losesReasoning"> {
  const cost = model?.cost?.input ? model.cost : undefined;
  const id = model?.id ?? "";
  return {
    prices: pricesFor(cost ?? NOMINAL_COST, retention),
    paid: cost !== undefined,
    cacheLifeMs: (model?.promptCache?.[retention] ?? UNKNOWN_CACHE_SECONDS) * 1000,
    losesReasoning: bindsThinking(id) || DROPS_REASONING.test(id),
  };
}

/** Shares of the budget; of Pi's threshold instead, where that would leave no room to act on them. */
export function reminderLevels({ budget, threshold }: Limits): { base: number; reminder: number; urgent: number } {
  const roomToAct = Math.min(ROOM_TO_ACT.tokens, budget * ROOM_TO_ACT.share);
  const base = budget * URGENT_SHARE <= threshold - roomToAct ? budget : threshold;
  return { base, reminder: base * REMINDER_SHARE, urgent: base * URGENT_SHARE };
}

/** Just ahead of the first reminder, so that a run which folding can keep small is never asked to stop. */
export function pressureLine(limits: Limits): number {
  return Math.min(reminderLevels(limits).reminder * PRESSURE_SHARE.reminder, limits.ceiling * PRESSURE_SHARE.ceiling);
}
