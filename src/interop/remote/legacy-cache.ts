import { existsSync, statSync } from "node:fs";
import { configPath } from "../../host/config-file.ts";
import type { CachedResponse } from "../../store/records.ts";
import { NOTES_GRAMMAR } from "../../tools/grammars.ts";
import { notesQuery, parseParams } from "../sharing/wire.ts";
import { queryKey } from "./query-key.ts";
import { parseSource } from "./reply.ts";

const SELECT_ROWS = `
  SELECT session_id AS sessionId, query_json AS queryJson, source, encoding, bytes, fetched_at AS fetchedAtMs, coverage
  FROM remote_cache WHERE session_id IN (SELECT value FROM json_each(?))`;

let lastRead: { version: string; rows: CachedResponse[] } | undefined;

/** A saved key depends on how the query was typed, so it is made again from the query. A damaged row is skipped. */
function rekeyed(row: Omit<CachedResponse, "queryKey">): CachedResponse[] {
  try {
    const { namespace, params } = JSON.parse(row.queryJson);
    const agent = parseSource(row.source)?.agentName;
    if (namespace !== "notes" || !agent) return [];
    return [{ ...row, queryKey: queryKey(notesQuery(parseParams(NOTES_GRAMMAR, params), agent)) }];
  } catch {
    return [];
  }
}

/** What pi-notes-compaction cached for these sessions. Its database is only ever opened read-only. */
export async function legacyResponses(sessionIds: readonly string[]): Promise<CachedResponse[]> {
  const path = configPath("notes.sqlite");
  if (!existsSync(path)) return [];
  const version = JSON.stringify([path, statSync(path).mtimeMs, sessionIds]);
  if (lastRead?.version === version) return lastRead.rows;
  const { default: Database } = await import("better-sqlite3");
  // This is Pi's own thread, so a lock is not waited for. The next lookup tries again.
  const database = new Database(path, { readonly: true, timeout: 0 });
  try {
    const rows = database.prepare<[string], CachedResponse>(SELECT_ROWS).all(JSON.stringify(sessionIds));
    lastRead = { version, rows: rows.flatMap(rekeyed) };
    return lastRead.rows;
  } finally {
    database.close();
  }
}
