import { expect, test } from "vitest";
import { call, emit, filler, newContext, occurrences, save, startPi, wireOf } from "../../support/harness.ts";

const iso = (ms) => new Date(ms).toISOString();
const file = (path, text, operation = "local_replacement") => ({
  path,
  text,
  createdAt: 1000,
  updatedAt: 2000,
  operation,
});
const snapshotOf = (...files) => ({ protocol: 1, timestamp: 3000, files });

/** A Pi without this package, and writers of the entries that pi-notes-compaction and PCC leave. */
async function oldPi(options = {}) {
  const pi = await startPi({ withPackage: false, ...options });
  const session = () => pi.session.sessionManager;
  const custom = (type, data) => session().appendCustomEntry(type, data);
  const identity = (number) => ({
    firstWindowId: "w0",
    currentWindowId: `w${number}`,
    ...(number > 0 && { previousWindowId: `w${number - 1}` }),
    windowNumber: number,
  });
  const marker = (type, number, details) =>
    session().appendCustomMessageEntry(type, `MARKER-${number}`, false, details);
  return {
    pi,
    session,
    custom,
    note: (path, text, mode = "replace", more = {}) =>
      custom("notes-compaction:note:v1", {
        protocol: 1,
        revision: { id: "r", path, text, mode, createdAt: 1000, updatedAt: 2000 },
        ...more,
      }),
    pccNote: (action, path, text) => custom("codex-context-note", { protocol: 1, action, path, text, timestamp: 4000 }),
    window: (number, more = {}) =>
      marker("notes-compaction:window:v1", number, {
        protocol: 1,
        kind: "window",
        identity: identity(number),
        trim: number > 0,
        ...more,
      }),
    pccWindow: (number, more = {}) =>
      marker("codex-context-window", number, { contextManagement: { kind: "window", ...identity(number), ...more } }),
    anchor: (id) => session().appendCompaction("", id, 0, { "pi-notes-compaction/window-checkpoint": 1 }, true),
    swap: () => pi.restart({ withPackage: true }),
    read: async (path) => (await pi.use("notes", { action: "read", path })).value.file,
    history: async (args) => (await pi.use("history", args)).value,
  };
}

test("their notes open with their text, times and mode, and ours build on them", async () => {
  const { pi, note, swap, read } = await oldPi();
  await pi.prompt("start");
  note("plan.md", "one");
  note("plan.md", "one two");
  note("a/notes/log.md", "first", "append");
  note("a/notes/log.md", "first second", "append");
  await swap();
  expect(await read("plan.md")).toEqual({
    path: "/root/notes/plan.md",
    content: "one two",
    start_line: 1,
    stop_line: 1,
    total_lines: 1,
  });
  const { files } = (await pi.use("notes", { action: "list", path: "plan", file_order_by: "created_at" })).value;
  expect(files).toEqual([{ path: "/root/notes/plan.md", created_at: iso(1000), updated_at: iso(2000) }]);
  await pi.use("notes", { action: "append", path: "a/notes/log.md", text: " third" });
  await pi.restart();
  expect(await read("a/notes/log.md")).toMatchObject({ content: "first second third", append_only: true });
});

test("PCC's appends are deltas, a snapshot clears, and a handoff merges", async () => {
  const { pi, session, custom, pccNote, swap, read } = await oldPi();
  await pi.prompt("start");
  pccNote("write", "/root/notes/cleared.md", "gone");
  custom(
    "codex-context-note-snapshot",
    snapshotOf(file("/root/notes/kept.md", "a"), file("over.md", "b", "local_append_overlay")),
  );
  pccNote("append", "/root/notes/kept.md", "+1");
  session().branchWithSummary(session().getLeafId(), "left", {
    codexContextNoteHandoff: snapshotOf(file("handed.md", "c")),
  });
  await swap();
  expect(await read("cleared.md")).toBeNull();
  expect(await read("kept.md")).toMatchObject({ content: "a+1" });
  expect(await read("over.md")).toMatchObject({ content: "b", append_only: true });
  expect(await read("handed.md")).toMatchObject({ content: "c" });
});

test.each([
  ["own", {}, true],
  ["routed", { origin: "routed" }, false],
])("their %s note as the checkpoint of our next brief", async (_name, more, quoted) => {
  const { pi, note, swap } = await oldPi({ window: 20_000, settings: { normalCompaction: true } });
  await pi.prompt(filler("old", 2500));
  await pi.prompt(filler("newer", 2500));
  note("plan.md", "THEIR-PLAN", "replace", more);
  await swap();
  await pi.compact();
  await swap();
  await pi.prompt("go on");
  expect(pi.last.text.includes("THEIR-PLAN")).toBe(quoted);
});

