import type { Prices } from "../projections/session/usage.ts";

/** In the provider's tokens. */
export interface Limits {
  /** The most that the model takes. */
  capacity: number;
  /** The capacity, or the smaller `contextBudget`. */
  budget: number;
  /** Where Pi starts to compact. */
  threshold: number;
  /** How much of the end Pi keeps through a compaction. */
  keepRecent: number;
  /** False when the user has turned automatic compaction off. */
  compacts: boolean;
}

/** What a decision may know of the world outside the branch. */
export interface Facts {
  limits: Limits;
  prices: Prices;
  cacheLifeMs: number;
  nowMs: number;
  /** The estimated size of a prompt that is about to be added. */
  arrivingTokens?: number;
  /** The model can call `history`, so what a fold takes can be read again. */
  historyAvailable: boolean;
}

/** Why a command changed nothing, and what to do next. */
export interface Refusal {
  refused: string;
  message: string;
}

export function refuse(code: string, message: string): Refusal {
  return { refused: code, message };
}

export function isRefusal(value: object): value is Refusal {
  return "refused" in value;
}
