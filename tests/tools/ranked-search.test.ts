import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { newContext, save, startPi } from "../support/harness.ts";
import { found, RANKED, resume, rows, search } from "../support/store/scenes.ts";
import { ask, assistant, exchange, privateCommand, rollover, user } from "../support/store/sessions.ts";

const retired = (...texts) => resume([...texts.map(user), rollover("w0", "w1")]);

describe("matching", () => {
  test("a real rollover makes earlier words searchable, and the hit can be read", async () => {
    const pi = await startPi({ settings: { rankedHistorySearch: true } });
    await pi.prompt("Which Café stays open late?", "The one by the harbour.");
    await pi.prompt("move on", save("nothing open"), newContext(), "done");
    const { value } = await pi.use("history", { query: "LATE cafe" });
    const item_id = pi.idOf("Which Café");
    expect(value).toMatchObject({ search_mode: RANKED, truncated: false, items: [{ item_id, role: "user" }] });
    expect((await ask(pi, "history", { item_id })).item.content).toBe("Which Café stays open late?");
  });

  test("it is off by default", async () => {
    const pi = await resume([user("Alpha beta"), rollover("w0", "w1")], { settings: {} });
    expect(await search(pi, "beta alpha")).toEqual({ items: [], truncated: false, search_mode: "literal" });
  });

  test("every word must match, and words are whole", async () => {
    const pi = await retired("red apple", "red pear", "bored apples");
    expect(await found(pi, "apple red")).toEqual(["red apple"]);
    expect(await search(pi, "apple pear")).toMatchObject({ items: [], hint: expect.stringContaining('"w1"') });
  });

  test("identifiers, accents and CJK are split alike in text and query", async () => {
    const cases = {
      "edit src/fooBar_baz.ts": ["bar", "BAZ", "foobar", "foo_bar", "fooBar_baz.ts", "src/foo"],
      "call parseHTTPReply on userIDs": ["http", "reply parse", "parse_http_reply", "ids"],
      "rename getUserName": ["userName", "username", "GETUSER"],
      "pushed to github": ["GitHub"],
      "Straße in Łódź, İstanbul, ΟΔΟΣ": ["STRASSE", "lodz", "istanbul", "οδος"],
      "re\u0301sume\u0301 ＡＢＣ": ["résumé", "resume", "abc"],
      使用Redis缓存数据库存储: ["redis", "缓存", "数据", "数据库", "存储 缓存", "Redis缓存"],
      東京都でサーバーを再起動した: ["東京", "サーバー", "起動", "ｻｰﾊﾞｰ"],
      "데이터베이스를 수정했다": ["데이터베이스", "수정"],
      ภาษาไทยง่าย: ["ไทย"],
      "किताब पढ़ो": ["किताब"],
    };
    const pi = await retired(...Object.keys(cases));
    for (const [text, queries] of Object.entries(cases)) {
      for (const query of queries) expect(await found(pi, query), query).toEqual([text]);
    }
    for (const query of ["缓慢", "サーハー", "कताब", "oob"]) expect(await found(pi, query), query).toEqual([]);
  });

  test("operators and quotes are only text", async () => {
    const pi = await retired("cats or dogs", "cats", "dogs not near terms", "catsup");
    expect(await found(pi, "cats OR dogs")).toEqual(["cats or dogs"]);
    expect(await found(pi, "dogs NOT")).toEqual(["dogs not near terms"]);
    for (const query of ['"cats', "cats*", "^cats", "-cats", "(cats)", "cats\u0000", "{cats}:", "'cats';--"]) {
      expect(await found(pi, query), query).toEqual(["cats", "cats or dogs"]);
    }
    expect(await found(pi, "terms:NEAR(dogs)")).toEqual(["dogs not near terms"]);
    const longest = Array.from({ length: 330 }, (_, index) => `a${index}B`).join(" ");
    expect(await search(pi, longest)).toMatchObject({ items: [], search_mode: RANKED });
    await expect(search(pi, '"*"')).rejects.toThrow("needs a word");
  });
});

