import { describe, expect, test } from "vitest";
import { advanceClock, call, save, startPi } from "../support/harness.ts";

async function start(options = {}) {
  const pi = await startPi(options);
  const notes = async (args) => (await pi.use("notes", args)).value;
  return { pi, notes };
}

describe("notes", () => {
  test("write replaces, append adds no separator, and each event holds only its own text", async () => {
    const { pi, notes } = await start();
    expect(await notes({ action: "append", path: "a/log.md", text: "one" })).toEqual({
      file: { path: "/root/notes/a/log.md" },
    });
    await notes({ action: "append_to_file", address: "/root/notes/a/log.md", content: "\ntwo" });
    expect(await notes({ action: "read", path: "a/log.md" })).toEqual({
      file: {
        path: "/root/notes/a/log.md",
        content: "one\ntwo",
        start_line: 1,
        stop_line: 2,
        total_lines: 2,
        append_only: true,
      },
    });
    await notes({ action: "write", path: "a/log.md", text: "" });
    expect((await notes({ action: "read", path: "a/log.md" })).file).toMatchObject({ content: "" });
    expect(await notes({ action: "read", path: "__proto__" })).toEqual({ file: null });
    expect(pi.events.map((event) => event.text)).toEqual(["one", "\ntwo", ""]);
  });

  test.each([
    [2, 3, "b\nc"],
    [-2, null, "c\nd"],
    [0, -3, "a\nb"],
    [-99, 99, "a\nb\nc\nd"],
    ["3", "2", ""],
  ])("lines %j to %j", async (start_line, stop_line, content) => {
    const { notes } = await start();
    await notes({ action: "write", path: "n", text: "a\nb\nc\nd" });
    expect((await notes({ action: "read", path: "n", start_line, stop_line })).file.content).toBe(content);
  });

  test("a long read is paged without loss, even inside one line", async () => {
    const { notes } = await start({ window: 2_000_000 });
    const text = `${"short line\n".repeat(5000)}x${"😀".repeat(40_000)}\n\nend`;
    await notes({ action: "write", path: "n", text });
    let whole = "";
    for (let next = {}; next; ) {
      const { file } = await notes({ action: "read", path: "n", ...next });
      expect(file.content.length).toBeLessThanOrEqual(32_000);
      expect(file.content.isWellFormed()).toBe(true);
      whole += file.content + (file.truncated && !file.next_offset_chars ? "\n" : "");
      next = file.truncated && { start_line: file.next_start_line, offset_chars: file.next_offset_chars };
    }
    expect(whole).toBe(text);
  });

  test("a page fits a small window", async () => {
    const { pi, notes } = await start({ window: 16_000 });
    await pi.prompt("go", save("line\n".repeat(8000)), call("new_context"), "ok");
    expect((await notes({ action: "read", path: "plan.md" })).file.content.length).toBeLessThanOrEqual(8000);
  });

  test("a page that was asked for in the middle of a character says where to read on", async () => {
    const { notes } = await start({ window: 16_000 });
    await notes({ action: "write", path: "n", text: `😀${"x".repeat(9000)}` });
    const { file } = await notes({ action: "read", path: "n", offset_chars: 1 });
    expect(file).toMatchObject({ offset_chars: 0, next_offset_chars: file.content.length });
  });

  test("list and search", async () => {
    const { notes } = await start();
    for (const path of ["b.md", "dir/c.md", "a.md", "b.md"]) {
      advanceClock(1000);
      await notes({ action: "write", path, text: `Needle in ${path}\nneedle\nNeedle again` });
    }
    const names = async (args) => (await notes(args)).files.map((file) => file.path.slice("/root/notes/".length));
    expect(await names({ action: "list" })).toEqual(["a.md", "b.md", "dir/c.md"]);
    expect(await names({ action: "list", prefix: "dir/" })).toEqual(["dir/c.md"]);
    expect(await names({ action: "list", file_order_by: "updated_at", file_order: "descending" })).toEqual([
      "b.md",
      "a.md",
      "dir/c.md",
    ]);
    expect(await notes({ action: "list", file_order_by: "created_at", max_results: 1 })).toMatchObject({
      files: [{ path: "/root/notes/b.md", created_at: expect.stringMatching(/Z$/) }],
      truncated: true,
    });
    expect(await names({ action: "search", query: "Needle", recent_first: true })).toEqual([
      "a.md",
      "dir/c.md",
      "b.md",
    ]);
    expect(await notes({ action: "search", query: "Needle", path: "a", max_matches_per_file: 1 })).toEqual({
      files: [{ path: "/root/notes/a.md", matches: [{ line_number: 1, line: "Needle in a.md" }], truncated: true }],
    });
  });

  test("help, a JSON string and blank optional fields are accepted", async () => {
    const { notes } = await start();
    expect((await notes({})).actions.write).toBe("path text");
    expect(await notes({ action: "help" })).toEqual(await notes({}));
    await notes(JSON.stringify({ action: "write", path: "n", text: "kept" }));
    const filledIn = { action: "read", path: "n", text: "", query: null, start_line: 0, limit: 5 };
    expect((await notes(filledIn)).file.content).toBe("kept");
  });

  test("bad input names the field and changes nothing", async () => {
    const { pi } = await start({ window: 2_000_000 });
    const cases = [
      [{ action: "write", path: "n" }, "text is missing"],
      [{ action: "write", path: "n", text: "a", content: "b" }, "two different values for text"],
      [{ action: "write", path: "n", text: { a: 1 } }, "text must be a string"],
      [{ action: "write", path: "n", text: "a", mode: "x" }, 'Unknown field "mode"'],
      [{ action: "write", path: "../n", text: "a" }, '".."'],
      [{ action: "write", path: "/etc/passwd", text: "a" }, "not under an agent's notes"],
      [{ action: "write", path: "/root/other/notes/n", text: "a" }, "/root/other"],
      [{ action: "write", path: "n".repeat(501), text: "a" }, "longer than 500"],
      [{ action: "write", path: "n", text: "é".repeat(500_001) }, "1,000,000 UTF-8 bytes"],
      [{ action: "search", query: "q".repeat(2001) }, "at most 2000"],
      [{ action: "list", limit: 0 }, "limit must be a whole number from 1"],
      [{ action: "delete", path: "n" }, "write, append, read, list, search"],
    ];
    await pi.prompt("go", ...cases.map(([args]) => call("notes", args)), "ok");
    expect(pi.results).toMatchObject(
      cases.map(([, cause]) => ({ isError: true, text: expect.stringContaining(cause) })),
    );
    expect(pi.events).toEqual([]);
  });

  test("follow the branch", async () => {
    const { pi, notes } = await start();
    await pi.prompt("first", save("old"), "ok");
    await pi.prompt("second", save("new"), "ok");
    await pi.restart();
    expect((await notes({ action: "read", path: "plan.md" })).file.content).toBe("new");
    await pi.runtime.fork(pi.idOf("second"));
    expect((await notes({ action: "read", path: "plan.md" })).file.content).toBe("old");
  });

  test("200 appends of 500 bytes add less than 200 KB of our entries", async () => {
    const { pi, notes } = await start({ settings: { autoFold: false } });
    await pi.prompt(
      "go",
      Array.from({ length: 200 }, () => call("notes", { action: "append", path: "log", text: `${"x".repeat(499)}\n` })),
      "ok",
    );
    expect(JSON.stringify(pi.branch.filter((entry) => entry.customType === "context-ledger")).length).toBeLessThan(
      200_000,
    );
    expect((await notes({ action: "read", path: "log" })).file.total_lines).toBe(201);
  });

  test("codemode scripts get values", async () => {
    const { pi } = await start({ piSettings: { defaultTools: ["+codemode"] } });
    const code = `await tools.notes({ action: "write", path: "n", text: "FROM SCRIPT" });
      const note = await tools.notes({ action: "read", path: "n" });
      const found = await tools.history({ query: "use codemode" });
      const room = await tools.get_context_remaining({});
      return [note.file.content, found.items[0].role, room.contextWindow].join("|");`;
    expect((await pi.use("codemode", { code })).text).toContain("FROM SCRIPT|user|200000");
  });
});
