import type { RankedIndex } from "./ranked-index.ts";

export interface StoreCounts {
  sessions: number;
  notes: number;
  cachedResponses: number;
  indexedItems: number;
  bytes: number;
}

export interface CachedResponse {
  sessionId: string;
  queryKey: string;
  queryJson: string;
  source: string;
  encoding: string;
  bytes: Uint8Array;
  fetchedAtMs: number;
  coverage: "complete" | "partial" | "unknown";
}

/** `ledger.sqlite`. Every method rejects, with the cause, when the database cannot be used. */
export interface Store {
  counts(): Promise<StoreCounts>;
  /** The known sessions whose file is really gone, never the active one. */
  missingSessions(activeSessionId: string): Promise<{ id: string; file: string }[]>;
  /** Removes everything of the listed sessions that are still missing, and gives their number. */
  prune(activeSessionId: string, listedIds: readonly string[]): Promise<number>;
  cachedResponses(sessionId: string, queryKey: string): Promise<CachedResponse[]>;
  cacheResponse(response: CachedResponse, sessionFile: string): Promise<void>;
  rankedIndex: RankedIndex;
}
