import { describe, expect, test } from "vitest";
import {
  advanceClock,
  call,
  emit,
  extendsRequest,
  filler,
  manage,
  newContext,
  save,
  startPi,
  textOf,
  wireOf,
} from "../support/harness.ts";
import { noise } from "../support/work.ts";

const MANUAL = { autoFold: false, noticePercents: [] };
const FREE = [{ id: "free", cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }];
/** Output that a log line cannot be mistaken for: its tag is in the call too, but only the output has "pad". */
const shows = (request, tag) => request.text.includes(`${tag} pad`);
const breaks = (pi) =>
  pi.requests.slice(1).filter((request, index) => !extendsRequest(pi.requests[index], request)).length;

describe("fold", () => {
  const FAILURE = `${"compiling\n".repeat(300)}src/a.ts:3: error TS2304: no name\nmore\n\nCommand exited with code 2`;
  /** Messages: 1 user, 2-3 A, 4-6 B and a failure, 7-8 C. */
  const work = (...more) => [
    { thinking: "REASONING", text: "Looking at A.", calls: [emit("A", 1000)] },
    [emit("B", 1000), emit("build", 0, { text: FAILURE, fail: true }), ...more],
    emit("C", 1000),
  ];

  test("replaces exchanges of the active turn with a log, and every original can be read", async () => {
    const pi = await startPi({ settings: MANUAL });
    await pi.prompt("TASK", ...work(), manage("fold", "1-6"), "ok");
    const [request, log, kept] = pi.last.turns;
    expect([textOf(request), log.role, kept.role]).toEqual(["TASK", "user", "assistant"]);
    const [, id] = /said: Looking at A\.\n(\w+) emit A → 1 line\n\w+ emit B → 1 line\n/.exec(textOf(log));
    expect(textOf(log)).toContain("FAILED: exit 2: src/a.ts:3: error TS2304: no name");
    expect(pi.last.text).not.toMatch(/REASONING|A pad|compiling/);
    expect(pi.events).toMatchObject([{ type: "folded", id: "f1", by: "agent" }]);
    const { item } = (await pi.use("history", { item_id: id })).value;
    expect(item.content).toBe(filler("A", 1000));
    expect((await pi.use("history", { item_id: item.call_item_id })).value.item.content).toContain("REASONING");
  });

  test.each([manage("restore", "f1"), manage("reset")])("is undone by $arguments.action", async (undo) => {
    const pi = await startPi({ settings: MANUAL });
    await pi.prompt("TASK", ...work(), manage("fold", "all"), undo, "ok");
    const [before, folded] = pi.requests.slice(-3);
    expect([shows(folded, "B"), shows(folded, "C")]).toEqual([false, true]);
    expect(pi.last.messages.slice(0, before.messages.length).map(wireOf)).toEqual(before.messages.map(wireOf));
  });

  test("refuses the newest exchange, user messages, and a log that is no smaller", async () => {
    const pi = await startPi({ settings: MANUAL });
    await pi.prompt("TASK", emit("tiny"), manage("fold", "2-99"), manage("fold", "1"), manage("fold", "2"), "ok");
    expect(pi.results.slice(1).map(({ details }) => details.code)).toEqual([
      "newest-exchange",
      "nothing-to-fold",
      "not-smaller",
    ]);
  });

  test("hide and summarize override it, log lines included", async () => {
    const pi = await startPi({ settings: MANUAL });
    await pi.prompt("TASK", ...work(...noise(3, 100)), manage("fold", "2-11"), "ok");
    pi.summaryReplies.push("B");
    await pi.prompt("tidy", manage("hide", "2"), manage("summarize", "4-9"), "ok");
    expect(pi.summaries[0].text).toContain(filler("B", 1000));
    expect(pi.last.text).not.toMatch(/Looking at A|emit A|emit B|TS2304/);
    expect(pi.last.text).toContain("emit C → 1 line");
  });

  test("a compaction through its middle reads the log, and leaves the rest folded", async () => {
    const pi = await startPi({ window: 40_000, settings: { ...MANUAL, normalCompaction: true } });
    await pi.prompt("TASK", ...noise(10, 1000), manage("fold", "2-21"), "ok");
    await pi.compact();
    await pi.prompt("on");
    expect(pi.summaries[0].text).toContain("emit N0 → 1 line");
    expect(pi.last.text).toContain("emit N9 → 1 line");
    expect(pi.summaries[0].text + pi.last.text).not.toMatch(/pad pad/);
  });

  test("a pin prevents it, undoes it, and rides in the next brief only", async () => {
    const pi = await startPi({ settings: MANUAL });
    const rollOver = () => [emit("x"), save("state"), newContext()];
    await pi.prompt(
      "TASK",
      ...work(),
      manage("pin", "3"),
      manage("fold", "2-8"),
      manage("pin", "7"),
      manage("unpin", "2"),
      "ok",
    );
    expect(["A", "B", "C"].map((tag) => shows(pi.last, tag))).toEqual([true, false, true]);
    await pi.prompt("on", ...rollOver(), "ok");
    expect(["A", "B", "C"].map((tag) => shows(pi.last, tag))).toEqual([false, false, true]);
    await pi.prompt("on", ...rollOver(), "ok");
    expect(shows(pi.last, "C")).toBe(false);
  });

  test("none is made while history is unavailable", async () => {
    const pi = await startPi({ excludeTools: ["history"] });
    await pi.prompt("TASK", ...noise(50), manage("fold", "all"), "ok");
    expect(pi.result.details.code).toBe("no-history");
    expect(pi.eventsOf("folded")).toEqual([]);
  });
});

