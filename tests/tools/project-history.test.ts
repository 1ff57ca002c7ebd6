import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getCurrentTools } from "@earendil-works/pi-ai";
import { describe, expect, test } from "vitest";
import { emit, extendsRequest, manage, save, startPi } from "../support/harness.ts";
import { found, resume, search } from "../support/store/scenes.ts";
import {
  ask,
  assistant,
  event,
  exchange,
  note,
  privateCommand,
  user,
  writeSession,
} from "../support/store/sessions.ts";

const ON = { settings: { projectHistory: true } };
const scope = "project";
const folderOf = (pi) => pi.session.sessionManager.getSessionDir();

/** Saves another session of Pi's working directory, last used on `day`. */
function other(pi, id, day, entries, header = {}) {
  const file = writeSession(join(folderOf(pi), `${id}.jsonl`), entries, { id, day, cwd: pi.cwd, ...header });
  utimesSync(file, new Date(day), new Date(day));
  return file;
}

const declaringScope = (request) =>
  getCurrentTools(request.messages)
    .filter((tool) => tool.parameters.properties?.scope)
    .map((tool) => tool.name);

describe("the setting", () => {
  test("while it is off, scope is not declared, not in help and refused", async () => {
    const pi = await startPi();
    other(pi, "a", "2026-03-01", [user("we chose postgres"), note("plan.md", "postgres")]);
    for (const tool of ["history", "notes"]) {
      for (const fields of [{ scope }, { session_id: "a" }]) {
        const result = await pi.use(tool, { action: "search", query: "postgres", ...fields });
        expect(result).toMatchObject({ isError: true, text: expect.stringContaining("projectHistory") });
      }
      expect((await pi.use(tool, {})).text).not.toContain("scope");
    }
    expect(declaringScope(pi.last)).toEqual([]);
    expect(await found(pi, "we chose")).toEqual([]);
  });

  test("it takes effect at the next prompt, both ways, and otherwise leaves the request alone", async () => {
    const pi = await startPi();
    await pi.prompt("one");
    pi.writeSettings({ projectHistory: true });
    expect((await pi.use("history", {})).value.actions.search).toContain("scope?");
    expect(declaringScope(pi.last)).toEqual(["notes", "history"]);
    const before = pi.last;
    await pi.prompt("two");
    expect(extendsRequest(before, pi.last)).toBe(true);
    pi.writeSettings({ projectHistory: false });
    expect((await pi.use("history", { query: "x", scope })).isError).toBe(true);
    expect(declaringScope(pi.last)).toEqual([]);
  });

  test("changing it does not switch a tool back on", async () => {
    const pi = await startPi({ tools: ["read", "notes", "history"] });
    pi.session.setActiveToolsByName(["read", "notes"]);
    pi.writeSettings({ projectHistory: true });
    await pi.prompt("go");
    expect(pi.last.tools).toEqual(["read", "notes"]);
  });
});

