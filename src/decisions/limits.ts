import { pricesOf } from "../projections/session/usage.ts";
import type { Facts, Limits } from "./facts.ts";

/** Pi's defaults. */
const CONTEXT_WINDOW = 128_000;
const RESERVE_TOKENS = 16_384;
const KEEP_RECENT_TOKENS = 20_000;
/** For a model that does not say: guessing cold too early would throw away a live cache. */
const UNKNOWN_CACHE_SECONDS = 3600;

/** As much of one of Pi's models as decisions need. */
export interface ModelFacts {
  provider?: string;
  id?: string;
  contextWindow?: number;
  cost?: Parameters<typeof pricesOf>[0];
  promptCache?: { short?: number; long?: number };
}

interface TokenSettings {
  reserveTokens?: number;
  keepRecentTokens?: number;
}

export type CompactionSettings = TokenSettings & { enabled?: boolean; modelOverrides?: Record<string, TokenSettings> };

export function limitsOf(
  model: ModelFacts | undefined,
  compaction: CompactionSettings | undefined,
  contextBudget: number,
): Limits {
  const capacity = model?.contextWindow || CONTEXT_WINDOW;
  const { reserveTokens = RESERVE_TOKENS, keepRecentTokens = KEEP_RECENT_TOKENS } = {
    ...compaction,
    ...compaction?.modelOverrides?.[`${model?.provider}/${model?.id}`],
  };
  return {
    capacity,
    budget: Math.min(capacity, contextBudget || capacity),
    // Whatever the reserve, Pi finds nothing to compact in less than the tail that it keeps.
    threshold: Math.max(capacity - reserveTokens, Math.min(capacity, keepRecentTokens)),
    compacts: compaction?.enabled !== false,
    keepRecent: keepRecentTokens,
  };
}

export function cacheFactsOf(
  model: ModelFacts | undefined,
  retention: "short" | "long",
): Pick<Facts, "prices" | "cacheLifeMs"> {
  return {
    prices: pricesOf(model?.cost),
    cacheLifeMs: (model?.promptCache?.[retention] ?? UNKNOWN_CACHE_SECONDS) * 1000,
  };
}

/** 85% and 90% of the budget; of Pi's threshold instead, where that would leave no room to act on them. */
export function reminderLevels({ budget, threshold }: Limits): { base: number; reminder: number; urgent: number } {
  const base = budget * 0.9 <= threshold - Math.min(2000, budget * 0.02) ? budget : threshold;
  return { base, reminder: base * 0.85, urgent: base * 0.9 };
}

/** Just ahead of the first reminder, so that a run which folding can keep small is never asked to stop. */
export function pressureLine(limits: Limits): number {
  return reminderLevels(limits).reminder * 0.95;
}
