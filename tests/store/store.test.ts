import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { Journal } from "../../src/host/journal.ts";
import { connectStore } from "../../src/host/store-hooks.ts";
import { StoreKeeper } from "../../src/host/store-keeper.ts";
import { call, newContext, save, startPi } from "../support/harness.ts";
import { found, resume, rows, scratchDir } from "../support/store/scenes.ts";
import { ask, assistant, databaseOf, note, rollover, user } from "../support/store/sessions.ts";

const SLOWLY = { timeout: 60_000 };
const storedNotes = (pi) =>
  rows(pi, "SELECT path, text FROM notes ORDER BY path").map(({ path, text }) => `${path}=${text}`);

/** Pi, and the store as `/notes` gets it. */
async function withStore(start, options = {}) {
  const held = {};
  const connect = (api) => {
    held.store = connectStore(api, (...where) => new StoreKeeper(new Journal(api, []), () => false, ...where))();
  };
  held.pi = await start({ ...options, after: [connect] });
  return held;
}

const response = (sessionId, more = {}) => ({
  sessionId,
  queryKey: "key",
  queryJson: "{}",
  source: "one",
  encoding: "json",
  bytes: new Uint8Array([0, 255]),
  fetchedAtMs: 1,
  coverage: "unknown",
  ...more,
});

describe("the copy of the notes", () => {
  test("follows writes, appends and the selected branch, in a private file", async () => {
    const pi = await startPi();
    await pi.prompt("one", save("first"), "saved once");
    await pi.prompt(
      "two",
      call("notes", { action: "append", path: "plan.md", text: "+more" }),
      save("x", "b.md"),
      "ok",
    );
    await expect.poll(() => storedNotes(pi), SLOWLY).toEqual(["b.md=x", "plan.md=first+more"]);
    expect(rows(pi, "SELECT id, file FROM sessions")).toEqual([{ id: pi.session.sessionId, file: pi.file }]);
    expect(rows(pi, "SELECT * FROM pragma_journal_mode, pragma_user_version")).toEqual([
      { journal_mode: "wal", user_version: 1 },
    ]);
    const modes = [dirname(databaseOf(pi)), databaseOf(pi), `${databaseOf(pi)}-wal`].map(
      (path) => statSync(path).mode & 0o777,
    );
    expect(modes).toEqual([0o700, 0o600, 0o600]);
    await pi.session.navigateTree(pi.idOf("saved once"));
    await expect.poll(() => storedNotes(pi), SLOWLY).toEqual(["plan.md=first"]);
  });

  test("is emptied by going back to before the first note", async () => {
    const pi = await startPi();
    await pi.prompt("one", "no notes yet");
    await pi.prompt("two", save("1"), "ok");
    await expect.poll(() => storedNotes(pi), SLOWLY).toEqual(["plan.md=1"]);
    await pi.restart();
    await pi.session.navigateTree(pi.idOf("no notes yet"));
    await expect.poll(() => storedNotes(pi), SLOWLY).toEqual([]);
  });

  test("is whole again after the database is deleted", async () => {
    const pi = await startPi();
    await pi.prompt("one", save("1", "a.md"), "ok");
    await expect.poll(() => storedNotes(pi), SLOWLY).toEqual(["a.md=1"]);
    rmSync(databaseOf(pi));
    await pi.prompt("two", save("2", "b.md"), "ok");
    await expect.poll(() => storedNotes(pi), SLOWLY).toEqual(["a.md=1", "b.md=2"]);
  });

  test("counts take in a resumed session's notes", async () => {
    const entries = [user("kiwi"), note("a.md", "1"), note("b.md", "2"), assistant("pear"), rollover("w0", "w1")];
    const { pi, store } = await withStore((options) => resume(entries, options));
    await found(pi, "kiwi");
    await store.cacheResponse(response("s"), pi.file);
    const counts = await store.counts();
    expect(counts).toMatchObject({ sessions: 1, notes: 2, cachedResponses: 1, indexedItems: 2 });
    await pi.restart();
    expect(counts.bytes).toBe(statSync(databaseOf(pi)).size);
  });

  test("a session with no file is searched in memory, and leaves nothing on disk", async () => {
    const { pi, store } = await withStore(startPi, { inMemory: true, settings: { rankedHistorySearch: true } });
    await pi.prompt("remember the kiwi", save("private"), newContext(), "done");
    expect(await found(pi, "KIWI")).toEqual(["remember the kiwi"]);
    expect(await store.counts()).toEqual({ sessions: 0, notes: 0, cachedResponses: 0, indexedItems: 0, bytes: 0 });
    expect(await store.prune(pi.session.sessionId, [])).toBe(0);
    expect(readdirSync(dirname(databaseOf(pi)))).toEqual(["settings.json"]);
  });
});

