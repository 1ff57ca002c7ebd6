import type { RankedIndex } from "./ranked-index.ts";
import type { CachedResponse, StoreCounts } from "./records.ts";

/** `ledger.sqlite`. Every method rejects, with the cause, when the database cannot be used. */
export interface Store {
  counts(): Promise<StoreCounts>;
  /** The known sessions whose file is really gone, never the active one. */
  missingSessions(activeSessionId: string): Promise<{ id: string; file: string }[]>;
  /** Removes everything of the listed sessions that are still missing, and gives their number. */
  prune(activeSessionId: string, listedIds: readonly string[]): Promise<number>;
  /** Leaves none of these texts in the file, its log or its free pages. */
  forget(texts: readonly string[]): Promise<void>;
  cachedResponses(sessionId: string, queryKey: string): Promise<CachedResponse[]>;
  cacheResponse(response: CachedResponse, sessionFile: string): Promise<void>;
  rankedIndex: RankedIndex;
}
