import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { emit, startPi } from "../support/harness.ts";
import { note, user, writeSession } from "../support/store/sessions.ts";

const SAYS_SO = expect.stringContaining("another case");
const contents = ({ items }) => items.map((item) => item.truncated_content);

describe("when the exact case has no match", () => {
  test("history gives the others, says so, and pages through them", async () => {
    const pi = await startPi();
    await pi.prompt("İİ call getLocation(a.b)", emit("x", 0, { text: "GETLOCATION(A.B) Ärger" }), "done");
    const history = async (args) => (await pi.use("history", args)).value;
    const first = await history({ query: "getlocation(a.b)", limit: 1 });
    expect(first).toMatchObject({ items: [{ match_offset: 8 }], next_offset: 1, hint: SAYS_SO });
    expect(await history({ query: "getlocation(a.b)", offset: 2 })).toMatchObject({ items: [{}], hint: SAYS_SO });
    expect((await history({ query: "ärger", role: "tool" })).items).toHaveLength(1);
    expect(await history({ query: "getlocation(a_b)" })).toEqual({
      items: [],
      truncated: false,
      search_mode: "literal",
    });
  });

  test("history keeps to the exact case while it has one, also past its last page", async () => {
    const pi = await startPi();
    await pi.prompt("getLocation", emit("x", 0, { text: "GETLOCATION" }), "done");
    const exact = (await pi.use("history", { query: "getLocation" })).value;
    expect([contents(exact), exact.hint]).toEqual([["getLocation"], undefined]);
    expect((await pi.use("history", { query: "getLocation", offset: 1 })).value.items).toEqual([]);
  });

  test("notes does the same", async () => {
    const pi = await startPi();
    await pi.use("notes", { action: "write", path: "a.md", text: `one\n${"x".repeat(900)}getLocation\nGetLocation` });
    const search = async (query) => (await pi.use("notes", { action: "search", query })).value;
    expect(await search("getlocation")).toMatchObject({
      files: [{ matches: [{ line: expect.stringMatching(/^…x+getLocation$/) }, { line_number: 3 }] }],
      hint: SAYS_SO,
    });
    expect(await search("GetLocation")).toEqual({ files: [expect.objectContaining({ matches: [expect.anything()] })] });
  });

  test("project scope falls back only when no session has the exact case", async () => {
    const pi = await startPi({ settings: { projectHistory: true } });
    for (const [id, text] of Object.entries({ a: "getLocation Ärger", b: "GETLOCATION" })) {
      const file = join(pi.session.sessionManager.getSessionDir(), `${id}.jsonl`);
      writeSession(file, [user(text), note(`${id}.md`, text)], { id, day: "2026-03-01", cwd: pi.cwd });
    }
    for (const tool of ["history", "notes"]) {
      const search = async (query) => {
        const { items, files, hint } = (await pi.use(tool, { action: "search", query, scope: "project" })).value;
        return [(items ?? files).map((hit) => hit.session_id).sort(), hint];
      };
      expect(await search("getlocation")).toEqual([["a", "b"], SAYS_SO]);
      expect(await search("ärger")).toEqual([["a"], SAYS_SO]);
      expect(await search("getLocation")).toEqual([["a"], undefined]);
      expect(await search("nowhere")).toEqual([[], undefined]);
    }
  });
});
