import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { newContext, save } from "../support/harness.ts";
import { PACKAGE_ROOT } from "../support/real-pi.ts";
import { found, RANKED, resume, rows, scratchDir, search } from "../support/store/scenes.ts";
import { ask, assistant, databaseOf, rollover, user } from "../support/store/sessions.ts";

const EARLIER = [user("kiwi first"), assistant("ok"), rollover("w0", "w1")];

/** A session whose database was in use, and was changed while Pi was closed. */
async function after(damage) {
  const pi = await resume(EARLIER);
  await found(pi, "kiwi");
  await pi.restart({}, () => damage(databaseOf(pi), pi));
  return pi;
}

function patch(file, change) {
  const bytes = readFileSync(file);
  writeFileSync(file, change(bytes));
}

/** Saves a note and rolls over, which must work whatever the store does, and then searches. */
async function workAndSearch(pi) {
  await pi.prompt("kiwi second", save("the plan"), newContext(), "done");
  expect(pi.results.filter((result) => result.isError)).toEqual([]);
  expect(pi.eventsOf("rolled_over")).toHaveLength(2);
  expect((await ask(pi, "notes", { action: "read", path: "plan.md" })).file.content).toBe("the plan");
  const answer = await search(pi, "kiwi", { role: "user" });
  expect(answer.items.map((item) => item.truncated_content)).toEqual(["kiwi first", "kiwi second"]);
  return answer;
}

const fellBack = (cause) => ({ search_mode: "literal", warnings: [expect.stringMatching(cause)] });

describe("a database that is rebuilt", () => {
  test.each(
    Object.entries({
      missing: (file) => rmSync(file),
      empty: (file) => writeFileSync(file, ""),
      "not a database": (file) => writeFileSync(file, "garbage ".repeat(1000)),
      "cut short": (file) => patch(file, (bytes) => bytes.subarray(0, 10_000)),
      "damaged past its first page": (file) => patch(file, (bytes) => bytes.fill(0xab, 4096)),
      "without its index table": (_file, pi) => rows(pi, "DROP TABLE terms_1"),
    }),
  )("%s", async (_name, damage) => {
    const pi = await after(damage);
    expect(await workAndSearch(pi)).toMatchObject({ search_mode: RANKED });
    expect(rows(pi, "PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  });
});

describe("a database that cannot be used", () => {
  test("a newer one is left as it is", async () => {
    const pi = await after((_file, pi) => rows(pi, "PRAGMA user_version = 99"));
    const before = readFileSync(databaseOf(pi));
    expect(await workAndSearch(pi)).toMatchObject(fellBack(/schema version 99.*update the package/));
    expect(readFileSync(databaseOf(pi)).equals(before)).toBe(true);
  });

  test("a read-only one", async () => {
    // File modes do not bind root. SQLite treats a file as read-only when byte 18 of its header is above 2.
    const pi = await after((file) => patch(file, (bytes) => bytes.fill(3, 18, 19)));
    expect(await workAndSearch(pi)).toMatchObject(fellBack(/readonly/));
  });

  test("a folder in its place", async () => {
    const pi = await resume(EARLIER);
    mkdirSync(databaseOf(pi));
    expect(await workAndSearch(pi)).toMatchObject(fellBack(/ledger\.sqlite cannot be used/));
  });

  test("a locked one, until the lock is gone", async () => {
    const pi = await after(() => {});
    const holder = new Sqlite(databaseOf(pi));
    onTestFinished(() => holder.close());
    holder.exec("BEGIN EXCLUSIVE");
    expect(await found(pi, "KIWI")).toEqual(["kiwi first"]);
    expect(await workAndSearch(pi)).toMatchObject(fellBack(/locked/));
    holder.exec("ROLLBACK");
    expect(await found(pi, "KIWI")).toEqual(["kiwi first", "kiwi second"]);
    await pi.prompt("carry on");
    await expect.poll(() => rows(pi, "SELECT text FROM notes"), { timeout: 60_000 }).toEqual([{ text: "the plan" }]);
  });

  test("a native module that will not load", async () => {
    const packageRoot = scratchDir();
    const from = (path) => join(PACKAGE_ROOT, path);
    for (const path of [
      "package.json",
      "src",
      "extensions",
      "node_modules/better-sqlite3/lib",
      "node_modules/better-sqlite3/package.json",
    ]) {
      cpSync(from(path), join(packageRoot, path), { recursive: true });
    }
    const { dependencies } = JSON.parse(readFileSync(from("package.json"), "utf8"));
    for (const name of Object.keys(dependencies).filter((name) => name !== "better-sqlite3")) {
      symlinkSync(from(`node_modules/${name}`), join(packageRoot, "node_modules", name));
    }
    expect(await workAndSearch(await resume(EARLIER, { packageRoot }))).toMatchObject(fellBack(/better.sqlite3/));
  });
});

describe("deleting the database between any two steps", () => {
  const word = fc.constantFrom("ant", "Bee", "cat", "dogHouse", "eel", "数据");
  const words = (maxLength) => fc.array(word, { minLength: 1, maxLength, size: "max" }).map((list) => list.join(" "));
  const path = fc.constantFrom("a.md", "b.md");
  const step = fc.oneof(
    { weight: 5, arbitrary: fc.record({ say: words(9), reply: words(9) }) },
    { weight: 2, arbitrary: fc.record({ action: fc.constantFrom("write", "append"), path, text: words(3) }) },
    { weight: 2, arbitrary: fc.constant({ rollover: true }) },
    fc.record({ back: fc.integer({ min: 1, max: 4 }) }),
  );

  async function take(pi, { say, reply, rollover, back, ...write }) {
    if (say) return pi.prompt(say, reply);
    if (rollover) return pi.prompt("move on", save("checkpoint"), newContext(), "done");
    if (!back) return pi.use("notes", write);
    const replies = pi.branch.filter((entry) => entry.message?.stopReason === "stop");
    return pi.session.navigateTree((replies.at(-1 - back) ?? replies[0]).id);
  }

  const QUESTIONS = [
    ...["ant bee", "CAT house eel", "数据"].map((query) => ["history", { query, limit: 25 }]),
    ["history", { query: "cat", recent_first: true }],
    ["history", { action: "list_windows" }],
    ["notes", { action: "list" }],
    ["notes", { action: "read", path: "a.md" }],
    ["notes", { action: "search", query: "ant" }],
  ];

  async function answers(pi) {
    const all = [];
    for (const [tool, args] of QUESTIONS) all.push(await ask(pi, tool, args));
    return all;
  }

  test("changes no answer, not even the order of ranked hits", async () => {
    const steps = await fc.sample(step, { seed: 5, numRuns: 45 });
    const home = scratchDir();
    // Another session in the same database, full of one word: it must not change that word's weight in ours.
    const neighbour = await resume([...Array(200).fill(user("ant")), rollover("w0", "w1")], { home, id: "n" });
    const pi = await resume(EARLIER, { home });
    let rankedHits = 0;
    for (const [index, each] of steps.entries()) {
      await found(neighbour, "ant");
      await take(pi, each);
      const before = await answers(pi);
      const suffixes = index % 2 === 0 ? [""] : ["", "-wal", "-shm"];
      for (const suffix of suffixes) rmSync(databaseOf(pi) + suffix, { force: true });
      expect(await answers(pi), `after step ${index}`).toEqual(before);
      expect(before[0].search_mode).toBe(RANKED);
      rankedHits += before[0].items.length;
    }
    expect(rankedHits).toBeGreaterThan(steps.length);
  });
});
