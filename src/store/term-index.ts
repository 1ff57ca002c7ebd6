// A session's FTS5 table. Runs in the worker.
import type { Database } from "better-sqlite3";
import { rememberSession, type SessionRef } from "./records.ts";
import { termsTable } from "./schema.ts";
import { queryWords, termsOf, type Word } from "./terms.ts";

/** Names what an index holds: the first `items` documents of a branch, with this checksum. */
export interface IndexMark {
  items: number;
  checksum: number;
}

export interface IndexBatch {
  from: IndexMark;
  to: IndexMark;
  documents: { position: number; role: string; text: string }[];
}

export interface RankedQuery {
  text: string;
  /** Positions on the branch, end exclusive. */
  span: [number, number];
  role: string | undefined;
  recentFirst: boolean;
  offset: number;
  limit: number;
}

/** A row's id is twice its position, plus one for a reply, so that filters need no second table. */
function rowId(position: number, role = "user"): bigint {
  return BigInt(position * 2 + Number(role === "assistant"));
}

function indexOf(db: Database, session: SessionRef): IndexMark & { key: number } {
  const query = "SELECT key, indexed_items AS items, index_checksum AS checksum FROM sessions WHERE id = ?";
  return db.prepare<[string], IndexMark & { key: number }>(query).get(session.id) ?? { key: 0, items: 0, checksum: 0 };
}

function isAt(mark: IndexMark, expected: IndexMark): boolean {
  return mark.items === expected.items && mark.checksum === expected.checksum;
}

export function indexMark(db: Database, session: SessionRef): IndexMark {
  const { items, checksum } = indexOf(db, session);
  return { items, checksum };
}

/** With automerge, each addition to a large index also pays for merging old segments. Without, FTS5 merges every 16. */
function startOver(db: Database, table: string): void {
  db.exec(`DROP TABLE IF EXISTS ${table};
    CREATE VIRTUAL TABLE ${table} USING fts5(terms, content='', tokenize=ascii);
    INSERT INTO ${table} (${table}, rank) VALUES ('automerge', 0);`);
}

/** A batch from the start replaces the index. Any other is dropped, giving false, unless it follows on from it. */
export function addToIndex(db: Database, session: SessionRef, { from, to, documents }: IndexBatch): boolean {
  // Splitting is the slow part, so it is done before other processes have to wait.
  const rows = documents.map(({ position, role, text }) => [rowId(position, role), termsOf(text).join(" ")]);
  const add = db.transaction(() => {
    if (from.items > 0 && !isAt(indexOf(db, session), from)) return false;
    const key = rememberSession(db, session);
    const table = termsTable(key);
    if (from.items === 0) startOver(db, table);
    const insert = db.prepare(`INSERT INTO ${table} (rowid, terms) VALUES (?, ?)`);
    for (const row of rows) insert.run(row);
    db.prepare("UPDATE sessions SET indexed_items = ?, index_checksum = ? WHERE key = ?").run(
      to.items,
      to.checksum,
      key,
    );
    return true;
  });
  return add.immediate();
}

/** Every term is a quoted string, so nothing in a query is ever an operator. */
function matchExpression(words: readonly Word[]): string {
  const all = (terms: string[]): string => terms.map((term) => `"${term.replaceAll('"', '""')}"`).join(" AND ");
  return words
    .map(({ whole, parts }) => `(${all([whole])}${parts.length > 0 ? ` OR ${all(parts)}` : ""})`)
    .join(" AND ");
}

/** The positions of the hits, or undefined when the index is not at `mark`. */
export function searchIndex(
  db: Database,
  session: SessionRef,
  mark: IndexMark,
  query: RankedQuery,
): number[] | undefined {
  const words = queryWords(query.text);
  if (words.length === 0) return [];
  const search = db.transaction(() => {
    const index = indexOf(db, session);
    if (!isAt(index, mark)) return undefined;
    const table = termsTable(index.key);
    const ofRole = query.role === undefined ? "" : `AND rowid % 2 = ${rowId(0, query.role)}`;
    const order = query.recentFirst ? "rowid DESC" : `bm25(${table}), rowid`;
    const select = `SELECT rowid / 2 FROM ${table} WHERE ${table} MATCH ? AND rowid >= ? AND rowid < ? ${ofRole}
      ORDER BY ${order} LIMIT ? OFFSET ?`;
    const bounds = query.span.map((position) => rowId(position));
    const offset = Math.min(query.offset, mark.items);
    return db.prepare(select).pluck().all(matchExpression(words), bounds, query.limit, offset) as number[];
  });
  return search();
}