describe("order and excerpts", () => {
  test("BM25 puts the densest first, and recent_first the newest", async () => {
    const texts = ["zebra among many other words of no weight", "zebra zebra", "zebra and friends", "a", "b", "c", "d"];
    const pi = await retired(...texts);
    expect(await found(pi, "zebra")).toEqual([texts[1], texts[2], texts[0]]);
    expect(await found(pi, "zebra", { recent_first: true })).toEqual([texts[2], texts[1], texts[0]]);
  });

  test("pages give every hit once, within the size of a page", async () => {
    const pi = await retired(...Array.from({ length: 60 }, (_, n) => `${"x ".repeat(200)}hit ${n}${" y".repeat(200)}`));
    const ids = [];
    for (let offset = 0; offset !== undefined; ) {
      const page = await search(pi, "hit", { offset, limit: 25 });
      expect(JSON.stringify(page).length).toBeLessThanOrEqual(8000);
      ids.push(...page.items.map((item) => item.item_id));
      offset = page.next_offset;
    }
    expect(ids).toEqual(Array.from({ length: 60 }, (_, n) => `s-${n}`));
    expect(await search(pi, "hit", { offset: 1e30 })).toMatchObject({ items: [], search_mode: RANKED });
  });

  test("the excerpt is where the words meet, and its offset is one that read takes", async () => {
    const text = `Otter alone. ${"😀 filler ".repeat(300)}The Ötter met a heron.${" more".repeat(300)}`;
    const pi = await resume([
      user("hi"),
      assistant(text, { type: "thinking", thinking: "mulling" }),
      rollover("w0", "w1"),
    ]);
    const [hit] = (await search(pi, "heron otter")).items;
    expect(hit.truncated_content).toContain("Ötter met a heron");
    expect(hit.truncated_content.isWellFormed()).toBe(true);
    const { item } = await ask(pi, "history", { item_id: hit.item_id, offset_chars: hit.match_offset });
    expect(item.content).toMatch(/^Ötter met/);
    expect(item.total_chars).toBe(hit.content_chars);
  });
});

describe("what it covers", () => {
  const entries = [
    user("kiwi asked"),
    exchange("bash", { command: "kiwi called" }, "kiwi printed"),
    privateCommand("kiwi topsecret"),
    assistant("kiwi replied", { type: "thinking", thinking: "kiwi mulled" }),
    rollover("w0", "w1"),
    user("kiwi later"),
    rollover("w1", "w2"),
    user("kiwi live"),
  ];

  test("only user messages and visible replies that were left behind, as terms in no order", async () => {
    const pi = await resume(entries);
    expect(await found(pi, "KIWI")).toEqual(["kiwi asked", "kiwi replied", "kiwi later"]);
    expect(await found(pi, "KIWI", { role: "assistant" })).toEqual(["kiwi replied"]);
    expect(await found(pi, "KIWI", { role: "user", window_id: "w0", agent_name: "/root" })).toEqual(["kiwi asked"]);
    expect(await found(pi, "KIWI", { window_id: "w1" })).toEqual(["kiwi later"]);
    expect(await found(pi, "KIWI", { window_id: "unknown" })).toEqual([]);
    rows(pi, "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(terms_1, instance)");
    const terms = rows(pi, "SELECT term FROM vocabulary ORDER BY doc, offset").map(({ term }) => term);
    expect(terms).toEqual(["asked", "kiwi", "kiwi", "replied", "kiwi", "later"]);
    expect(rows(pi, "SELECT terms FROM terms_1 WHERE terms IS NOT NULL")).toEqual([]);
  });

  test("! output and extensions' messages count as the user's, but notices do not", async () => {
    const { message } = privateCommand("kiwi shown");
    const custom = (customType, content, details) => ({ type: "custom_message", customType, content, details });
    const pi = await resume([
      { type: "message", message: { ...message, excludeFromContext: false } },
      privateCommand("kiwi topsecret"),
      custom("subagent", "kiwi reported"),
      custom("context-ledger", "kiwi noticed", { v: 1, type: "roles_listed", by: "auto" }),
      custom("context-manager-threshold", "kiwi noticed", { level: 30 }),
      rollover("w0", "w1"),
    ]);
    expect(await found(pi, "KIWI", { role: "user" })).toEqual(["kiwi reported", "$ cat key\nkiwi shown"]);
  });

  test("tool history and a live window stay literal", async () => {
    const pi = await resume(entries);
    for (const filter of [{ role: "tool" }, { tool_name: "bash" }, { window_id: "w2" }]) {
      expect(await search(pi, "KIWI", filter)).toMatchObject({
        search_mode: "literal",
        hint: expect.stringContaining("another case"),
      });
      expect((await found(pi, "kiwi", filter)).length).toBeGreaterThan(0);
    }
  });

  test("before any rollover the one window is live", async () => {
    const pi = await resume([user("kiwi live")]);
    expect(await search(pi, "kiwi")).toMatchObject({ search_mode: "literal", items: [{ item_id: "s-0" }] });
  });

  test("a compaction leaves behind only what it did not keep", async () => {
    const compaction = { type: "compaction", summary: "kiwi summary", firstKeptEntryId: "s-1", tokensBefore: 9 };
    const pi = await resume([user("kiwi dropped"), user("kiwi kept"), compaction]);
    expect(await found(pi, "KIWI")).toEqual(["kiwi dropped"]);
    expect(await search(pi, "kiwi", { window_id: "session:s" })).toMatchObject({ search_mode: "literal" });
  });

  test("a window that PCC archived on a side branch", async () => {
    const manifest = { protocol: 1, summaryEntryId: "s-2", archivedLeafId: "s-1", branchBaseId: "s-0" };
    const pi = await resume([
      user("kiwi base"),
      user("kiwi archived"),
      { type: "branch_summary", summary: "left behind", fromId: "s-1", parentId: "s-0" },
      { type: "custom", customType: "codex-context-tree-archive", data: manifest },
      user("kiwi last"),
      rollover("w0", "w1"),
      user("kiwi live"),
    ]);
    expect(await found(pi, "KIWI")).toEqual(["kiwi base", "kiwi archived", "kiwi last"]);
  });

  test("only the selected branch", async () => {
    const pi = await resume([user("kiwi trunk"), assistant("ok"), user("kiwi left"), rollover("w0", "w1")]);
    expect(await found(pi, "kiwi")).toEqual(["kiwi trunk", "kiwi left"]);
    await pi.session.navigateTree("s-1");
    await pi.prompt("kiwi right", save("n"), newContext(), "done");
    expect(await found(pi, "kiwi")).toEqual(["kiwi trunk", "kiwi right"]);
    await pi.session.navigateTree("s-3");
    expect(await found(pi, "kiwi")).toEqual(["kiwi trunk", "kiwi left"]);
  });

  test("a session file that was edited by hand is indexed again", async () => {
    const pi = await retired("the password is hunter2");
    expect(await found(pi, "hunter2")).toHaveLength(1);
    await pi.restart({}, (file) => writeFileSync(file, readFileSync(file, "utf8").replace("hunter2", "XXXXXXX")));
    expect(await found(pi, "hunter2")).toEqual([]);
    expect(await found(pi, "xxxxxxx")).toHaveLength(1);
  });
});

