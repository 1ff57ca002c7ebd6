import { createHash } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { savedFormatTranslators } from "../../../src/interop/saved/translators.ts";
import { Ledger } from "../../../src/projections/session/ledger.ts";
import { emit, filler, manage, newContext, occurrences, save, startPi, textOf } from "../../support/harness.ts";

const sha = (text, digits) => createHash("sha256").update(text).digest("hex").slice(0, digits);
const FORMATS = {
  "1.1.0": { type: "pi-context-manager-state", hash: (message) => sha(JSON.stringify(message), 32) },
  "1.0.x": {
    type: "context-manager-state",
    hash: ({ role, timestamp, content = [] }) =>
      sha([role, timestamp, typeof content === "string" ? content : JSON.stringify(content)].join("|"), 16),
  },
};

/** A Pi without this package, where fingerprints are taken from the messages that Pi's `context` hook is given. */
async function oldPi({ type, hash } = FORMATS["1.1.0"], options = {}) {
  let seen = [];
  const watch = (api) =>
    api.on("context", ({ messages }) => {
      seen = structuredClone(messages);
    });
  const pi = await startPi({ withPackage: false, after: [watch], ...options });
  const prints = (...texts) =>
    seen.filter((message) => texts.some((text) => (message.summary ?? textOf(message)).includes(text))).map(hash);
  const snapshot = (state) =>
    pi.session.sessionManager.appendCustomEntry(type, { hidden: [], removed: [], summaries: [], ...state });
  const summary = (id, fingerprints) => ({ id, fingerprints, summary: `GIST-${id}`, model: "a/b", createdAt: 1 });
  const swap = () => pi.restart({ withPackage: true });
  return { pi, prints, snapshot, summary, swap };
}

const work = (pi) => pi.prompt("work", emit("ONE", 100), emit("TWO", 100), emit("THREE", 100), "done");
const shown = (pi) => ["ONE", "TWO", "THREE"].filter((tag) => pi.last.text.includes(`${tag} pad pad`));

describe.each(Object.entries(FORMATS))("pi-context-manager %s", (_version, format) => {
  test("its rules hold, and our actions undo them", async () => {
    const { pi, prints, snapshot, summary, swap } = await oldPi(format);
    await work(pi);
    snapshot({ hidden: prints("ONE"), removed: prints("TWO"), summaries: [summary("a1b2", prints("THREE"))] });
    await swap();
    await pi.prompt("go on");
    expect(shown(pi)).toEqual([]);
    expect(occurrences(pi.last, "GIST-a1b2")).toBe(1);
    expect(pi.events).toEqual([]);

    await pi.prompt("undo", manage("restore", "a1b2"), manage("unhide", "all"), "ok");
    expect(shown(pi)).toEqual(["ONE", "THREE"]);
    await pi.restart();
    await pi.prompt("again");
    expect(shown(pi)).toEqual(["ONE", "THREE"]);
    await pi.prompt("all of it", manage("reset"), "ok");
    expect(shown(pi)).toEqual(["ONE", "TWO", "THREE"]);
  });

  test("a collision takes every match, and a summary with a missing source is dropped", async () => {
    const { pi, prints, snapshot, summary, swap } = await oldPi(format);
    for (const _ of [1, 2]) pi.session.sessionManager.appendMessage({ role: "user", content: "TWIN", timestamp: 5 });
    await work(pi);
    const gone = format.hash({ role: "user", content: "gone", timestamp: 1 });
    snapshot({ hidden: prints("TWIN").slice(0, 1), summaries: [summary("x", [...prints("TWO"), gone])] });
    expect(occurrences(pi.last, "TWIN")).toBe(2);
    await swap();
    await pi.prompt("go on");
    expect(pi.last.text).not.toMatch(/TWIN|GIST/);
    expect(shown(pi)).toEqual(["ONE", "TWO", "THREE"]);
  });

  test("a custom message and a compaction's summary are found in Pi's projected form", async () => {
    const { pi, prints, snapshot, swap } = await oldPi(format, { window: 10_000 });
    await pi.prompt(filler("old", 1500));
    await pi.prompt(filler("newer", 1500));
    await pi.compact();
    pi.session.sessionManager.appendCustomMessageEntry("other", "REMARK", true, { a: 1 });
    await pi.prompt("see");
    expect(prints("REMARK", "SUMMARY-1")).toHaveLength(2);
    snapshot({ hidden: prints("REMARK", "SUMMARY-1") });
    await swap();
    await pi.prompt("go on");
    expect(pi.last.text).not.toMatch(/REMARK|SUMMARY-1/);
  });
});