describe("autoFold", () => {
  test("keeps a long single turn small, with few cache breaks, and stats reports the saving", async () => {
    const pi = await startPi();
    await pi.prompt("TASK", ...noise(150, 1000), manage("stats"), "ok");
    expect(Math.max(...pi.requests.map((request) => request.tokens))).toBeLessThan(35_000);
    expect(breaks(pi)).toBe(pi.eventsOf("folded").length);
    expect(breaks(pi)).toBeLessThanOrEqual(10);
    expect(pi.eventsOf("folded").every((event) => event.size.before >= 24_000)).toBe(true);
    expect(pi.result.details.savedUsd).toBeGreaterThan(1);
    expect(pi.result.details.savedTotalTokens).toBeGreaterThan(5_000_000);
  });

  test("leaves recent exchanges, skills, the checkpoint, pins, and current text of files in use", async () => {
    const body = (tag) => filler(tag, 1500);
    const files = {
      "SKILL.md": body("SKILL"),
      "a.ts": `${body("READ")}\nv0`,
      "b.ts": `${body("CATTED")}\nv0`,
      "c.ts": body("STALE"),
      "d.ts": body("OUTDATED"),
    };
    const pi = await startPi({ files });
    const edit = (path, round) => call("edit", { path, edits: [{ oldText: `v${round}`, newText: `v${round + 1}` }] });
    const rounds = [0, 1, 2, 3].flatMap((round) => [
      ...noise(12, 2000, `R${round}-`),
      edit("a.ts", round),
      edit("b.ts", round),
    ]);
    const opening = [
      ...["SKILL.md", "a.ts", "c.ts", "d.ts"].map((path) => call("read", { path })),
      call("bash", { command: "cd . && cat ./b.ts" }),
    ];
    const rewrite = call("write", { path: "d.ts", content: "new" });
    await pi.prompt(
      "TASK",
      emit("PINNED", 1500),
      manage("pin", "2"),
      save(body("CHECKPOINT")),
      ...opening,
      rewrite,
      ...rounds,
      "ok",
    );
    const kept = ["SKILL", "READ", "CATTED", "PINNED", "CHECKPOINT", "R3-11", "R3-9"];
    expect([...kept, "STALE", "OUTDATED", "R0-0"].filter((tag) => shows(pi.last, tag))).toEqual(kept);
  });

  test("leaves what was restored or fetched again for a good while", async () => {
    const pi = await startPi();
    await pi.prompt(
      "TASK",
      emit("RESTORED", 1000),
      emit("AGAIN", 1000),
      manage("fold", "2-3"),
      manage("fold", "4-5"),
      "ok",
    );
    await pi.prompt("on", manage("restore", "f1"), emit("AGAIN", 1000), ...noise(25, 3000), "ok");
    expect([shows(pi.last, "RESTORED"), shows(pi.last, "AGAIN"), shows(pi.last, "N0")]).toEqual([true, true, false]);
    await pi.prompt("on", ...noise(30, 3000, "M"), "ok");
    expect([shows(pi.last, "RESTORED"), shows(pi.last, "AGAIN")]).toEqual([false, false]);
  });

  describe("when a fold would not repay a warm cache", () => {
    async function mostlyUserText() {
      const pi = await startPi({ settings: { noticePercents: [] } });
      await pi.prompt(filler("TASK", 40_000), ...noise(8, 5000), "ok");
      return pi;
    }
    const warm = (pi) =>
      pi.session.sessionManager.appendUsage("cache_warm", "scripted", "m1", pi.branch.at(-1).message.usage);

    test.each([
      ["waits while it is warm", () => advanceClock(200_000), []],
      ["folds once it is cold", () => advanceClock(400_000), ["cold-cache"]],
      ["counts Pi's warming as use", (pi) => [advanceClock(280_000), warm(pi), advanceClock(200_000)], []],
      ["folds when another model takes over", (pi) => pi.session.setModel(pi.model("m2")), ["cold-cache"]],
      ["folds when a hide has broken it anyway", (pi) => pi.prompt("tidy", manage("hide", "16"), "ok"), ["cold-cache"]],
    ])("%s", async (_name, meanwhile, reasons) => {
      const pi = await mostlyUserText();
      await meanwhile(pi);
      await pi.prompt("on");
      expect(pi.eventsOf("folded").map((event) => event.reason)).toEqual(reasons);
    });
  });

  test("waits out the turn after a checkpoint, which a new window may follow", async () => {
    const pi = await startPi({ settings: { noticePercents: [] } });
    await pi.prompt("TASK", ...noise(20, 1000), [emit("LAST", 5000), save("STATE")], newContext(), "ok");
    expect(pi.events.map((event) => event.type)).toEqual(["note_written", "rolled_over"]);
  });

  test("a model that loses its reasoning is folded later in a run, and sooner at a prompt", async () => {
    const foldsOf = async (id) => {
      const pi = await startPi({ models: [{ id }] });
      await pi.prompt(filler("TASK", 20_000), ...noise(28, 1500), "ok");
      const inRun = pi.requests.filter((request) => request.text.includes("<folded")).length;
      await pi.prompt("on");
      return [inRun > 0, pi.last.text.includes("<folded")];
    };
    expect([await foldsOf("m1"), await foldsOf("claude-opus-5-5")]).toEqual([
      [true, true],
      [false, true],
    ]);
  });

  test("counts in the provider's tokens, not in characters", async () => {
    const pi = await startPi({ models: FREE, window: 100_000 });
    const doubled = (reply) => (request) => ({ calls: [reply], reported: request.tokens * 2 });
    await pi.prompt("TASK", ...noise(40).map(doubled), "ok");
    expect(Math.max(...pi.requests.map((request) => request.tokens * 2))).toBeLessThan(85_000);
  });

  test("a session resumed over the threshold is folded, not summarised", async () => {
    const pi = await startPi({ withPackage: false, piSettings: { compaction: { enabled: false } } });
    await pi.prompt("TASK", ...noise(38, 5000), "ok");
    await pi.restart({ withPackage: true, piSettings: {} });
    await pi.prompt("on");
    expect(pi.summaries).toEqual([]);
    expect(pi.last.tokens).toBeLessThan(40_000);
  });
});

