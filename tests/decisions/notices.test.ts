import { describe, expect, test } from "vitest";
import { emit, extendsRequest, filler, manage, newContext, occurrences, save, startPi } from "../support/harness.ts";

const levels = (pi) => pi.eventsOf("noticed").map((event) => event.level);
const reminders = (pi) => pi.eventsOf("reminded").map((event) => event.kind);
/** A tool call in a reply whose request the provider counts as this many tokens. */
const at = (reported) => ({ calls: [emit("step")], reported });
const stop = (reported) => ({ text: "ok", reported });

describe("notices", () => {
  const start = (settings = {}) => startPi({ window: 100_000, settings: { autoFold: false, ...settings } });

  test("one at 30% and one at 35%, mid-run, with no extra call and no change to the prefix", async () => {
    const pi = await start();
    await pi.prompt(filler("OLD", 25_000));
    await pi.prompt("work", emit("a", 5000), emit("b", 500), emit("c", 5000), emit("d", 500), "done");
    expect(levels(pi)).toEqual([30, 35]);
    expect(pi.requests.map((request) => occurrences(request, "[Context manager]"))).toEqual([0, 0, 1, 1, 2, 2]);
    expect(pi.requests.slice(1).every((request, index) => extendsRequest(pi.requests[index], request))).toBe(true);
    await pi.restart();
    await pi.prompt("again");
    expect(levels(pi)).toEqual([30, 35]);
  });

  test("a jump past both gives only the second; a drop re-arms them", async () => {
    const pi = await start();
    await pi.prompt(filler("OLD", 20_000));
    await pi.prompt("work", emit("a", 17_000), manage("hide", "1"), "done");
    expect(levels(pi)).toEqual([35]);
    await pi.restart();
    await pi.prompt("more", emit("b", 13_000), "done");
    expect(levels(pi)).toEqual([35, 30]);
  });

  test("every action that a notice names succeeds", async () => {
    const noticed = async () => {
      const pi = await start();
      await pi.prompt(filler("OLD", 15_000), emit("a", 5000), "ok");
      await pi.prompt("work", emit("b", 5000), emit("c", 6000), "done");
      return pi;
    };
    const named = [...(await noticed()).last.text.matchAll(/- range (\S+): .* \((.*)\)/g)];
    const commands = named.flatMap(([, range, actions]) => actions.split(", ").map((action) => `${action} ${range}`));
    expect(commands).toEqual(expect.arrayContaining(["hide 1", "summarize 2-3", "fold 6-7"]));
    expect(commands.join()).not.toMatch(/hide 6|8-9/);
    for (const command of commands) {
      const pi = await noticed();
      await pi.prompt("go", manage(...command.split(" ")), "ok");
      expect(pi.result.isError, command).toBe(false);
    }
  });

  test("with no candidate it waits until there is one", async () => {
    const pi = await start();
    await pi.prompt(filler("HUGE", 40_000));
    expect(levels(pi)).toEqual([]);
    await pi.prompt("next");
    expect(pi.last.text).toMatch(/reached 35%.*\n- range 1: user message/);
  });

  test("none follows a final reply, which `pi -p` prints only if it comes last", async () => {
    const pi = await start();
    await pi.prompt(filler("OLD", 20_000));
    await pi.prompt("work", filler("ANSWER", 68_500));
    expect(pi.session.messages.at(-1).role).toBe("assistant");
    await pi.prompt("next");
    expect(pi.last.text).toMatch(/next.*reached 35%.*Urgent/s);
  });

  test("never offer the user's short instructions", async () => {
    const pi = await start();
    await pi.prompt("Never touch the tests folder", emit("a", 500), "ok");
    await pi.prompt("work", emit("b", 40_000), "done");
    expect(pi.last.text.match(/- range \S+/g)).toEqual(["- range 2-3:"]);
  });

  test.each([
    [[], []],
    [[10, 20, 50], [20]],
  ])("noticePercents %j", async (noticePercents, expected) => {
    const pi = await start({ noticePercents });
    await pi.prompt(filler("OLD", 40_000));
    await pi.prompt("next");
    expect(levels(pi)).toEqual(expected);
  });

  test("the drop after an automatic fold does not re-arm them", async () => {
    const pi = await startPi({ window: 100_000 });
    await pi.prompt(filler("PASTED", 36_000));
    await pi.prompt(
      "A task that has nothing to do with what came before",
      ...Array.from({ length: 70 }, (_, index) => emit(`out${index}`, 500)),
      "done",
    );
    expect(pi.eventsOf("folded").length).toBeGreaterThan(0);
    expect(levels(pi)).toEqual([35]);
  });
});

