import { expect, test } from "vitest";
import { holdersOf, spansOf } from "../../src/replay/page/browser/search.js";
import { replayOf } from "../support/page.ts";
import { event, exchange, reply, saved, transcript, user } from "../support/replay.ts";

const replayFor = (...parts) => replayOf(saved(transcript(...parts)));
const idsOf = (messages) => messages.map(({ id }) => id);
const fileText = (name) => Array.from({ length: 20 }, (_, n) => `export const ${name}${n} = compute(${n});`).join("\n");

function rangesOf(replay, path) {
  const file = replay.files.find((each) => each.path === path);
  const { text, lines } = holdersOf(replay, file);
  return { text: replay.requestRanges(spansOf(text)), lines: replay.requestRanges(spansOf(lines)) };
}

test("notes are as they stood at each request, and one that grows is stored once", async () => {
  const note = (mode, text) => [event("note_written", { path: "n", mode, text }), reply("ok")];
  const replay = await replayFor(
    [user("go"), reply("ok")],
    [note("write", "a"), note("append", "b"), note("append", "c"), note("write", "x")],
    [event("notes_cleared"), reply("ok"), note("append", "y")],
  );
  const texts = replay.requests.map((step) => replay.notesAt(step).map(({ text }) => text));
  expect(texts).toEqual([[], ["a"], ["ab"], ["abc"], ["x"], [], ["y"]]);
  expect(replay.notes.map(({ text }) => text)).toEqual(["abc", "x", "y"]);
});

test("what left before any request held it is listed, as never in view", async () => {
  const replay = await replayFor(
    user("go"),
    exchange("bash", {}, "out"),
    event("hidden", { ids: ["e2"] }),
    reply("ok"),
  );
  const { step } = replay.events.at(-1);
  const left = replay.leftBetween(step, step);
  expect([idsOf(left), replay.requestRanges(spansOf(left))]).toEqual([["e2", "e3"], []]);
});

test("what the user removed is withheld from the agent, and what the agent removed is not", async () => {
  const replay = await replayFor(
    [user("a"), reply("ok"), user("b")],
    [event("removed", { ids: ["e1"] }), event("removed", { by: "agent", ids: ["e2"] })],
  );
  expect(idsOf(replay.messages.filter(({ withheld }) => withheld))).toEqual(["e1"]);
});

test("a message that is sent as a mended copy has not left", async () => {
  const blocks = ["go", " "].map((text) => ({ type: "text", text }));
  const replay = await replayFor(user(blocks), reply("ok"), event("pinned", { ids: ["e2"] }), user("on"), reply("ok"));
  expect(replay.goneAt(replay.end)).toEqual([]);
  expect(replay.requestRanges(replay.byEntry.get("e1").spans)).toEqual([[1, 2]]);
});

test("an event between a call and its result invents no result", async () => {
  const [call, result] = exchange("manage_context", { action: "hide" }, "hidden");
  const replay = await replayFor(
    user("a"),
    reply("ok"),
    user("b"),
    call,
    event("hidden", { ids: ["e2"] }),
    result,
    reply("ok"),
  );
  const { step } = replay.events.at(-1);
  expect([step, step + 1].map((each) => idsOf(replay.contextAt(each)))).toEqual([
    ["e1", "e3", "e4"],
    ["e1", "e3", "e4", "e6"],
  ]);
});

test("a file is in view while any record repeats its text, and not while one only names it", async () => {
  const summary = (id, ids, text) => [event("summarized", { id, ids, text, model: "m" }), user("on"), reply("ok")];
  const replay = await replayFor(
    [user("go"), exchange("read", { path: "a.ts" }, fileText("a")), exchange("read", { path: "b.ts" }, fileText("b"))],
    reply("ok"),
    summary("s1", ["e2", "e3", "e4", "e5"], `Read b.ts. a.ts is:\n${fileText("a")}`),
  );
  expect([rangesOf(replay, "a.ts").text, rangesOf(replay, "b.ts").text]).toEqual([[[2, 4]], [[3, 3]]]);
});

test("a file is one file however it is spelled, and a part or a failed read is not its text", async () => {
  const [call, result] = exchange("read", { path: "src/a.ts" }, "no such file");
  const replay = await replayFor(
    [user("go"), call, { ...result, message: { ...result.message, isError: true } }],
    exchange("read", { path: "./src/a.ts", offset: 5, limit: 2 }, "two lines"),
    exchange("bash", { command: "sed -n 1,3p src/a.ts" }, "three lines"),
    exchange("bash", { command: "cat /src/../src/a.ts" }, fileText("a")),
    reply("ok"),
  );
  expect(replay.files.map(({ path }) => path)).toEqual(["src/a.ts"]);
  expect(rangesOf(replay, "src/a.ts")).toEqual({ text: [[5, 5]], lines: [[3, 5]] });
});