describe("indexing", () => {
  const many = [...Array.from({ length: 3500 }, (_, n) => user(`message number${n}`)), rollover("w0", "w1")];

  async function progressOf(pi, query) {
    const shown = [];
    const onUpdate = (update) => shown.push(update.content[0].text.replace("Indexing earlier messages: ", ""));
    expect((await ask(pi, "history", { query }, { onUpdate })).items).toHaveLength(1);
    return shown;
  }

  test("shows progress, and then handles only new entries, also after a restart", async () => {
    const pi = await resume(many);
    expect(await progressOf(pi, "NUMBER3499")).toEqual([
      "0 of 3,500",
      "1,000 of 3,500",
      "2,000 of 3,500",
      "3,000 of 3,500",
    ]);
    await pi.restart();
    expect(await progressOf(pi, "NUMBER7")).toEqual([]);
    pi.session.sessionManager.appendMessage({ role: "user", content: "fresh", timestamp: 1 });
    pi.session.sessionManager.appendCompaction("summary", null, 0);
    expect(await progressOf(pi, "FRESH")).toEqual(["3,500 of 3,501"]);
  });

  test("the wait can be aborted, and the next search works", async () => {
    const pi = await resume(many);
    const controller = new AbortController();
    const options = { signal: controller.signal, onUpdate: () => controller.abort() };
    await expect(ask(pi, "history", { query: "number7" }, options)).rejects.toThrow("aborted");
    expect(await found(pi, "NUMBER3499")).toEqual(["message number3499"]);
  });

  test("runs in the background after a run, with no search", async () => {
    const pi = await resume(many);
    await pi.prompt("hello");
    await expect
      .poll(() => rows(pi, "SELECT indexed_items FROM sessions"), { timeout: 60_000 })
      .toEqual([{ indexed_items: 3500 }]);
  });

  test("searches made at once all get their answer", async () => {
    const pi = await resume(many);
    const answers = await Promise.all([1, 2000, 3499].map((n) => found(pi, `NUMBER${n}`)));
    expect(answers).toEqual([["message number1"], ["message number2000"], ["message number3499"]]);
  });
});