test("the last snapshot on the branch wins, and /tree goes back to an earlier one", async () => {
  const { pi, prints, snapshot, summary, swap } = await oldPi();
  await work(pi);
  const first = snapshot({ hidden: prints("ONE"), removed: prints("TWO"), summaries: [summary("x", prints("THREE"))] });
  snapshot({ hidden: prints("THREE"), summaries: [summary("y", prints("TWO"))] });
  await swap();
  await pi.prompt("go on");
  expect(shown(pi)).toEqual(["ONE"]);
  expect(pi.last.text.match(/GIST-./g)).toEqual(["GIST-y"]);
  await pi.session.navigateTree(first);
  await pi.prompt("back");
  expect(shown(pi)).toEqual([]);
  expect(pi.last.text.match(/GIST-./g)).toEqual(["GIST-x"]);
});

test("a new summary does not take the id of one of theirs", async () => {
  const { pi, prints, snapshot, summary, swap } = await oldPi();
  await work(pi);
  snapshot({ summaries: [summary("s2", prints("ONE"))] });
  await swap();
  await pi.prompt("shrink", manage("summarize", "4-7"), "ok");
  expect(pi.last.text).toMatch(/GIST-s2.*SUMMARY-1/s);
});

test("a rule that they forgot at a compaction still keeps its message out of a brief", async () => {
  const { pi, prints, snapshot, swap } = await oldPi(undefined, { window: 40_000 });
  await pi.prompt("MISTAKE");
  await pi.prompt("KEPT");
  snapshot({ hidden: prints("MISTAKE") });
  await pi.prompt(filler("bulk", 5000));
  await pi.compact();
  snapshot({});
  await swap();
  await pi.prompt("roll over", save("state"), newContext(), "ok");
  expect(pi.last.text).toContain("KEPT");
  expect(pi.last.text).not.toContain("MISTAKE");
});

test.each([
  [30, ["35%"]],
  [35, []],
  [0, ["30%", "35%"]],
])("after their notice level %i, ours are %j", async (notificationLevel, expected) => {
  const { pi, snapshot, swap } = await oldPi(undefined, { window: 100_000, settings: { autoFold: false } });
  await pi.prompt("work", emit("BULK", 30_000), "done");
  const details = { level: 30, tokens: 30_000, cap: 100_000, percent: 30 };
  pi.session.sessionManager.appendCustomMessageEntry("context-manager-threshold", "theirs", true, details);
  snapshot({ notificationLevel });
  await swap();
  await pi.prompt("go on", emit("MORE", 100), emit("MORE", 5000), "done");
  expect(pi.last.text.match(/(?<=has reached )\d+%/g) ?? []).toEqual(expected);
});

test("a rule that they forgot after pi-notes-compaction cut its message still keeps it out of a brief", async () => {
  const { pi, prints, snapshot, swap } = await oldPi();
  await pi.prompt("SECRET");
  await pi.prompt("the task");
  snapshot({ hidden: prints("SECRET") });
  const marker = { protocol: 1, kind: "window", identity: { currentWindowId: "w1" }, trim: true };
  pi.session.sessionManager.appendCustomMessageEntry("notes-compaction:window:v1", "window", false, marker);
  snapshot({});
  await swap();
  await pi.prompt("go on", save("plan"), newContext(), "done");
  expect(pi.last.text).toContain("the task");
  expect(pi.last.text).not.toContain("SECRET");
});

test("a malformed snapshot is reported once, and the one before it holds", async () => {
  const { pi, prints, snapshot, swap } = await oldPi();
  await work(pi);
  snapshot({ hidden: prints("ONE") });
  const id = snapshot({ hidden: "ONE" });
  await swap();
  await pi.prompt("go on");
  expect(shown(pi)).toEqual(["TWO", "THREE"]);
  expect(pi.told).toEqual([expect.stringContaining(`${id}: it is a malformed pi-context-manager state`)]);
});

test("a message is hashed once however many snapshots follow, and not at all without a rule", () => {
  const { type, hash } = FORMATS["1.1.0"];
  const messages = Array.from({ length: 50 }, (_, timestamp) => ({ role: "user", content: "text", timestamp }));
  const hidden = messages.map(hash);
  const toJSON = vi.fn(function () {
    return messages[this.timestamp];
  });
  const read = (stateAt) =>
    new Ledger("id", savedFormatTranslators()).advance(
      messages.flatMap((message, index) => [
        { type: "message", id: `m${index}`, message: { ...message, toJSON } },
        { type: "custom", id: `s${index}`, customType: type, data: stateAt(index) },
      ]),
    );
  read(() => ({ hidden: [], notificationLevel: 30 }));
  expect(toJSON).toHaveBeenCalledTimes(0);
  expect(read((index) => ({ hidden: hidden.slice(0, index + 1) })).state.rules.marks.size).toBe(50);
  expect(toJSON).toHaveBeenCalledTimes(50);
});
