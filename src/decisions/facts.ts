import type { Prices } from "../projections/session/usage.ts";

/** In the provider's tokens. */
export interface Limits {
  /** The most that the model takes. */
  capacity: number;
  /** The capacity, or the smaller `contextBudget`. */
  budget: number;
  /** The largest request that leaves the model room to answer. */
  ceiling: number;
  /** Where Pi starts to compact. */
  threshold: number;
  /** How much of the end Pi keeps through a compaction. */
  keepRecent: number;
  /** False when the user has turned automatic compaction off. */
  compacts: boolean;
  /** The most bytes and images in a request, where the model states them. */
  bytes?: number;
  images?: number;
}

/** What a decision may know of the world outside the branch. */
export interface Facts {
  /** The physical model that answers, as provider/id. */
  model?: string;
  /** A router picked that model, and may pick another for the next request. */
  routed?: boolean;
  limits: Limits;
  /** Nominal where `paid` is false: a plan with no prices still meters tokens. */
  prices: Prices;
  paid: boolean;
  cacheLifeMs: number;
  /** The model loses its earlier reasoning whenever something before it changes. */
  losesReasoning: boolean;
  nowMs: number;
  /** The estimated size of a prompt or of results that the session does not hold yet. */
  arrivingTokens?: number;
  /** The model can call `history`, so what a fold takes can be read again. */
  historyAvailable: boolean;
}

/** What the host can do at one boundary. */
export interface Abilities {
  /** Make a fold worth while, and keep what it holds summarisable afterwards. */
  fold: boolean;
  /** With a compaction; with an event, which cuts the requests until a compaction can follow; or not at all. */
  cut: "natively" | "by-event" | "never";
  /** Add a message with no extra turn. */
  say: boolean;
  /** Call a model for `summarize`. */
  summarize: boolean;
  /** The host stops caching at a message of ours, so a notice must not suggest a fold. */
  logsBreakCache?: boolean;
}

export interface BoundaryFacts extends Facts {
  can: Abilities;
  /** Random, for the window that this boundary may open. */
  newWindowId: string;
}

/** The settings, resolved for the present model and tools. */
export interface Policy {
  autoFold: boolean;
  normalCompaction: boolean;
  /** Empty while the agent cannot act on a notice. */
  noticePercents: readonly number[];
  taskBoundaryTokens: number;
  /** Without notes nothing can stand in for a window, so compaction is then the host's alone. */
  notes: boolean;
  /** The agent can call `new_context`, and with these roles. */
  newWindows: boolean;
  roles: readonly { id: string; description: string }[];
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