test("the way back is the command that undoes the rule, with the numbers of /ledger", async () => {
  const replay = await replayFor(
    [user("go"), exchange("bash", {}, "one"), exchange("bash", {}, "two"), reply("ok")],
    [event("hidden", { ids: ["e2", "e3"] }), event("removed", { ids: ["e4", "e5"] })],
  );
  expect(["e1", "e3", "e5"].map((id) => replay.byEntry.get(id).undo)).toEqual([
    undefined,
    "/ledger unhide 2-3",
    "/ledger reset",
  ]);
});

const compaction = (summary, firstKeptEntryId) => ({ type: "compaction", summary, firstKeptEntryId });

test("Pi's latest summary stands for what earlier ones took, but not for what was hidden", async () => {
  const replay = await replayFor(
    [user("one"), reply("a"), user("two"), reply("b"), event("hidden", { ids: ["e2"] }), compaction("FIRST", "e3")],
    [user("three"), reply("c"), compaction("SECOND", "e7")],
  );
  const standIns = replay.goneAt(replay.end).map((each) => [each.id, replay.standInOf(each, replay.end)?.record.id]);
  expect(Object.fromEntries(standIns)).toEqual({ e1: "e9", e2: undefined, e3: "e9", e4: "e9" });
});

test("a short answer is quoted only where its own id heads it, and a range names both of its ends", async () => {
  const replay = await replayFor(
    [user("yes"), reply("a"), user("yes"), reply("b"), user("go")],
    compaction('Left out: e1-e2\n<quote id="e3">\nyes\n</quote>', "e5"),
  );
  const standIns = ["e1", "e2", "e3"].map((id) => replay.standInOf(replay.byEntry.get(id), replay.end));
  expect(standIns.map(({ quoted, line }) => quoted ?? line)).toEqual(["Left out: e1-e2", "Left out: e1-e2", true]);
});

test.for([
  ["no arguments", exchange("view", null, "out")],
  ["arguments that are text", exchange("view", "path", "out")],
  ["a path that is a number, and no tool name", exchange(undefined, { path: 7, more: [null, undefined, {}] }, "out")],
  ["no content", user(null)],
  ["an unknown role", { type: "message", message: { role: "constructor", content: "hm" } }],
  ["no time", { ...user("hm"), timestamp: "never" }],
])("a message with %s costs the page nothing else", async ([, odd]) => {
  const replay = await replayFor(user("go"), odd, reply("LAST"));
  expect(replay.contextAt(replay.end).at(-1).parts).toEqual([["text", "LAST"]]);
});

test("a message that was cut down has left once, and its shorter copy stands for it", async () => {
  const work = [user("go"), exchange("bash", { command: "make" }, "output ".repeat(2000)), reply("ok")];
  const replay = await replayFor(
    work,
    event("trimmed", { ids: ["e3"], chars: 500, freed: 3000 }),
    user("on"),
    reply("ok"),
  );
  const gone = replay.goneAt(replay.end);
  expect(idsOf(gone)).toEqual(["e3"]);
  const { record } = replay.standInOf(gone[0], replay.end);
  expect(replay.contextAt(replay.end)).toContain(record);
  expect([record.preview, record.tokens < 200]).toEqual(["bash make", true]);
});

test("what another extension redacted is nowhere in the page, and the message has not left", async () => {
  const changes = [{ id: "e1", fields: { content: "my key is [redacted]" } }];
  const replay = await replayFor(user("my key is SECRET"), event("altered", { changes }), reply("ok"));
  expect(JSON.stringify(replay)).not.toContain("SECRET");
  expect([replay.title, replay.goneAt(replay.end)]).toEqual(["my key is [redacted]", []]);
});

test("a record that repeats one file of several that a command printed is not taken for the others", async () => {
  const replay = await replayFor(
    [user("go"), exchange("bash", { command: "cat a.ts b.ts" }, `${fileText("a")}\n${fileText("b")}`), reply("ok")],
    [user("on"), compaction(`Read b.ts. a.ts is:\n${fileText("a")}`, "e5"), reply("ok")],
  );
  expect(rangesOf(replay, "b.ts")).toEqual({ text: [[2, 2]], lines: [] });
});
