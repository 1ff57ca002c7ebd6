import { describe, expect, test } from "vitest";
import { call, emit, filler, manage, newContext, PNG, save, startPi } from "../support/harness.ts";

const TYPED = 'say "hi"\n\tto C:\\dir';

async function twoWindows() {
  const pi = await startPi();
  await pi.run(
    () => pi.session.prompt("OPENING", { images: [PNG] }),
    { thinking: "PONDER", calls: [call("write", { path: "f.txt", content: TYPED })] },
    "ok",
  );
  await pi.session.executeBash("echo PRIVATE", undefined, { excludeFromContext: true });
  await pi.session.executeBash("echo SHARED");
  await pi.prompt(
    "next",
    manage("remove", "2"),
    emit("x", 0, { text: `${filler("LONG", 5000)} NEEDLE 😀 tail` }),
    save("state"),
    newContext(),
    "ok",
  );
  const history = async (args) => (await pi.use("history", args)).value;
  return { pi, history };
}

describe("history", () => {
  test("lists windows and items, with filters", async () => {
    const { pi, history } = await twoWindows();
    const { windows } = await history({ action: "list_windows" });
    expect(windows).toEqual([
      { window_id: `session:${pi.session.sessionId}`, item_count: 14 },
      { window_id: pi.eventsOf("rolled_over")[0].windowId, item_count: 3 },
    ]);
    const first = await history({
      action: "list_items",
      window_id: windows[0].window_id,
      role: "user",
      max_chars_per_item: 8,
    });
    expect(first.items.map((item) => item.truncated_content)).toEqual(["OPENING\n", "$ echo S", "next"]);
    const { items } = await history({ action: "list", tool_namespace: "notes", recent_first: true });
    expect(items).toMatchObject([
      { role: "tool", tool_name: "notes" },
      { role: "assistant", tool_namespace: "notes" },
    ]);
  });

  test("search shows the match, with an offset that read takes", async () => {
    const { history } = await twoWindows();
    const found = await history({ query: "NEEDLE", role: "tool" });
    expect(found).toMatchObject({
      search_mode: "literal",
      truncated: false,
      items: [{ truncated_content: expect.stringContaining("pad NEEDLE 😀 tail") }],
    });
    const [{ item_id, match_offset }] = found.items;
    expect((await history({ action: "read", item_id, offset_chars: match_offset, limit_chars: 8 })).item).toMatchObject(
      {
        content: "NEEDLE ",
        next_offset_chars: match_offset + 7,
      },
    );
  });

  test("search finds arguments as typed and as shown, in removed messages, and never its own calls", async () => {
    const { history } = await twoWindows();
    for (const query of [TYPED, '"path":"f.txt"', "PONDER", TYPED]) {
      expect((await history({ query })).items, query).toMatchObject([{ role: "assistant", tool_name: "write" }]);
    }
    expect((await history({ query: TYPED })).items[0].truncated_content).toContain('say \\"hi\\"');
  });

  test("pages reach every item once", async () => {
    const pi = await startPi();
    await pi.prompt(
      "go",
      Array.from({ length: 40 }, (_, index) => emit(`HIT${index}`, 300)),
      "ok",
    );
    const seen = [];
    for (let offset = 0; offset !== undefined; ) {
      const { value, text } = await pi.use("history", { query: "HIT", role: "tool", limit: 99, offset });
      expect(text.length).toBeLessThanOrEqual(8000);
      seen.push(...value.items.map((item) => item.truncated_content.split(" ")[0]));
      offset = value.next_offset;
    }
    expect(seen).toEqual(Array.from({ length: 40 }, (_, index) => `HIT${index}`));
  });

  test("read needs only the id, and returns images", async () => {
    const { pi, history } = await twoWindows();
    expect((await history({ item_id: pi.idOf("OPENING") })).item).toMatchObject({
      role: "user",
      content: "OPENING\n[image]",
    });
    expect(pi.last.turns.at(-1).content[1]).toEqual(PNG);
    expect(await history({ action: "read", item_id: "nothing" })).toEqual({ item: null });
    expect((await pi.use("history", { action: "read" })).text).toContain("item_id is missing");
  });

  test("output of !! is in no result", async () => {
    const { pi, history } = await twoWindows();
    const { id } = pi.branch.find((entry) => entry.message?.excludeFromContext);
    expect(await history({ item_id: id })).toEqual({ item: null });
    expect((await history({ query: "PRIVATE" })).items).toEqual([]);
    expect((await history({ query: "SHARED" })).items).toHaveLength(1);
  });
});
