import { Worker } from "node:worker_threads";
import { oneLine } from "../projections/text.ts";
import type { Operations, WorkerReply, WorkerRequest } from "./worker-main.ts";

const MAX_CAUSE_CHARS = 300;
/** A program that embeds Pi disposes of a session with no event, so the thread cannot wait to be told. */
const IDLE_MS = 3000;

/** The worker, from Pi's thread. It starts at the first call, and again after a pause or a crash. */
export class StoreWorker {
  readonly #path: string;
  readonly #pending = new Map<number, (reply: WorkerReply) => void>();
  #worker: Worker | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #lastId = 0;
  #closed = false;

  constructor(path: string) {
    this.#path = path;
  }

  /** The call alone does not keep the process alive: see `awaited`. */
  async call<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<Awaited<ReturnType<Operations[Name]>>> {
    if (this.#closed) throw this.failure("the session has ended");
    const id = ++this.#lastId;
    clearTimeout(this.#idleTimer);
    this.#worker ??= this.#start();
    this.#worker.postMessage({ id, name, args } satisfies WorkerRequest);
    const { value, error } = await new Promise<WorkerReply>((resolve) => this.#pending.set(id, resolve));
    if (error !== undefined) throw this.failure(error);
    return value as Awaited<ReturnType<Operations[Name]>>;
  }

  failure(cause: string): Error {
    return new Error(`${this.#path} cannot be used: ${oneLine(cause, MAX_CAUSE_CHARS)}`);
  }

  /** Resolves when the thread has let go of the database. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#stop();
  }

  async #stop(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const worker = this.#worker;
    this.#worker = undefined;
    worker?.postMessage("close" satisfies WorkerRequest);
    if (worker) await new Promise((resolve) => worker.once("exit", resolve));
  }

  #start(): Worker {
    // Some of the flags that Pi was started with, such as --input-type, stop a worker from starting.
    const worker = new Worker(new URL("./worker.mjs", import.meta.url), { workerData: this.#path, execArgv: [] });
    let error = "its worker stopped";
    worker.on("message", (reply: WorkerReply) => {
      this.#pending.get(reply.id)?.(reply);
      this.#pending.delete(reply.id);
      if (this.#pending.size === 0) this.#idleTimer = setTimeout(() => this.#stop(), IDLE_MS).unref();
    });
    worker.on("error", (cause: Error) => {
      error = cause.message;
    });
    worker.on("exit", () => {
      // Calls that came after it was told to stop belong to its successor.
      if (this.#worker && this.#worker !== worker) return;
      this.#worker = undefined;
      for (const [id, settle] of this.#pending) settle({ id, error });
      this.#pending.clear();
    });
    worker.unref();
    return worker;
  }
}

/** Keeps the process alive for work that someone is waiting for, and stops waiting when the signal says so. */
export async function awaited<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const abort = (): void => reject(signal?.reason);
  const keepAlive = setInterval(() => {}, 60_000);
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  try {
    return await Promise.race([work, aborted]);
  } finally {
    clearInterval(keepAlive);
    signal?.removeEventListener("abort", abort);
  }
}
