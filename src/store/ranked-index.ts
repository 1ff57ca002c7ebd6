import { withArchives } from "../projections/recall/history.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { Documents, retiredEnd } from "./documents.ts";
import type { SessionRef } from "./records.ts";
import type { IndexMark, RankedQuery } from "./term-index.ts";
import type { Span } from "./terms.ts";
import type { StoreWorker } from "./worker-client.ts";

/** The index can be deleted, or moved to another branch by another process, between being built and being searched. */
const SEARCH_ATTEMPTS = 4;

export type Progress = (indexed: number, total: number) => void;

/** Keeps a session's index level with what its branch has left behind, and searches it. */
export class RankedIndex {
  readonly #worker: StoreWorker;
  readonly #documents = new WeakMap<Ledger, Documents>();
  readonly #watchers = new Set<Progress>();
  #indexing: Promise<void> | undefined;

  constructor(worker: StoreWorker) {
    this.#worker = worker;
  }

  /** Indexes what is new. If indexing is under way already, it waits for that instead. */
  update(session: SessionRef, ledger: Ledger): Promise<void> {
    this.#indexing ??= this.#index(session, ledger).finally(() => {
      this.#indexing = undefined;
    });
    return this.#indexing;
  }

  /** Resolves when no indexing is under way. */
  async settled(): Promise<void> {
    await this.#indexing?.catch(() => {});
  }

  /** The positions of the hits. After an abort, indexing goes on for the next search. */
  async search(session: SessionRef, ledger: Ledger, query: RankedQuery, progress: Progress): Promise<number[]> {
    this.#watchers.add(progress);
    try {
      for (let attempt = 0; attempt < SEARCH_ATTEMPTS; attempt++) {
        if (attempt > 0) await this.update(session, ledger);
        const mark = await this.#target(ledger);
        const hits = mark.items === 0 ? [] : await this.#worker.call("searchIndex", session, mark, query);
        if (hits) return hits;
      }
      throw this.#worker.failure("another process keeps changing this session's index");
    } finally {
      this.#watchers.delete(progress);
    }
  }

  /** Where in each text the query matches best. */
  locate(texts: string[], query: string): Promise<Span[]> {
    return this.#worker.call("locate", texts, query);
  }

  #documentsOf(ledger: Ledger): Documents {
    const history = withArchives(ledger);
    const known = this.#documents.get(history);
    const documents = known?.removed === history.state.rules.removedByUser ? known : new Documents(history);
    this.#documents.set(history, documents);
    return documents;
  }

  #target(ledger: Ledger): Promise<IndexMark> {
    return this.#documentsOf(ledger).markBefore(retiredEnd(ledger));
  }

  async #index(session: SessionRef, ledger: Ledger): Promise<void> {
    const documents = this.#documentsOf(ledger);
    const target = await this.#target(ledger);
    if (target.items === 0) return;
    let indexed = documents.reusable(await this.#worker.call("indexMark", session), target);
    while (indexed < target.items) {
      for (const watcher of this.#watchers) watcher(indexed, target.items);
      const batch = documents.batch(indexed, target);
      if (!(await this.#worker.call("addToIndex", session, batch))) return;
      indexed = batch.to.items;
    }
  }
}