describe("reminders", () => {
  const start = (settings = {}, options = {}) =>
    startPi({ ...options, settings: { autoFold: false, noticePercents: [], ...settings } });

  test("at 85% and 90%, once each in a window", async () => {
    const pi = await start();
    await pi.prompt("work", at(169_000), at(171_000), at(175_000), at(181_000), at(182_000), stop(182_000));
    expect(reminders(pi)).toEqual(["reminder", "urgent"]);
    expect(pi.last.text).toMatch(/14% of this context window is left.*Urgent: only 9%/s);
    await pi.restart();
    await pi.prompt("on", at(182_500), save("state"), newContext(), at(181_000), at(171_000), "ok");
    expect(reminders(pi)).toEqual(["reminder", "urgent", "urgent"]);
  });

  test("come before Pi's threshold on a small window", async () => {
    const pi = await start({}, { window: 32_000, piSettings: { compaction: { reserveTokens: 16_384 } } });
    await pi.prompt("work", ...Array.from({ length: 25 }, () => emit("out", 500)), "ok");
    expect(reminders(pi)).toEqual(["reminder", "urgent"]);
    expect(pi.summaries).toEqual([]);
  });

  test("do not loop when Pi's reserve is nearly the whole window", async () => {
    const pi = await start(
      {},
      { window: 18_000, piSettings: { compaction: { reserveTokens: 16_384, keepRecentTokens: 20_000 } } },
    );
    await pi.prompt("work", emit("out", 500), emit("out", 500), "ok");
    expect(reminders(pi)).toEqual([]);
  });

  test("never let Pi summarise results that the model has not seen", async () => {
    const pi = await start();
    await pi.prompt(
      filler("work", 150_000),
      emit("x", 100),
      [emit("UNSEEN-A", 20_000), emit("UNSEEN-B", 20_000)],
      "ok",
    );
    expect(pi.summaries).not.toEqual([]);
    expect(pi.last.text).toMatch(/UNSEEN-A pad.*UNSEEN-B pad/s);
  });

  test("are not repeated in the next window, where they are false", async () => {
    const pi = await start();
    await pi.prompt(filler("work", 160_000), emit("x", 12_000), save("state"), emit("y", 12_000), "ok");
    expect(pi.requests.slice(-2).map((request) => request.text.includes("window is left"))).toEqual([true, false]);
    expect(pi.eventsOf("rolled_over")).toHaveLength(1);
  });

  test("are skipped when the run ends with fresh notes, or when new windows are off", async () => {
    const fresh = await start();
    await fresh.prompt("work", save("state"), stop(175_000));
    const off = await start({ newWindowRequests: "off" });
    await off.prompt("work", at(175_000), "ok");
    expect([reminders(fresh), reminders(off)]).toEqual([[], []]);
    expect(off.last.tools).not.toContain("new_context");
  });

  test("taskBoundaryReminder needs a large window and a clean turn with tool results", async () => {
    const pi = await start({ taskBoundaryReminder: 250_000 }, { window: 1_000_000 });
    await pi.prompt("work", { calls: [emit("x", 0, { fail: true })], reported: 260_000 }, stop(260_000));
    expect(reminders(pi)).toEqual([]);
    await pi.prompt("work", at(260_000), at(270_000), "ok");
    expect(reminders(pi)).toEqual(["task-boundary"]);
    const small = await start({ taskBoundaryReminder: 100_000 });
    await small.prompt("work", at(120_000), "ok");
    expect(reminders(small)).toEqual([]);
  });

  test("a model that ignores them all gets no overflow and no loop, and keeps the user's words", async () => {
    const pi = await start({}, { window: 20_000 });
    await pi.prompt("RULE: never touch main");
    await pi.prompt("TASK: port the parser", ...Array.from({ length: 100 }, () => emit("out", 600)), "done");
    const compactions = pi.branch.filter((entry) => entry.type === "compaction").length;
    expect(compactions).toBeGreaterThan(2);
    expect(reminders(pi).length).toBeLessThanOrEqual(2 * (compactions + 1));
    for (const request of pi.requests.slice(1)) {
      expect(request.overflowed).toBe(false);
      expect([occurrences(request, "RULE: never touch main"), occurrences(request, "TASK: port the parser")]).toEqual([
        1, 1,
      ]);
    }
  });
});
