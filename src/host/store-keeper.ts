import { resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Notes } from "../reducers/notes.ts";
import { NotesCopy } from "../store/notes-copy.ts";
import { RankedIndex } from "../store/ranked-index.ts";
import type { SessionRef } from "../store/records.ts";
import type { Store } from "../store/store.ts";
import { awaited, StoreWorker } from "../store/worker-client.ts";
import type { Journal } from "./journal.ts";

/** The most that quitting waits for the store. What it misses is derived again later. */
const SHUTDOWN_WAIT_MS = 1000;

export function sessionRefOf({ sessionManager }: ExtensionContext): SessionRef {
  const file = sessionManager.getSessionFile();
  return { id: sessionManager.getSessionId(), file: file && resolve(file) };
}

/** Owns the store's worker, and copies the session's notes and retired history to it. */
export class StoreKeeper {
  readonly store: Store;
  readonly #journal: Journal;
  readonly #indexes: (ctx: ExtensionContext) => boolean;
  readonly #worker: StoreWorker;
  readonly #notes: NotesCopy;
  /** A session that never had a note stays out of the store. */
  #hadNotes = false;
  #lastCopy: Promise<void> | undefined;
  #indexed: { cut: object | undefined; removed: object } | undefined;

  constructor(
    journal: Journal,
    indexes: (ctx: ExtensionContext) => boolean,
    path: string,
    current: () => ExtensionContext | undefined,
  ) {
    const worker = new StoreWorker(path);
    this.#journal = journal;
    this.#indexes = indexes;
    this.#worker = worker;
    this.#notes = new NotesCopy(worker);
    this.store = {
      counts: () => awaited(this.#copyNotes(current()).then(() => worker.call("counts"))),
      missingSessions: (activeId) => awaited(worker.call("missingSessions", activeId)),
      prune: (activeId, listedIds) => awaited(worker.call("prune", activeId, listedIds)),
      forget: (texts) => awaited(this.#forget(texts, current())),
      cachedResponses: (sessionId, queryKey) => awaited(worker.call("cachedResponses", sessionId, queryKey)),
      cacheResponse: (response, file) =>
        awaited(worker.call("cacheResponse", { id: response.sessionId, file: file && resolve(file) }, response)),
      rankedIndex: new RankedIndex(worker),
    };
  }

  /** Gives the notes, and remembers if there are any, so that a move to a branch with none clears their copy. */
  notesOf(ctx: ExtensionContext): Notes {
    const { notes } = this.#journal.read(ctx).state;
    this.#hadNotes ||= notes.size > 0;
    return notes;
  }

  copyChangedNotes(ctx: ExtensionContext): void {
    if (!this.#notes.holds(this.notesOf(ctx))) void this.#copyNotes(ctx);
  }

  async catchUp(ctx: ExtensionContext): Promise<void> {
    this.copyChangedNotes(ctx);
    if (!this.#indexes(ctx)) return;
    const ledger = this.#journal.read(ctx);
    const now = { cut: ledger.branch.cuts.at(-1), removed: ledger.state.rules.removedByUser };
    if (now.cut === this.#indexed?.cut && (!now.cut || now.removed === this.#indexed?.removed)) return;
    await this.store.rankedIndex.update(sessionRefOf(ctx), ledger);
    this.#indexed = now;
  }

  async close(): Promise<void> {
    const deadline = AbortSignal.timeout(SHUTDOWN_WAIT_MS);
    const within = (work: Promise<void> | undefined) => work && awaited(work, deadline).catch(() => {});
    await within(this.#lastCopy);
    await within(this.#worker.close());
  }

  async #forget(texts: readonly string[], ctx: ExtensionContext | undefined): Promise<void> {
    // A copy that is under way may still write the text, so it has to end first.
    await Promise.all([this.#lastCopy, this.store.rankedIndex.settled()]);
    await this.#worker.call("forget", texts);
    await this.#copyNotes(ctx);
  }

  async #copyNotes(ctx: ExtensionContext | undefined): Promise<void> {
    if (!ctx?.sessionManager.getSessionFile()) return;
    const notes = this.notesOf(ctx);
    if (!this.#hadNotes) return;
    this.#lastCopy = this.#notes.update(sessionRefOf(ctx), notes);
    await this.#lastCopy;
  }
}
