import type { Database } from "better-sqlite3";

const SCHEMA_VERSION = 1;

const TABLES = `
CREATE TABLE IF NOT EXISTS sessions (
  key INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  file TEXT,
  notes_revision TEXT,
  indexed_items INTEGER NOT NULL DEFAULT 0,
  index_checksum INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS notes (
  session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  path TEXT NOT NULL,
  text TEXT NOT NULL,
  append_only INTEGER NOT NULL,
  created_ms INTEGER NOT NULL,
  updated_ms INTEGER NOT NULL,
  PRIMARY KEY (session_id, path)
);
CREATE TABLE IF NOT EXISTS remote_cache (
  session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  query_key TEXT NOT NULL,
  query_json TEXT NOT NULL,
  source TEXT NOT NULL,
  encoding TEXT NOT NULL,
  bytes BLOB NOT NULL,
  fetched_ms INTEGER NOT NULL,
  coverage TEXT NOT NULL,
  PRIMARY KEY (session_id, query_key, source)
);`;

/** Each session has its own, because BM25 weighs a word against its whole table: other sessions must not sway it. */
export function termsTable(sessionKey: number): string {
  return `terms_${sessionKey}`;
}

/** Throws on a newer schema, which is not ours to change. */
export function schemaVersion(db: Database): number {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version > SCHEMA_VERSION) {
    throw new Error(`it has schema version ${version}, from a newer pi-context-ledger; update the package`);
  }
  return version;
}

/** Sets up a connection, and creates the tables of a new database. */
export function prepareSchema(db: Database): void {
  const isNew = schemaVersion(db) < SCHEMA_VERSION;
  if (isNew) db.pragma("auto_vacuum = INCREMENTAL");
  const settings = ["journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "temp_store = MEMORY"];
  // Without secure_delete, the text of a pruned note would stay in free pages.
  for (const setting of [...settings, "secure_delete = ON"]) db.pragma(setting);
  if (isNew) db.transaction(() => db.exec(`${TABLES} PRAGMA user_version = ${SCHEMA_VERSION};`)).immediate();
}
