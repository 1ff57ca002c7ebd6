// The store's sessions, notes and cached responses. Runs in the worker.
import { lstatSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Database } from "better-sqlite3";
import type { Note } from "../reducers/notes.ts";
import { termsTable } from "./schema.ts";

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

export interface SessionRef {
  id: string;
  /** A session with no file is kept in memory. */
  file: string | undefined;
}

export interface NotesChange {
  /** The revision that this builds on. With none, it replaces all the session's notes. */
  base: string | undefined;
  revision: string;
  written: [path: string, note: Note][];
  removed: string[];
}

/** Records where the session is now, and gives its key. */
export function rememberSession(db: Database, { id, file }: SessionRef): number {
  return db
    .prepare(
      "INSERT INTO sessions (id, file) VALUES (?, ?) ON CONFLICT DO UPDATE SET file = excluded.file RETURNING key",
    )
    .pluck()
    .get(id, file ?? null) as number;
}

/** False, changing nothing, when the store does not hold the revision that the change builds on. */
export function saveNotes(db: Database, session: SessionRef, change: NotesChange): boolean {
  const save = db.transaction(() => {
    const held = db.prepare("SELECT notes_revision FROM sessions WHERE id = ?").pluck().get(session.id);
    if (change.base !== undefined && change.base !== held) return false;
    rememberSession(db, session);
    if (change.base === undefined) db.prepare("DELETE FROM notes WHERE session_id = ?").run(session.id);
    const remove = db.prepare("DELETE FROM notes WHERE session_id = ? AND path = ?");
    for (const path of change.removed) remove.run(session.id, path);
    const write = db.prepare("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)");
    for (const [path, note] of change.written) {
      write.run(session.id, path, note.text, Number(note.appendOnly), note.createdMs, note.updatedMs);
    }
    db.prepare("UPDATE sessions SET notes_revision = ? WHERE id = ?").run(change.revision, session.id);
    return true;
  });
  return save.immediate();
}

export function counts(db: Database): StoreCounts {
  const query = `SELECT
    (SELECT count(*) FROM sessions) AS sessions,
    (SELECT count(*) FROM notes) AS notes,
    (SELECT count(*) FROM remote_cache) AS cachedResponses,
    (SELECT coalesce(sum(indexed_items), 0) FROM sessions) AS indexedItems,
    (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size) AS bytes`;
  const found = db.prepare(query).get() as StoreCounts;
  return db.memory ? { ...found, bytes: 0 } : found;
}

/** A link whose target is away, as on a drive that is not mounted, is not gone. */
function isGone(file: string | null): boolean {
  try {
    if (file && isAbsolute(file)) lstatSync(file);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT";
  }
}

export function missingSessions(db: Database, activeId: string): { id: string; file: string }[] {
  return db
    .prepare<[string], { id: string; file: string }>("SELECT id, file FROM sessions WHERE id != ? ORDER BY key")
    .all(activeId)
    .filter(({ file }) => isGone(file));
}

export function prune(db: Database, activeId: string, listedIds: readonly string[]): number {
  const removeMissing = db.transaction(() => {
    const listed = new Set(listedIds);
    const missing = missingSessions(db, activeId).filter(({ id }) => listed.has(id));
    const remove = db.prepare("DELETE FROM sessions WHERE id = ? RETURNING key").pluck();
    for (const { id } of missing) db.exec(`DROP TABLE IF EXISTS ${termsTable(remove.get(id) as number)}`);
    db.exec("PRAGMA incremental_vacuum");
    return missing.length;
  });
  const pruned = removeMissing.immediate();
  // The log still holds the old pages. If another process is reading it, a later checkpoint clears them.
  db.pragma("wal_checkpoint(TRUNCATE)");
  return pruned;
}

/** Newest first. */
export function cachedResponses(db: Database, sessionId: string, queryKey: string): CachedResponse[] {
  const query = `SELECT session_id AS sessionId, query_key AS queryKey, query_json AS queryJson, source, encoding, bytes,
    fetched_ms AS fetchedAtMs, coverage FROM remote_cache WHERE session_id = ? AND query_key = ? ORDER BY fetched_ms DESC`;
  return db.prepare(query).all(sessionId, queryKey) as CachedResponse[];
}

export function cacheResponse(db: Database, session: SessionRef, response: CachedResponse): void {
  const insert = `INSERT OR REPLACE INTO remote_cache
    VALUES (:sessionId, :queryKey, :queryJson, :source, :encoding, :bytes, :fetchedAtMs, :coverage)`;
  db.transaction(() => {
    rememberSession(db, session);
    db.prepare(insert).run(response);
  }).immediate();
}

/**
 * Deletes whatever may hold one of these texts, in any session: a fork has copies. Indexes hold words and not texts, so
 * all of them go; they and the notes are derived again when they are next needed.
 */
export function forget(db: Database, texts: readonly string[]): void {
  db.transaction(() => {
    for (const text of texts) {
      const notes = "notes WHERE instr(text, :text) OR instr(path, :text)";
      db.prepare(`UPDATE sessions SET notes_revision = NULL WHERE id IN (SELECT session_id FROM ${notes})`).run({
        text,
      });
      db.prepare(`DELETE FROM ${notes}`).run({ text });
      db.prepare("DELETE FROM remote_cache WHERE instr(query_json, :text) OR instr(bytes, CAST(:text AS BLOB))").run({
        text,
      });
    }
    const keys = db.prepare("UPDATE sessions SET indexed_items = 0, index_checksum = 0 RETURNING key").pluck().all();
    for (const key of keys) db.exec(`DROP TABLE IF EXISTS ${termsTable(key as number)}`);
    db.exec("PRAGMA incremental_vacuum");
  }).immediate();
  const [log] = db.pragma("wal_checkpoint(TRUNCATE)") as { busy: number }[];
  if (log?.busy) throw Object.assign(new Error("another process is reading its log"), { code: "SQLITE_BUSY" });
}
