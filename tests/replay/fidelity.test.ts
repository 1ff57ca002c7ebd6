import { describe, expect, test } from "vitest";
import { advanceClock, call, emit, filler, manage, newContext, PNG, save, startPi } from "../support/harness.ts";
import { replayOf } from "../support/page.ts";
import { cli, json } from "../support/replay.ts";

const MINUTE = 60_000;
const work = (tag, count, tokens) => Array.from({ length: count }, (_, step) => emit(`${tag}${step}`, tokens));
const plain = (value) => JSON.parse(JSON.stringify(value));

/** A reply's usage and time only steer pi-ai, and reach no model. */
const asSent = (message) => (message.role === "assistant" ? { ...message, usage: 0, timestamp: 0 } : message);

/** Every request of the run, on any branch, against `context --at`, the timeline, the page and `check`. */
async function expectExactReplay(pi) {
  const replies = pi.session.sessionManager.getEntries().filter((entry) => entry.message?.role === "assistant");
  expect(replies).toHaveLength(pi.requests.length);
  const contexts = new Map();
  for (const [index, { id }] of replies.entries()) {
    const context = await json("context", pi.file, "--at", id);
    expect(context.messages.map(asSent), `request ${index}`).toEqual(plain(pi.requests[index].messages).map(asSent));
    contexts.set(id, context);
  }
  for (const leaf of (await json("replay", pi.file)).leaves) {
    const page = await replayOf(pi.file, "--leaf", leaf);
    for (const step of page.requests) {
      const { replyId: id, tokens } = page.steps[step];
      expect(page.contextAt(step)).toMatchObject(contexts.get(id).sources);
      expect(tokens).toBe(
        contexts
          .get(id)
          .sources.reduce((total, { kind, tokens }) => total + (kind.startsWith("repaired") ? 0 : tokens), 0),
      );
    }
  }
  expect(await json("check", pi.file)).toMatchObject({ ok: true, files: [{ requests: replies.length, faults: [] }] });
}

async function typesOf(pi) {
  return (await json("replay", pi.file)).events.map((event) => event.type);
}

describe("context --at equals what the model received", () => {
  test("through every rule, failed replies, private output and branches", async () => {
    const pi = await startPi({ settings: { autoFold: false } });
    await pi.prompt("first", emit("A", 600), [emit("B", 600), emit("C", 5, { image: PNG })], {
      thinking: "hm",
      text: "done",
    });
    const fork = pi.branch.at(-1).id;
    await pi.session.executeBash("echo PRIVATE", undefined, { excludeFromContext: true });
    await pi.session.executeBash("echo SHARED");
    await pi.prompt("hide", manage("hide", "2-3"), manage("pin", "1"), "ok");
    await pi.prompt("fail", { error: "400 bad request" });
    await pi.prompt("fold", manage("fold", "4-6"), manage("unhide", "2-3"), manage("restore", "f1"), "ok");
    await pi.prompt("shrink", manage("summarize", "2-6"), manage("remove", "7"), "ok");
    await pi.restart();
    await pi.prompt("undo", manage("reset"), manage("hide", "1"), "ok");
    expect(await typesOf(pi)).toEqual(
      expect.arrayContaining(["hidden", "pinned", "folded", "unhidden", "restored", "summarized", "removed", "reset"]),
    );
    await pi.session.navigateTree(fork, { summarize: true });
    await pi.prompt("another way", manage("hide", "4-6"), "ok");
    expect(await typesOf(pi)).toEqual(["prompt", "observed", "branch_summary", "prompt", "hidden"]);
    await expectExactReplay(pi);
  });

  test("through automatic folds, seals and rollovers", async () => {
    const pi = await startPi({ window: 30_000 });
    await pi.prompt(
      "a long job",
      ...work("A", 50, 1500),
      save("half way"),
      newContext(),
      ...work("B", 6, 1500),
      "done",
    );
    const fork = pi.branch.at(-1).id;
    await pi.prompt(
      "more",
      [call("notes", { action: "append", path: "plan.md", text: ", then all" }), emit("kept")],
      "ok",
    );
    await pi.compact();
    await pi.prompt("after /compact", ...work("C", 3, 200), "ok");
    const types = await typesOf(pi);
    expect(types).toEqual(expect.arrayContaining(["folded", "observed", "sealed"]));
    expect(types.filter((type) => type === "rolled_over")).toHaveLength(2);

    const page = await replayOf(pi.file);
    const notes = page.requests.map((step) => page.notesAt(step).find(({ path }) => path === "plan.md")?.text);
    expect([notes[50], notes[51], notes.at(-1)]).toEqual([undefined, "half way", "half way, then all"]);

    await pi.session.navigateTree(fork);
    await pi.prompt("instead", emit("D", 100), "ok");
    await expectExactReplay(pi);
  });

  test("through idle rollovers, of a history too small for Pi to compact and of a larger one", async () => {
    const pi = await startPi({ window: 30_000, settings: { idleMinutes: 5, autoFold: false } });
    await pi.prompt("small", save("one"), "saved");
    advanceClock(6 * MINUTE);
    await pi.prompt("back", ...work("A", 4, 1500), save("two"), "saved");
    advanceClock(6 * MINUTE);
    await pi.prompt("back again", emit("B"), "ok");
    const { events } = await json("replay", pi.file);
    const idle = events.filter((event) => event.why.includes("idle"));
    expect(idle.map((event) => event.type)).toEqual(["rolled_over", "rolled_over"]);
    expect(await typesOf(pi)).toContain("anchored");
    await expectExactReplay(pi);
  });

  test("through Pi's summaries, an overflow and a retry", async () => {
    const piSettings = { retry: { enabled: true, baseDelayMs: 1 } };
    const pi = await startPi({ window: 20_000, piSettings, lenient: true, settings: { autoFold: false } });
    await pi.prompt("keep these words", ...work("A", 16, 1500), "done");
    await pi.prompt("flaky", { error: "529 overloaded" }, "ok");
    await pi.prompt("fill", ...work("B", 3, 1500), "ok");
    await pi.prompt(filler("overflow", 12_000), "ok");
    await pi.prompt("drop the summary", manage("hide", "1"), "ok");
    expect(await typesOf(pi)).toEqual(expect.arrayContaining(["pi_summary", "carried", "pi_edit"]));
    expect(pi.requests.some((request) => request.overflowed)).toBe(true);
    await expectExactReplay(pi);
  });
});

