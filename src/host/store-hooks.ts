import { resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NOTES } from "../events/tool-names.ts";
import type { Notes } from "../reducers/notes.ts";
import { lazily } from "../store/lazily.ts";
import { NotesCopy } from "../store/notes-copy.ts";
import type { SessionRef } from "../store/records.ts";
import type { Store } from "../store/store.ts";
import { awaited, StoreWorker } from "../store/worker-client.ts";
import { configPath } from "./config-file.ts";
import type { Runtime } from "./runtime.ts";

/** A run that ends the process, as `pi -p` does, then never starts a worker only to stop it. */
const CATCH_UP_DELAY_MS = 500;
/** The most that quitting waits for the store. What it misses is derived again later. */
const SHUTDOWN_WAIT_MS = 1000;

export function sessionRefOf({ sessionManager }: ExtensionContext): SessionRef {
  const file = sessionManager.getSessionFile();
  return { id: sessionManager.getSessionId(), file: file && resolve(file) };
}

/** Keeps the store level with the session, in the background: no hook or tool waits for it. */
class StoreKeeper {
  readonly worker = new StoreWorker(resolve(configPath("ledger.sqlite")));
  readonly rankedIndex = lazily(async () => new (await import("../store/ranked-index.ts")).RankedIndex(this.worker));
  readonly #runtime: Runtime;
  readonly #notes = new NotesCopy(this.worker);
  #ctx: ExtensionContext | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** A session that never had a note stays out of the store. */
  #hadNotes = false;
  #lastCopy: Promise<void> | undefined;
  #indexedCut: object | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    const { pi } = runtime;
    pi.on("session_start", (_event, ctx) => {
      this.#ctx = ctx;
    });
    pi.on("tool_execution_end", ({ toolName }, ctx) => {
      if (toolName === NOTES) this.#copyChangedNotes(ctx);
    });
    pi.on("session_before_tree", (_event, ctx) => void this.#notesOf(ctx));
    const catchUpSoon = (_event: unknown, ctx: ExtensionContext): void => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#catchUp(ctx).catch(() => {}), CATCH_UP_DELAY_MS).unref();
    };
    pi.on("agent_end", catchUpSoon);
    pi.on("session_tree", catchUpSoon);
    pi.on("session_compact", catchUpSoon);
    pi.on("session_shutdown", () => this.#close());
  }

  async copyNotes(ctx = this.#ctx): Promise<void> {
    if (!ctx?.sessionManager.getSessionFile()) return;
    const notes = this.#notesOf(ctx);
    if (!this.#hadNotes) return;
    this.#lastCopy = this.#notes.update(sessionRefOf(ctx), notes);
    await this.#lastCopy;
  }

  #notesOf(ctx: ExtensionContext): Notes {
    const { notes } = this.#runtime.ledger(ctx).state;
    this.#hadNotes ||= notes.size > 0;
    return notes;
  }

  #copyChangedNotes(ctx: ExtensionContext): void {
    if (!this.#notes.holds(this.#notesOf(ctx))) void this.copyNotes(ctx);
  }

  /** A failure here needs no word: the next run tries again, and a search or `/notes` that meets it says so. */
  async #catchUp(ctx: ExtensionContext): Promise<void> {
    this.#copyChangedNotes(ctx);
    if (!this.#runtime.settings.rankedHistorySearch || !this.#runtime.notesActive(ctx)) return;
    const ledger = this.#runtime.ledger(ctx);
    const cut = ledger.branch.cuts.at(-1);
    if (cut === this.#indexedCut) return;
    await (await this.rankedIndex()).update(sessionRefOf(ctx), ledger);
    this.#indexedCut = cut;
  }

  async #close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#ctx = undefined;
    const deadline = AbortSignal.timeout(SHUTDOWN_WAIT_MS);
    const within = (work: Promise<void> | undefined) => work && awaited(work, deadline).catch(() => {});
    await within(this.#lastCopy);
    await within(this.worker.close());
  }
}

export function connectStore(runtime: Runtime): Store {
  const keeper = new StoreKeeper(runtime);
  const { worker } = keeper;
  return {
    counts: () => awaited(keeper.copyNotes().then(() => worker.call("counts"))),
    missingSessions: (activeId) => awaited(worker.call("missingSessions", activeId)),
    prune: (activeId, listedIds) => awaited(worker.call("prune", activeId, listedIds)),
    cachedResponses: (sessionId, queryKey) => awaited(worker.call("cachedResponses", sessionId, queryKey)),
    cacheResponse: (response, file) =>
      awaited(worker.call("cacheResponse", { id: response.sessionId, file: file && resolve(file) }, response)),
    rankedIndex: keeper.rankedIndex,
  };
}