test("the remote cache keeps the last response of each source, byte for byte", async () => {
  const { store } = await withStore(startPi);
  const [old, newer, other] = [
    response("s"),
    response("s", { fetchedAtMs: 3 }),
    response("s", { source: "two", fetchedAtMs: 2 }),
  ];
  for (const each of [old, other, newer, response("t")]) await store.cacheResponse(each, "/s.jsonl");
  expect(await store.cachedResponses("s", "key")).toEqual([newer, other]);
  expect(await store.cachedResponses("s", "another")).toEqual([]);
});

describe("prune", () => {
  test("removes all of a session whose file is gone, and its fork keeps the notes", async () => {
    const held = await withStore(startPi, { settings: { rankedHistorySearch: true } });
    const { pi } = held;
    await pi.prompt("about quokkas", save("shared plan"), newContext(), "done");
    await pi.prompt("later", save("PARENT-ONLY", "late.md"), "ok");
    await found(pi, "quokkas");
    const parent = { id: pi.session.sessionId, file: pi.file };
    await held.store.cacheResponse(response(parent.id), parent.file);
    await held.store.counts();
    await pi.runtime.fork(pi.idOf("later"));
    const { store } = held;
    const active = pi.session.sessionId;
    expect(await store.prune(active, [parent.id])).toBe(0);

    rmSync(parent.file);
    expect(await store.missingSessions(active)).toEqual([parent]);
    expect(await store.prune(active, [parent.id])).toBe(1);
    expect(await store.counts()).toMatchObject({ sessions: 1, notes: 1, cachedResponses: 0, indexedItems: 0 });
    const files = [databaseOf(pi), `${databaseOf(pi)}-wal`].filter(existsSync);
    expect(files.map((file) => readFileSync(file, "latin1")).join()).not.toMatch(/PARENT-ONLY|quokkas/);
    expect((await ask(pi, "notes", { action: "read", path: "plan.md" })).file.content).toBe("shared plan");
    expect(await found(pi, "QUOKKAS")).toEqual(["about quokkas"]);
  });

  test("keeps the active session, unknown paths and files that it cannot look at", async () => {
    const { pi, store } = await withStore(startPi);
    const dir = scratchDir();
    writeFileSync(join(dir, "present"), "");
    symlinkSync("loop", join(dir, "loop"));
    symlinkSync(join(dir, "unmounted", "file"), join(dir, "link"));
    const files = {
      active: "gone",
      present: "present",
      link: "link",
      error: "loop/file",
      gone: "gone",
      relative: "x",
      none: "x",
    };
    for (const [id, file] of Object.entries(files)) await store.cacheResponse(response(id), join(dir, file));
    rows(pi, "UPDATE sessions SET file = iif(id = 'none', NULL, 'x.jsonl') WHERE id IN ('none', 'relative')");
    expect(await store.prune("active", Object.keys(files))).toBe(1);
    const kept = rows(pi, "SELECT session_id FROM remote_cache").map((row) => row.session_id);
    expect(kept.sort()).toEqual(["active", "error", "link", "none", "present", "relative"]);
  });

  test("names the cause when the database cannot be used", async () => {
    const { pi, store } = await withStore(startPi);
    mkdirSync(databaseOf(pi), { recursive: true });
    await expect(store.prune("active", [])).rejects.toThrow(/ledger\.sqlite cannot be used: unable to open/);
  });
});

test("a session that is disposed of unannounced leaves no thread, and a later call starts one again", async () => {
  const threads = () => process.report.getReport().workers.length;
  const before = threads();
  const { store } = await withStore(startPi);
  await store.counts();
  expect(threads()).toBe(before + 1);
  await expect.poll(threads, { ...SLOWLY, interval: 500 }).toBe(before);
  expect(await store.counts()).toMatchObject({ notes: 0 });
});
