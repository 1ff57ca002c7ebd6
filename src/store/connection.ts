import { accessSync, constants, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite, { type Database } from "better-sqlite3";
import { prepareSchema, schemaVersion } from "./schema.ts";

/** A process cannot exit while SQLite waits, so it waits briefly and the longer wait is ours. */
const SQLITE_WAIT_MS = 25;
const LOCK_WAIT_MS = 2000;

/** The inodes of the database and its logs. */
type Identity = (bigint | undefined)[];

function codeOf(error: unknown): string {
  return String((error as { code?: unknown }).code);
}

function isLocked(error: unknown): boolean {
  return /^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(codeOf(error));
}

function isDamaged(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ)/.test(codeOf(error)) || /no such (table|column)/.test(`${error}`);
}

export function openInMemory(): Database {
  const db = new Sqlite(":memory:");
  prepareSchema(db);
  return db;
}

/** The database file, which anyone may delete, damage or lock at any moment. */
export class Connection {
  readonly #path: string;
  readonly #logs: string[];
  #open: { db: Database; identity: string } | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#logs = [`${path}-wal`, `${path}-shm`];
  }

  exists(): boolean {
    return statSync(this.#path, { throwIfNoEntry: false }) !== undefined;
  }

  /** Waits out a lock and replaces a damaged file, so `work` may run more than once. */
  async use<Result>(work: (db: Database) => Result): Promise<Result> {
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (;;) {
      const identity = this.#identity();
      try {
        return work(this.#database(identity));
      } catch (error) {
        if (!this.#recover(error, identity) || performance.now() > deadline) throw error;
        await sleep(Math.random() * SQLITE_WAIT_MS);
      }
    }
  }

  close(): void {
    this.#open?.db.close();
    this.#open = undefined;
  }

  /** Whether another attempt can go better. */
  #recover(error: unknown, [triedFile]: Identity): boolean {
    if (isLocked(error)) return true;
    // Another process may have put a good file in its place meanwhile.
    const replaced = this.#identity()[0] !== triedFile;
    this.close();
    if (replaced || !isDamaged(error)) return replaced;
    for (const file of [...this.#logs, this.#path]) rmSync(file, { force: true });
    return true;
  }

  /** An open connection would go on using files that were deleted under it. */
  #identity(): Identity {
    return [this.#path, ...this.#logs].map((file) => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino);
  }

  #database(identity: Identity): Database {
    if (this.#open?.identity === identity.join()) {
      schemaVersion(this.#open.db);
      return this.#open.db;
    }
    this.close();
    this.#createIfMissing();
    // SQLite would open a read-only file, and leave read-only logs that outlast the user's `chmod`.
    accessSync(this.#path, constants.W_OK);
    const db = new Sqlite(this.#path, { timeout: SQLITE_WAIT_MS, fileMustExist: true });
    this.#open = { db, identity: "not ready" };
    prepareSchema(db);
    this.#open.identity = this.#identity().join();
    return db;
  }

  #createIfMissing(): void {
    // In this order, a log that is seen without its database cannot be that of a process which is just creating one.
    const logs = this.#logs.filter((file) => existsSync(file));
    if (this.exists()) return;
    for (const file of logs) rmSync(file, { force: true });
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    // SQLite gives its logs the mode of the database.
    writeFileSync(this.#path, "", { flag: "a", mode: 0o600 });
  }
}