describe("history", () => {
  test("an agent finds and reads what it decided in an earlier session", async () => {
    const pi = await startPi(ON);
    await pi.prompt("which database?", save("db: postgres"), "We decided on postgres.");
    pi.session.setSessionName("storage");
    const earlier = { session_id: pi.session.sessionId, session_name: "storage" };
    const { id: item_id, timestamp: date } = pi.branch.find(({ id }) => id === pi.idOf("We decided"));
    await pi.runtime.newSession();
    await pi.prompt("We decided nothing today");
    const { value } = await pi.use("history", { action: "search", query: "We decided", scope });
    expect(value).toMatchObject({ search_mode: "literal", items: [{ ...earlier, item_id, date }] });
    expect((await pi.use("history", { action: "read", item_id, scope })).value.item).toMatchObject({
      ...earlier,
      content: "We decided on postgres.",
    });
    expect((await pi.use("notes", { action: "read", path: "plan.md", scope })).value.file).toMatchObject({
      ...earlier,
      content: "db: postgres",
    });
    expect(await found(pi, "We decided", { scope: "session" })).toEqual(["We decided nothing today"]);
  });

  test("a page of another session's note fits a small model", async () => {
    const pi = await startPi({ ...ON, window: 16_000 });
    other(pi, "a", "2026-03-01", [note("plan.md", "line\n".repeat(8000))]);
    const { file } = (await pi.use("notes", { action: "read", path: "plan.md", scope })).value;
    expect(file).toMatchObject({ session_id: "a", stop_line: 1600, truncated: true, next_start_line: 1601 });
    expect(file.content).toHaveLength(7999);
  });

  test("newest session first, only this directory, a fork's copies once, and in pages", async () => {
    const pi = await startPi(ON);
    const trunk = Array.from({ length: 30 }, (_, n) => ({ ...user(`hit old ${n}`), id: `t${n}` }));
    other(pi, "parent", "2026-03-01", trunk);
    other(pi, "fork", "2026-03-02", [...trunk, user("hit forked")], { day: "2026-03-01" });
    other(pi, "new", "2026-03-03", [user("hit new")]);
    other(pi, "stranger", "2026-03-04", [user("hit elsewhere")], { cwd: `${pi.cwd}-2` });
    const texts = [];
    for (let offset = 0; offset !== undefined; ) {
      const page = await search(pi, "hit", { scope, offset, limit: 7 });
      texts.push(...page.items.map((item) => item.truncated_content));
      offset = page.next_offset;
    }
    expect(texts).toEqual(["hit new", ...trunk.map(({ message }) => message.content), "hit forked"]);
    expect(await found(pi, "hit", { session_id: "parent", recent_first: true, limit: 1 })).toEqual(["hit old 29"]);
    await expect(search(pi, "hit", { scope, session_id: "stranger" })).rejects.toThrow("No other session");
    expect(await ask(pi, "history", { action: "list_windows", scope, limit: 1 })).toEqual({
      windows: [{ session_id: "new", date: "2026-03-03T00:00:00.000Z", window_id: "session:new", item_count: 1 }],
      truncated: true,
    });
  });

  test("what was hidden or removed there stays out, also where other results quoted it", async () => {
    const pi = await startPi(ON);
    await pi.prompt("SECRET-1 request", emit("SECRET-2", 50), "plain reply");
    await pi.use("history", { query: "SECRET" });
    await pi.prompt("tidy", manage("list"), manage("hide", "1"), manage("remove", "3"), "ok");
    const hidden = [pi.idOf("SECRET-1"), pi.idOf("SECRET-2")];
    await pi.runtime.newSession();
    const listed = await ask(pi, "history", { action: "list", scope, limit: 25 });
    expect(listed.truncated).toBe(false);
    expect(JSON.stringify(listed)).toContain("plain reply");
    expect(JSON.stringify(listed)).not.toContain("SECRET-");
    expect(await found(pi, "SECRET-", { scope })).toEqual([]);
    for (const item_id of hidden) expect(await ask(pi, "history", { item_id, scope })).toEqual({ item: null });
  });

  test("a mark takes its whole exchange; private output, Pi's edits and other branches stay out too", async () => {
    const pi = await startPi(ON);
    other(pi, "a", "2026-03-01", [
      user("kiwi unhidden"),
      exchange("bash", { command: "kiwi call" }, "kiwi output"),
      privateCommand("kiwi private"),
      assistant("kiwi edited out"),
      user("kiwi abandoned"),
      { ...event("hidden", { ids: ["a-0", "a-2"] }), parentId: "a-4" },
      event("unhidden", { ids: ["a-0"] }),
      { type: "context_edit", targetId: "a-4", replacement: null },
    ]);
    expect(await found(pi, "kiwi", { scope })).toEqual(["kiwi unhidden"]);
  });

  test("sessions of the older packages keep their rules, notes and archived windows", async () => {
    const pi = await startPi(ON);
    const custom = (customType, data) => ({ type: "custom", customType, data });
    const hidden = { ...user("kiwi hidden").message, timestamp: Date.parse("2026-03-01") };
    const fingerprint = createHash("sha256").update(JSON.stringify(hidden)).digest("hex").slice(0, 32);
    const revision = { id: "r", path: "plan.md", text: "old plan", mode: "replace", createdAt: 1, updatedAt: 1 };
    other(pi, "a", "2026-03-01", [
      user("kiwi hidden"),
      custom("pi-context-manager-state", { hidden: [fingerprint], removed: [], summaries: [] }),
      user("kiwi archived"),
      { type: "branch_summary", summary: "left behind", fromId: "a-2", parentId: "a-1" },
      custom("codex-context-tree-archive", {
        protocol: 1,
        summaryEntryId: "a-3",
        archivedLeafId: "a-2",
        branchBaseId: "a-1",
      }),
      custom("notes-compaction:note:v1", { protocol: 1, sessionId: "a", windowId: "w", runId: "r", revision }),
    ]);
    expect(await found(pi, "kiwi", { scope })).toEqual(["kiwi archived"]);
    expect((await ask(pi, "notes", { action: "read", path: "plan.md", scope })).file.content).toBe("old plan");
  });

  test("PCC's cells do not bring back what they read from history", async () => {
    const pi = await startPi(ON);
    const cell = (tool, code, cellId, output) => {
      const [call, result] = exchange(tool, { code }, output);
      return [call, { ...result, message: { ...result.message, details: { codeMode: true, cellId } } }];
    };
    const cells = [
      cell("exec", "text(await tools.bash())", "1", "kiwi before"),
      cell("exec", "kept = await tools.history(); text(kept)", "2", "kiwi printed"),
      cell("wait", "", "2", "kiwi awaited"),
      cell("exec", "text(kept)", "3", "kiwi later"),
    ];
    other(pi, "a", "2026-03-01", [user("kiwi removed"), ...cells, event("removed", { ids: ["a-0"] })]);
    expect(await found(pi, "kiwi", { scope })).toEqual(["kiwi before"]);
    other(pi, "a", "2026-03-01", cells);
    expect(await found(pi, "kiwi", { scope })).toEqual(["kiwi before", "kiwi later"]);
  });

  test("a session that changes is read again", async () => {
    const pi = await startPi(ON);
    other(pi, "a", "2026-03-01", [user("kiwi")]);
    expect(await found(pi, "kiwi", { scope })).toEqual(["kiwi"]);
    other(pi, "a", "2026-03-01", [user("kiwi"), event("hidden", { ids: ["a-0"] })]);
    expect(await found(pi, "kiwi", { scope })).toEqual([]);
  });

  test("an id that two sessions use needs session_id", async () => {
    const pi = await startPi(ON);
    for (const id of ["a", "b"]) other(pi, id, "2026-03-01", [{ ...user(`from ${id}`), id: "same" }]);
    await expect(ask(pi, "history", { item_id: "same", scope })).rejects.toThrow("Add session_id");
    expect((await ask(pi, "history", { item_id: "same", scope, session_id: "a" })).item.content).toBe("from a");
  });

  test("text is found however the file spells it", async () => {
    const pi = await startPi(ON);
    const file = other(pi, "a", "2026-03-01", [user('say "héllo"\n\tC:\\dir => 東京')]);
    const escaped = readFileSync(file, "utf8").replace(
      /\P{ASCII}/gu,
      (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    for (const query of ['"héllo"\n', "C:\\dir", "=>", "東京"]) {
      writeFileSync(file, `${escaped}${" ".repeat(query.length)}`);
      expect(await found(pi, query, { scope }), query).toHaveLength(1);
    }
  });

  test("old and damaged files are read, and never written", async () => {
    const pi = await startPi(ON);
    await pi.prompt("hello");
    const folder = folderOf(pi);
    const formatOne = [{ type: "session", id: "old", cwd: pi.cwd }, user("kiwi of format one")];
    writeFileSync(
      join(folder, "old.jsonl"),
      `${formatOne.map((line) => JSON.stringify(line)).join("\n")}\n{"type":"mess`,
    );
    writeFileSync(join(folder, "empty.jsonl"), "");
    writeFileSync(join(folder, "data.jsonl"), '{"kiwi":1}\n');
    const snapshot = () =>
      ["old", "empty", "data"]
        .map((name) => join(folder, `${name}.jsonl`))
        .map((file) => [readFileSync(file, "utf8"), statSync(file).mtimeMs]);
    const before = snapshot();
    symlinkSync("loop.jsonl", join(folder, "loop.jsonl"));
    const { items, warnings } = await search(pi, "kiwi", { scope });
    expect(items).toMatchObject([{ session_id: "old" }]);
    expect(warnings).toEqual([expect.stringMatching(/loop\.jsonl.*ELOOP/)]);
    await pi.restart();
    expect((await ask(pi, "history", { item_id: items[0].item_id, scope })).item.content).toBe("kiwi of format one");
    expect(snapshot()).toEqual(before);
  });

  test("a session that was opened from elsewhere still looks in its directory's folder", async () => {
    const pi = await resume([user("hello")], ON);
    const name = `--${pi.cwd.slice(1).replaceAll("/", "-")}--`;
    writeSession(join(pi.agentDir, "sessions", name, "a.jsonl"), [user("kiwi")], { id: "a", cwd: pi.cwd });
    expect(await found(pi, "kiwi", { scope })).toEqual(["kiwi"]);
    expect(readdirSync(join(pi.agentDir, "sessions"))).toEqual([name]);
  });

  test("a scan can be aborted", async () => {
    const pi = await startPi(ON);
    other(pi, "a", "2026-03-01", [user("kiwi")]);
    await expect(ask(pi, "history", { query: "kiwi", scope }, { signal: AbortSignal.abort() })).rejects.toThrow(
      "aborted",
    );
  });
});

describe("notes", () => {
  async function project() {
    const pi = await startPi(ON);
    other(pi, "a", "2026-03-01", [user("hi"), note("plan.md", "use post"), note("plan.md", "gres", "append")]);
    other(pi, "b", "2026-03-02", [user("hi"), note("plan.md", "drop postgres"), note("todo.md", "tests")]);
    return pi;
  }
  const names = ({ files }) => files.map((file) => `${file.session_id} ${file.date.slice(0, 10)} ${file.path}`);

  test("list, search and read name the session and the date", async () => {
    const pi = await project();
    const plans = ["b 2026-03-02 /root/notes/plan.md", "a 2026-03-01 /root/notes/plan.md"];
    expect(names(await ask(pi, "notes", { action: "search", query: "postgres", scope }))).toEqual(plans);
    expect(names(await ask(pi, "notes", { action: "list", path: "plan", scope }))).toEqual(plans);
    expect(await ask(pi, "notes", { action: "list", limit: 2, scope })).toMatchObject({ truncated: true });
    const read = async (more) => (await ask(pi, "notes", { action: "read", path: "plan.md", ...more })).file?.content;
    expect(await read({ scope })).toBe("drop postgres");
    expect(await read({ scope, session_id: "a" })).toBe("use postgres");
    expect(await read({ scope, path: "none.md" })).toBeUndefined();
    expect(await read({})).toBeUndefined();
  });

  test("a write is refused, and changes nothing", async () => {
    const pi = await project();
    const result = await pi.use("notes", { action: "write", path: "plan.md", text: "x", scope });
    expect(result).toMatchObject({ isError: true, text: expect.stringContaining("read-only") });
    expect(pi.eventsOf("note_written")).toEqual([]);
  });
});
