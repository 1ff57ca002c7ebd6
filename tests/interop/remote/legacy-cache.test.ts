import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { threadOf } from "../../support/peers/family.ts";
import { read, startWithNeighbour, write } from "../../support/peers/neighbour.ts";
import { startRemote } from "../../support/peers/pcc.ts";

const FETCHED_AT = Date.UTC(2026, 8, 1);

function legacyPath(pi) {
  const path = join(pi.agentDir, "notes-compaction/notes.sqlite");
  mkdirSync(dirname(path), { recursive: true });
  return path;
}

/** Writes pi-notes-compaction's database, with a reply to each query. */
function writeLegacyCache(pi, queries, sessionId = threadOf(pi)) {
  const database = new Database(legacyPath(pi));
  database.pragma("journal_mode = WAL");
  database.pragma("user_version = 1");
  database.exec(`CREATE TABLE remote_cache (session_id, query_key, query_json, source, encoding, bytes BLOB, fetched_at,
    coverage, PRIMARY KEY (session_id, query_key, source))`);
  const accountScope = createHash("sha256").update("account-1").digest("hex");
  const source = { threadId: sessionId, sessionId, agentName: "/root", accountScope, baseUrl: pi.service?.url ?? "" };
  const insert = database.prepare("INSERT INTO remote_cache VALUES (?, ?, ?, ?, 'json', ?, ?, 'partial')");
  for (const [index, params] of queries.entries()) {
    const key = JSON.stringify(["notes", Object.entries(params).sort()]);
    const bytes = Buffer.from(JSON.stringify({ encrypted_output: `OLD-${index}` }));
    insert.run(
      sessionId,
      key,
      JSON.stringify({ namespace: "notes", params }),
      JSON.stringify(source),
      bytes,
      FETCHED_AT,
    );
  }
  database.close();
}

test("its replies are used offline, however the query was typed, and the file never changes", async () => {
  const pi = await startRemote();
  writeLegacyCache(pi, [
    { action: "read_file", path: "a.md" },
    { action: "list_files_by_prefix", prefix: "/root/notes", max_results: 20 },
    { action: "not an action" },
  ]);
  const state = () => [readFileSync(legacyPath(pi)), statSync(legacyPath(pi)).mtimeMs];
  const before = state();
  const { respond } = pi.service;
  pi.service.goOffline();
  const { value } = await read(pi, "/root/notes/a.md");
  expect(value.remote).toMatchObject({ source: "cache", coverage: "partial", fetched_at: "2026-09-01T00:00:00.000Z" });
  await pi.use("notes", { action: "list" });
  expect((await read(pi, "b.md")).value.remote).toBeUndefined();

  pi.service.respond = respond;
  await read(pi, "a.md");
  pi.service.goOffline();
  await read(pi, "a.md");
  expect(pi.pcc.delivered.map((output) => output.encryptedOutput)).toEqual(["OLD-0", "OLD-1", "CIPHER-4", "CIPHER-4"]);
  expect(state()).toEqual(before);
});

test("another session's rows are used only through a cache entry", async () => {
  const pi = await startRemote();
  writeLegacyCache(pi, [{ action: "read_file", path: "a.md" }], "origin");
  pi.service.goOffline();
  expect((await read(pi, "a.md")).value.remote).toBeUndefined();
  pi.neighbour.api.appendEntry("notes-compaction:cache:v1", { protocol: 1, sessionId: "origin" });
  expect((await read(pi, "a.md")).value.remote.source).toBe("cache");
});

test("without PCC, the result says that cached content is unavailable", async () => {
  const pi = await startWithNeighbour();
  writeLegacyCache(pi, [{ action: "read_file", path: "a.md" }]);
  expect((await read(pi, "a.md")).value.warnings.join()).toMatch(/Cached remote content .* unavailable/);
});

test("a damaged file costs nothing, and is mentioned only where remote notes are in use", async () => {
  for (const [start, mentioned] of [
    [startWithNeighbour, false],
    [startRemote, true],
  ]) {
    const pi = await start();
    pi.service?.goOffline();
    writeFileSync(legacyPath(pi), "not a database, ".repeat(100));
    await write(pi, "log.md", "MINE", "append");
    const { value, text } = await read(pi, "log.md");
    expect(value.file.content).toBe("MINE");
    expect(text.includes("cache could not be read")).toBe(mentioned);
  }
});
