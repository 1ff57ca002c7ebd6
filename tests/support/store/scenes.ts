import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { onTestFinished } from "vitest";
import { startPi } from "../harness.ts";
import { ask, databaseOf, writeSession } from "./sessions.ts";

export const RANKED = "ranked_earlier_context";

export function scratchDir() {
  const dir = mkdtempSync(join(tmpdir(), "ledger-store-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** The real Pi, with ranked search on, on a session of these entries. */
export function resume(entries, { id, ...options } = {}) {
  const session = writeSession(join(scratchDir(), "session.jsonl"), entries, { id });
  return startPi({ session, settings: { rankedHistorySearch: true }, ...options });
}

export const search = (pi, query, more = {}) => ask(pi, "history", { action: "search", query, ...more });

export const found = async (pi, query, more = {}) =>
  (await search(pi, query, more)).items.map((item) => item.truncated_content);

/** Looks into the database from outside, as another process would. */
export function rows(pi, sql) {
  const db = new Sqlite(databaseOf(pi), { fileMustExist: true });
  try {
    const statement = db.prepare(sql);
    return statement.reader ? statement.all() : statement.run();
  } finally {
    db.close();
  }
}