test.each([
  ["pi-notes-compaction cut in its hook", (old) => old.window(1)],
  ["pi-notes-compaction cut with an empty compaction", (old) => old.anchor(old.window(1))],
  ["PCC cut", (old) => old.pccWindow(1, { trimPreviousWindow: true })],
])("a window that %s stays cut, also once this package is removed", async (_how, cut) => {
  const old = await oldPi();
  const { pi } = old;
  await pi.prompt("RETIRED", emit("OLD-OUTPUT"), "done");
  cut(old);
  await old.swap();
  await pi.prompt("first");
  const first = pi.last;
  expect(first.text).not.toMatch(/RETIRED|OLD-OUTPUT|<summary>\s*<\/summary>/);
  expect(occurrences(first, "MARKER-1")).toBe(1);
  expect(pi.events.map(({ type }) => type)).toEqual(["anchored"]);
  await pi.prompt("second");
  expect(pi.last.turns.slice(0, first.turns.length).map(wireOf)).toEqual(first.turns.map(wireOf));

  const { items } = await old.history({ action: "search", query: "RETIRED", window_id: "w0" });
  expect(items).toHaveLength(1);
  await pi.restart({ withPackage: false });
  await pi.prompt("bare");
  expect(pi.last.text).not.toMatch(/OLD-OUTPUT|<summary>\s*<\/summary>/);
});

test("their kept tail stays, and an untrimmed window cuts nothing", async () => {
  const { pi, window, swap } = await oldPi();
  await pi.prompt("RETIRED");
  await pi.prompt("TAIL");
  window(1, { tail: { mode: "turns", firstKeptEntryId: pi.idOf("TAIL") } });
  await pi.prompt("MIDDLE");
  window(2, { trim: false });
  await swap();
  await pi.prompt("go on");
  expect(pi.last.text.match(/RETIRED|TAIL|MIDDLE|MARKER-./g)).toEqual(["TAIL", "MARKER-1", "MIDDLE", "MARKER-2"]);
});

test("what their window retired does not reach Pi's summariser", async () => {
  const { pi, window, swap } = await oldPi({ window: 20_000, settings: { normalCompaction: true } });
  await pi.prompt("start", call("bash", { command: "echo RETIRED" }), "done");
  window(1);
  await pi.prompt(filler("LIVE", 2500));
  await pi.prompt(filler("newest", 2500));
  await swap();
  await pi.compact();
  expect(pi.summaries[0].text).toContain("LIVE");
  expect(pi.summaries[0].text).not.toContain("RETIRED");
  await pi.prompt("go on");
  expect(pi.last.text).not.toContain("RETIRED");
});

test("history keeps their window ids, leaves out their markers, and knows PCC's developer messages", async () => {
  const { pi, session, window, swap, history } = await oldPi();
  await pi.prompt("opening");
  window(0);
  await swap();
  expect((await history({ action: "list_windows" })).windows.map((each) => each.window_id)).toEqual(["w0"]);
  window(1);
  window(1, { kind: "identity", trim: false });
  window(1, { kind: "reminder", trim: false });
  const tag = { "@howaboua/pi-codex-conversion/developer-message": { protocol: 1, id: "d" } };
  const id = session().appendCustomMessageEntry("pcc-mode", "GUIDANCE", false, tag);
  await pi.prompt("roll over", save("state"), newContext(), "ok");
  const { windows } = await history({ action: "list_windows" });
  expect(windows.map((each) => each.window_id)).toEqual(["w0", "w1", pi.eventsOf("rolled_over")[0].windowId]);
  expect((await history({ action: "search", query: "MARKER" })).items).toEqual([]);
  expect((await history({ action: "list", role: "developer" })).items).toMatchObject([
    { item_id: id, role: "developer" },
  ]);
});

test("history holds the branches that PCC archived, in order and by window", async () => {
  const { pi, session, custom, pccWindow, swap, history } = await oldPi();
  await pi.prompt("TEXT-base");
  const base = session().getLeafId();
  const ids = [];
  // The second archive leaves from the same base, so the first manifest is itself off the branch.
  for (const number of [0, 1]) {
    const boundaryEntryId = pccWindow(number);
    await pi.prompt(`TEXT-${number}`);
    ids.push(pi.idOf(`TEXT-${number}`));
    const archivedLeafId = session().getLeafId();
    const summaryEntryId = session().branchWithSummary(base, "left behind");
    const manifest = { windowId: `w${number}`, boundaryEntryId, summaryEntryId, archivedLeafId, branchBaseId: base };
    custom("codex-context-tree-archive", { protocol: 1, strategy: "codex-context-tree", ...manifest });
  }
  pccWindow(2);
  await swap();
  await pi.prompt("TEXT-2");
  expect(pi.last.text.match(/TEXT-\w+/g)).toEqual(["TEXT-base", "TEXT-2"]);
  const { items } = await history({ action: "search", query: "TEXT-" });
  expect(items.map((item) => `${item.window_id} ${item.truncated_content}`)).toEqual([
    "w0 TEXT-base",
    "w0 TEXT-0",
    "w1 TEXT-1",
    "w2 TEXT-2",
  ]);
  expect((await history({ action: "read", item_id: ids[0] })).item.content).toBe("TEXT-0");
  await pi.prompt("LATER");
  expect((await history({ action: "search", query: "LATER" })).items).toHaveLength(1);
});

test("a malformed entry of theirs is reported, and costs no other note", async () => {
  const { pi, custom, note, swap, read } = await oldPi();
  await pi.prompt("start");
  note("plan.md", "safe");
  note("plan.md", 7);
  custom("codex-context-note-snapshot", snapshotOf({ ...file("late.md", ""), updatedAt: 1e300 }));
  custom("codex-context-note", null);
  await swap();
  expect((await read("plan.md")).content).toBe("safe");
  expect(pi.told.join().match(/malformed/g)).toHaveLength(3);
});
