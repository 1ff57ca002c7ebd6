// The only thread that touches SQLite, so that neither indexing nor a lock can stall the terminal.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { Database } from "better-sqlite3";
import { Connection, openInMemory } from "./connection.ts";
import {
  cachedResponses,
  cacheResponse,
  counts,
  forget,
  missingSessions,
  prune,
  type SessionRef,
  saveNotes,
} from "./records.ts";
import { addToIndex, indexMark, searchIndex } from "./term-index.ts";
import { locate, queryWords, type Span } from "./terms.ts";

const port = parentPort as MessagePort;
const file = new Connection(workerData as string);
let memory: Database | undefined;

function inMemory(): Database {
  memory ??= openInMemory();
  return memory;
}

/** A session with no file leaves nothing on disk. */
function forSession<Args extends unknown[], Result>(
  work: (db: Database, session: SessionRef, ...args: Args) => Result,
) {
  return async (session: SessionRef, ...args: Args): Promise<Result> =>
    session.file ? file.use((db) => work(db, session, ...args)) : work(inMemory(), session, ...args);
}

/** Looking into a store that does not exist finds an empty one, and creates nothing. */
function forStore<Args extends unknown[], Result>(work: (db: Database, ...args: Args) => Result) {
  return async (...args: Args): Promise<Result> => {
    if (file.exists()) return file.use((db) => work(db, ...args));
    const empty = openInMemory();
    const result = work(empty, ...args);
    empty.close();
    return result;
  };
}

const operations = {
  counts: forStore(counts),
  missingSessions: forStore(missingSessions),
  prune: forStore(prune),
  async forget(texts: readonly string[]): Promise<void> {
    if (memory) forget(memory, texts);
    await forStore(forget)(texts);
  },
  cachedResponses: forStore(cachedResponses),
  cacheResponse: forSession(cacheResponse),
  saveNotes: forSession(saveNotes),
  indexMark: forSession(indexMark),
  addToIndex: forSession(addToIndex),
  searchIndex: forSession(searchIndex),
  async locate(texts: string[], query: string): Promise<Span[]> {
    const words = queryWords(query);
    return texts.map((text) => locate(text, words));
  },
};

export type Operations = typeof operations;
export type WorkerRequest = { id: number; name: keyof Operations; args: unknown[] } | "close";
export type WorkerReply = { id: number; value?: unknown; error?: string };

port.on("message", (request: WorkerRequest) => {
  if (request === "close") {
    file.close();
    // In a worker this ends only the thread.
    process.exit();
  }
  const { id, name, args } = request;
  (operations[name] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    (value) => port.postMessage({ id, value } satisfies WorkerReply),
    (error: Error) => port.postMessage({ id, error: error.message } satisfies WorkerReply),
  );
});