describe("the timeline", () => {
  test("gives each event's cause, sizes and machine states", async () => {
    const pi = await startPi();
    await pi.prompt("read", emit("A", 2000), "ok");
    await pi.prompt("tidy", manage("hide", "2-3"), save("plan"), newContext(), "ok");
    const { events, windows } = await json("replay", pi.file);
    const [hidden, written, rolled] = events.filter((event) => !["prompt", "observed"].includes(event.type));
    expect(hidden).toMatchObject({
      by: "agent",
      why: "The agent hid 2 messages",
      tokens: pi.eventsOf("hidden")[0].size,
    });
    expect(written.machines).toMatchObject({ "gate.batch": "saved", "gate.window": "used" });
    expect(written.machines).not.toHaveProperty("idle");
    expect(rolled).toMatchObject({
      why: expect.stringContaining("the agent asked"),
      machines: { "gate.window": "unused" },
    });
    expect(windows).toHaveLength(2);
    const { stdout } = await cli("replay", pi.file, "--requests");
    expect(stdout).toMatch(new RegExp(`${hidden.id} +agent +hidden +[\\d,]+ +[\\d,]+ +The agent hid`));
    expect(stdout).not.toContain("gate.");
    expect((await cli("replay", pi.file, "--machines")).stdout).toContain("↳ gate.batch=saved");
    expect(stdout.match(/ request +[\d,]+ /g)).toHaveLength(pi.requests.length);
  });
});

describe("explain", () => {
  test("names the event that took a message out, and a way back that works", async () => {
    const pi = await startPi({ settings: { autoFold: false } });
    await pi.prompt("start", ...["HID", "FOLDED", "SUMMED", "GONE", "PINNED"].map((tag) => emit(tag, 500)), "ok");
    const changes = [manage("hide", "2"), manage("fold", "4"), manage("summarize", "6"), manage("remove", "8")];
    await pi.prompt("tidy", ...changes, manage("pin", "10"), "ok");
    const explain = (tag) => json("explain", pi.file, pi.idOf(`${tag} pad`));
    expect(await explain("PINNED")).toMatchObject({ inContext: true, number: 11, verdict: "in context, and pinned" });
    for (const [tag, state] of Object.entries({
      HID: "hidden",
      FOLDED: "folded",
      SUMMED: "summarized",
      GONE: "removed",
    })) {
      const { waysBack, ...before } = await explain(tag);
      const cause = pi.branch.find((entry) => entry.data?.type === state);
      expect(before).toMatchObject({ inContext: false, state, causes: [{ id: cause.id, by: "agent" }] });
      const [, action, range] = /\/ledger (\w+) ?([\w-]+)?/.exec(waysBack[0]);
      await pi.prompt("undo", manage(action, range), "ok");
      expect([(await explain(tag)).inContext, pi.last.text.includes(`${tag} pad`)]).toEqual([true, true]);
    }
  });

  test("follows a message past a rollover, and onto another branch", async () => {
    const pi = await startPi();
    await pi.prompt("my standing order", emit("OLD", 500), emit("NEW"), "ok");
    const [order, old, fork] = [pi.idOf("standing order"), pi.idOf("OLD pad"), pi.branch.at(-1).id];
    await pi.prompt("go on", manage("fold", "2-3"), save("plan"), newContext(), "ok");
    expect(await json("explain", pi.file, old)).toMatchObject({
      state: "compacted",
      causes: [{ type: "folded" }, { type: "rolled_over" }],
      waysBack: [
        expect.stringContaining(`read ${old}`),
        expect.stringContaining(`show ${old}`),
        expect.stringContaining("/tree"),
      ],
    });
    expect((await cli("explain", pi.file, order)).stdout).toContain("quotes its text in full");
    const [left, leaf] = [pi.idOf("go on"), pi.branch.at(-1).id];
    await pi.session.navigateTree(fork);
    await pi.prompt("elsewhere");
    expect((await json("explain", pi.file, old)).inContext).toBe(true);
    expect((await cli("explain", pi.file, left)).stdout).toContain(`--leaf ${leaf}`);
    expect((await json("explain", pi.file, old, "--leaf", leaf)).state).toBe("compacted");
  });
});
