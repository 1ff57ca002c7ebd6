import { describe, expect, test } from "vitest";
import { advanceClock, emit, extendsRequest, occurrences, PNG, save, startPi, textOf } from "../support/harness.ts";

const MINUTE = 60_000;

async function rested({
  bulk = 6000,
  replies = [save("STATE"), "done"],
  settings = {},
  minutes = 26,
  ...options
} = {}) {
  const pi = await startPi({
    window: 40_000,
    settings: { idleMinutes: 25, noticePercents: [], autoFold: false, ...settings },
    ...options,
  });
  await pi.prompt("TASK", emit("BULK", bulk), emit("BULK", bulk), ...replies);
  advanceClock(minutes * MINUTE);
  return pi;
}

const userTexts = (pi) =>
  pi.branch.flatMap((entry) => (entry.message?.role === "user" ? entry.message.content[0].text : []));

describe("idle rollover", () => {
  test.each([
    ["a history that Pi compacts", 6000],
    ["a history too small for Pi", 10],
  ])("opens a window before the next input, for %s", async (_name, bulk) => {
    const pi = await rested({ bulk });
    await pi.restart();
    await pi.run(() => pi.session.prompt("BACK", { images: [PNG] }), emit("x"), "ok");
    const [first, second] = pi.requests.slice(-2);
    expect(first.turns.map(textOf)).toEqual([expect.stringMatching(/TASK.*STATE/s), "BACK\n"]);
    expect(first.turns[1].content[1].type).toBe("image");
    expect(extendsRequest(first, second)).toBe(true);
    await pi.restart({ withPackage: false });
    await pi.prompt("stock");
    expect(pi.last.text).not.toContain("BULK");
    expect(occurrences(pi.last, "BACK")).toBe(1);
  });

  test.each([
    ["by default", { settings: { idleMinutes: 0 }, minutes: 1000 }],
    ["before the interval", { minutes: 24 }],
    ["without fresh notes", { replies: ["done"] }],
    ["after an error", { replies: [save("STATE"), { error: "invalid request" }] }],
    ["when Pi has nothing to summarise", { bulk: 10, settings: { normalCompaction: true } }],
  ])("does not happen %s", async (_name, options) => {
    const pi = await rested(options);
    await pi.prompt("BACK");
    expect(pi.last.text).toContain("BULK");
    expect(pi.eventsOf("rolled_over")).toEqual([]);
  });

  describe("that fails", () => {
    async function stalled(options = {}) {
      const pi = await rested({ settings: { normalCompaction: true }, ...options });
      pi.summaryReplies.push({ error: "invalid key" });
      await pi.run(() => pi.session.prompt("FIRST", { images: [PNG] }), ...(options.ui === false ? ["ok"] : []));
      return pi;
    }

    test("keeps the input pending, and another prompt retries and sends both once, in order", async () => {
      const pi = await stalled();
      expect(pi.told).toEqual([expect.stringMatching(/invalid key.*pending/)]);
      expect(userTexts(pi)).toEqual(["TASK"]);
      await pi.prompt("SECOND", "one", "two");
      expect(userTexts(pi)).toEqual(["TASK", "FIRST", "SECOND"]);
      expect(pi.last.turns.filter((turn) => turn.content[1]?.type === "image").map(textOf)).toEqual(["FIRST\n"]);
      expect(pi.eventsOf("rolled_over")).toHaveLength(1);
    });

    test("gives the input back on a reload", async () => {
      const pi = await stalled();
      await pi.session.reload();
      expect([pi.editorText, pi.told.at(-1)]).toEqual(["FIRST", expect.stringContaining("Cancelled 1 pending prompt")]);
      await pi.prompt("SECOND");
      expect(userTexts(pi)).toEqual(["TASK", "SECOND"]);
    });

    test("lets the input through where nobody could send another", async () => {
      expect(userTexts(await stalled({ ui: false }))).toEqual(["TASK", "FIRST"]);
    });
  });
});