describe("contextBudget", () => {
  test("makes folding treat a large window as a small one", async () => {
    const pi = await startPi({ models: FREE, window: 1_000_000, settings: { contextBudget: 30_000 } });
    await pi.prompt("TASK", ...noise(60), call("get_context_remaining"), "ok");
    expect(Math.max(...pi.requests.map((request) => request.tokens))).toBeLessThan(30_000);
    expect(pi.result.value.contextWindow).toBe(30_000);
  });

  test("is soft: it rolls over with a fresh note, and otherwise goes on", async () => {
    const pi = await startPi({ window: 1_000_000, settings: { ...MANUAL, contextBudget: 30_000 } });
    await pi.prompt("TASK", ...noise(20), "ok");
    expect(pi.events.map((event) => event.kind)).toEqual(["reminder", "urgent"]);
    await pi.prompt("on", [save("STATE"), emit("UNSEEN", 100)], "ok");
    expect(pi.eventsOf("rolled_over")).toMatchObject([{ reason: "budget" }]);
    expect(pi.last.text).toMatch(/TASK.*STATE.*UNSEEN pad/s);
    expect(pi.last.tokens).toBeLessThan(8000);
  });
});

describe("the seal", () => {
  const WINDOW = 40_000;
  async function manyWindowsOfWrites() {
    const pi = await startPi({ window: WINDOW, files: { "SKILL.md": filler("SKILL", 200) } });
    await pi.prompt("SECRET");
    await pi.prompt(
      "RULE: use tabs",
      manage("hide", "1"),
      emit("PINNED", 200),
      manage("pin", "6"),
      call("read", { path: "SKILL.md" }),
      save("STATE"),
      "REPLY",
    );
    await pi.prompt(
      "TASK",
      ...Array.from({ length: 80 }, (_, index) =>
        call("write", { path: `f${index}.txt`, content: filler(`W${index}`, 2500) }),
      ),
      "ok",
    );
    return pi;
  }

  test("keeps what Pi holds within the window, so that stock Pi can go on and compact", async () => {
    const pi = await manyWindowsOfWrites();
    expect(pi.eventsOf("sealed").length).toBeGreaterThan(3);
    expect([pi.summaries, pi.eventsOf("rolled_over")]).toEqual([[], []]);
    await pi.restart({ withPackage: false });
    await pi.prompt("stock", ...noise(20), "ok");
    expect(pi.summaries.length).toBeGreaterThan(0);
    expect(pi.summaries.some((request) => request.overflowed)).toBe(false);
    expect(textOf(pi.branch.at(-1).message)).toBe("ok");
  });

  test("holds what the model was seeing, once, in a quarter of the window", async () => {
    const pi = await manyWindowsOfWrites();
    const seal = textOf(pi.last.turns[0]);
    expect(seal).toMatch(/RULE: use tabs.*PINNED pad.*SKILL pad.*STATE.*REPLY.*TASK.*write f\d+.txt → ok/s);
    expect(seal.match(/RULE|\[Context manager\]/g)).toHaveLength(2);
    expect(seal.length / 4).toBeLessThanOrEqual(WINDOW / 4);
    expect(pi.requests.slice(2).some((request) => request.text.includes("SECRET"))).toBe(false);
  });

  test("ends restoring, and gives the history ids", async () => {
    const pi = await manyWindowsOfWrites();
    await pi.prompt("back", manage("restore", "f1"), manage("unhide", "all"), "ok");
    expect(pi.results.slice(-2)).toMatchObject([
      { isError: true, text: expect.stringContaining(pi.idOf("W0 pad")) },
      { isError: true, text: expect.stringContaining(pi.idOf("SECRET")) },
    ]);
  });

  test("keeps the request that followed a summary of Pi's, even a pinned one", async () => {
    const pi = await startPi({ window: WINDOW, settings: { normalCompaction: true } });
    await pi.prompt("THE TASK", ...noise(4), "ok");
    await pi.compact();
    const wake = () =>
      pi.session.sendCustomMessage({ customType: "wake", content: "wake", display: false }, { triggerTurn: true });
    await pi.run(wake, manage("pin", "1"), ...noise(25), "ok");
    expect(pi.eventsOf("sealed")).toHaveLength(1);
    expect(pi.last.text).toMatch(/SUMMARY-1.*THE TASK/s);
  });

  test("never shortens a long request that is still being worked from", async () => {
    const pi = await startPi({ window: 32_000 });
    const spec = filler("SPEC", 10_000);
    await pi.prompt(spec, ...noise(60, 1000), "ok");
    expect(pi.eventsOf("sealed").length).toBeGreaterThan(1);
    expect(pi.requests.every((request) => request.text.includes(spec))).toBe(true);
  });

  test("lets the oldest log lines go first", async () => {
    const pi = await startPi({ window: 12_000 });
    await pi.prompt("TASK", ...noise(700, 100, "a-rather-long-target-"), "ok");
    expect(pi.summaries).toEqual([]);
    expect(pi.last.text).toMatch(/\nTASK\n.*calls not listed.*target-6[5-9]\d → /s);
    expect(pi.last.text).not.toContain("target-0 →");
  });
});
