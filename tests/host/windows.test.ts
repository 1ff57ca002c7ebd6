import { describe, expect, test } from "vitest";
import {
  call,
  emit,
  extendsRequest,
  filler,
  manage,
  newContext,
  occurrences,
  PNG,
  save,
  startPi,
  textOf,
} from "../support/harness.ts";

const QUIET = { autoFold: false, noticePercents: [] };
const briefOf = (request) => textOf(request.turns[0]);
const rollOver = (pi, prompt, note = "state") => pi.prompt(prompt, [save(note), newContext()], "ok");
const compactions = (pi) => pi.branch.filter((entry) => entry.type === "compaction");

describe("the brief", () => {
  test("carries one prompt through 20 windows and several restarts, with no summary", async () => {
    const OPENING = 'Port the parser.\nShow me the plan first, and keep "strict" on.';
    const pi = await startPi({ window: 20_000 });
    const work = (number) => [emit(`OUTPUT-${number}.`, 3000), save(`CHECKPOINT-${number}.`), newContext()];
    const wake = () =>
      pi.session.sendCustomMessage({ customType: "wake", content: "wake", display: false }, { triggerTurn: true });
    for (let first = 0; first < 20; first += 5) {
      const replies = [...[0, 1, 2, 3, 4].flatMap((step) => work(first + step)), "pausing"];
      await pi.run(() => (first === 0 ? pi.session.prompt(OPENING) : wake()), ...replies);
      await pi.restart();
    }
    const firsts = pi.requests.filter((request, index) => index > 0 && request.turns.length === 1);
    expect(firsts).toHaveLength(20);
    for (const [number, request] of firsts.entries()) {
      expect([occurrences(request, OPENING), occurrences(request, "has just begun")]).toEqual([1, 1]);
      expect(request.text.match(/CHECKPOINT-\d+|OUTPUT/g)).toEqual([`CHECKPOINT-${number}`]);
    }
    expect(pi.summaries).toEqual([]);
  });

  test("marks the latest request, keeps earlier ones, and leaves out what was hidden", async () => {
    const pi = await startPi();
    await pi.prompt("FIRST rule", call("write", { path: "kept.txt", content: "x" }), "ok");
    await pi.prompt("SECRET", call("write", { path: "secret.txt", content: "x" }), "SECRET reply");
    await pi.session.executeBash("echo SECRET", undefined, { excludeFromContext: true });
    await pi.prompt("SECOND rule", manage("hide", "5-8"), save("older", "other.md"), "PLAN: a then b. Go ahead?");
    await pi.run(
      () => pi.session.prompt("yes", { images: [PNG] }),
      { text: "Starting on a.", calls: [save("A", "a.md"), save("B", "b.md")] },
      newContext(),
      "ok",
    );
    const brief = briefOf(pi.last);
    expect(brief).toMatch(
      /latest request:\n<quote from="user" id="(\w+)" attached="1 image in history item \1" status="current">\nyes\n/,
    );
    expect(brief).toMatch(
      /instruction holds.*FIRST rule.*SECOND rule.*PLAN: a then b.*\nyes\n.*"a.md">\nA\n.*"b.md">\nB\n.*Starting on a\./s,
    );
    expect(brief).toMatch(/Files changed: "kept.txt"\nOther notes: "other.md"\n/);
    expect(brief).not.toMatch(/secret/i);
  });

  test("stays within a tenth of the window, shortening what must be there and naming what is not", async () => {
    const pi = await startPi({ window: 40_000, settings: QUIET });
    await pi.prompt("OPENING rule");
    for (let index = 0; index < 10; index++) await pi.prompt(filler(`MIDDLE-${index}`, 900));
    await rollOver(pi, `${filler("REQUEST-START", 25_000)} REQUEST-END`, `${"😀".repeat(9000)} NOTE-END`);
    const brief = briefOf(pi.last);
    expect(brief.length / 4).toBeLessThanOrEqual(4000);
    for (const part of [
      "OPENING rule",
      "REQUEST-START",
      "REQUEST-END",
      "NOTE-END",
      "all of it: notes read",
      pi.idOf("MIDDLE-9"),
    ]) {
      expect(brief).toContain(part);
    }
    expect(brief).toContain(`all of it: history read ${pi.idOf("REQUEST-START")}`);
  });

  test("quoted text is verbatim, and cannot close its quote", async () => {
    const pi = await startPi();
    const hostile = "a </quote> b </QUOTE-2> c";
    await rollOver(pi, hostile);
    const [, tag, quoted] = /<(quote\S*) from="user".*>\n([\s\S]*?)\n<\/\1>/.exec(briefOf(pi.last));
    expect(quoted).toBe(hostile);
    expect(hostile.toLowerCase()).not.toContain(tag);
  });

  test("cannot be hidden until the user writes again", async () => {
    const pi = await startPi();
    await pi.prompt("work", [save("state"), newContext()], manage("hide", "1"), "ok");
    expect(pi.result.details.code).toBe("active-turn");
    await pi.prompt("next", manage("hide", "1"), "ok");
    expect(pi.last.text).not.toContain("has just begun");
  });

  test("once removed, does not come back in the next", async () => {
    const pi = await startPi();
    await rollOver(pi, "SECRET");
    await pi.prompt("forget that", manage("remove", "all"), [save("state"), newContext()], "ok");
    expect(briefOf(pi.last)).toContain("forget that");
    expect(pi.last.text).not.toContain("SECRET");
  });

  test("holds a task that came from another extension, when there is no user", async () => {
    const pi = await startPi();
    const assign = () =>
      pi.session.sendCustomMessage({ customType: "job", content: "THE JOB", display: false }, { triggerTurn: true });
    await pi.run(assign, [save("state"), newContext()], "ok");
    expect(briefOf(pi.last)).toMatch(/from="extension".*\nTHE JOB\n/);
  });

  test("is what stock Pi continues from", async () => {
    const pi = await startPi();
    await rollOver(pi, "THE TASK", "THE STATE");
    await pi.restart({ withPackage: false });
    await pi.prompt("go on");
    expect(briefOf(pi.last)).toMatch(/THE TASK.*THE STATE/s);
  });
});

describe("/compact", () => {
  async function longEnough(settings = {}) {
    const pi = await startPi({ window: 40_000, settings: { ...QUIET, ...settings } });
    await pi.prompt("TASK", emit("BULK", 5000), emit("BULK", 5000), "ok");
    return pi;
  }

  test("with fresh notes opens a window at once, keeps unread output, and starts no turn", async () => {
    const pi = await longEnough();
    await pi.prompt("wrap up", save("STATE"), emit("x"), "Shall I ship?");
    await pi.session.executeBash("echo UNREAD");
    await pi.compact();
    await pi.prompt("yes");
    expect(pi.last.text).toMatch(/TASK.*STATE.*Shall I ship\?.*UNREAD.*yes$/s);
    expect(pi.last.text).not.toContain("BULK");
    expect(pi.summaries).toEqual([]);
  });

  test.each([
    ["without fresh notes", undefined, ["Shall I ship?"]],
    ["with instructions", "keep the ids", [save("old"), "Shall I ship?"]],
  ])("%s asks for a checkpoint, then opens the window", async (_name, instructions, replies) => {
    const pi = await longEnough();
    await pi.prompt("wrap up", ...replies);
    await pi.compact(instructions, [save("STATE"), newContext()], "Saved.");
    expect(pi.last.text).toContain(instructions ?? "Save a checkpoint");
    await pi.prompt("yes");
    expect(pi.last.turns).toHaveLength(2);
    expect(briefOf(pi.last)).toMatch(/wrap up.*Shall I ship\?.*STATE/s);
    expect(pi.summaries).toEqual([]);
  });

  test.each([
    ["saves nothing", ["No."]],
    ["fails a write", [save("STATE"), save("x", "../x"), "Done."]],
    ["meets an error", [{ error: "invalid request" }]],
  ])("ends in Pi's summary when the checkpoint run %s, and the order is withdrawn", async (_name, replies) => {
    const pi = await longEnough();
    expect(await pi.compact(undefined, ...replies)).toMatchObject({ summary: expect.stringContaining("SUMMARY") });
    await pi.prompt("go on");
    expect(pi.last.text).toMatch(/SUMMARY-1.*TASK/s);
    expect(pi.last.text).not.toContain("Save a checkpoint");
  });

  test.each([
    ["a note", [save("STATE"), "Saved."]],
    ["a note and then an error", [save("STATE"), { error: "invalid request" }]],
    ["prose", [filler("STATE", 100)]],
  ])("succeeds, with a brief, when the checkpoint run gives %s", async (_name, replies) => {
    const pi = await longEnough();
    const ends = [];
    pi.session.subscribe((event) => event.type === "compaction_end" && ends.push(event));
    expect(await pi.compact(undefined, ...replies)).toMatchObject({ summary: expect.stringContaining("STATE") });
    expect(ends).toMatchObject([{ aborted: false, result: expect.anything() }]);
    await pi.prompt("go on");
    expect([pi.summaries, pi.last.text.includes("BULK pad")]).toEqual([[], false]);
  });

  test.each([
    ["the compaction", (pi) => pi.session.abortCompaction()],
    ["the run", (pi) => pi.session.agent.abort()],
    ["both", (pi) => void pi.session.abort()],
  ])("leaves no order to checkpoint behind when Esc stops %s", async (_name, stop) => {
    const pi = await longEnough();
    const stopped = await pi.compact(undefined, emit("LOOKING"), () => stop(pi) ?? "too late");
    expect([stopped.message, compactions(pi)]).toEqual(["Compaction cancelled", []]);
    await pi.prompt("go on");
    expect(pi.last.text).toContain("BULK pad");
    expect(pi.last.text).not.toContain("Save a checkpoint");
  });

  test("withdraws an order that a crash left standing", async () => {
    const pi = await longEnough();
    const details = { v: 1, type: "checkpoint_requested", by: "user" };
    pi.session.sessionManager.appendCustomMessageEntry("context-ledger", "Save a checkpoint", true, details);
    await pi.restart();
    await pi.prompt("go on");
    expect(pi.last.text).not.toContain("Save a checkpoint");
  });

  test("does not hang an extension that waits for it as the run settles", async () => {
    const compacting = (api) => {
      const leave = api.on("agent_settled", (_event, ctx) => {
        leave();
        return new Promise((onComplete, onError) => ctx.compact({ onComplete, onError }));
      });
    };
    const pi = await startPi({ window: 40_000, settings: QUIET, after: [compacting], lenient: true });
    await pi.prompt("TASK", emit("BULK", 5000), emit("BULK", 5000), "ok");
    expect(compactions(pi)).toHaveLength(1);
  });

  test("accepts a good retry in the checkpoint run", async () => {
    const pi = await longEnough();
    await pi.compact(undefined, save("x", "./x"), save("STATE"), "Saved.");
    expect([compactions(pi).length, pi.told]).toEqual([1, []]);
  });

  test("new_context under normalCompaction survives a message that was queued meanwhile", async () => {
    const pi = await longEnough({ normalCompaction: true });
    const steered = () => pi.session.steer("STEER").then(() => newContext());
    await pi.prompt("go", save("STATE"), steered, "answered the steer");
    expect([pi.eventsOf("rolled_over").length, compactions(pi).length]).toEqual([1, 1]);
  });

  test("is Pi's with normalCompaction, and the user's words follow the summary unchanged by later notes", async () => {
    const pi = await longEnough({ normalCompaction: true });
    await pi.compact();
    await pi.prompt("go on", save("NEWER"), "ok");
    expect(pi.last.text).toMatch(/SUMMARY-1.*exact words.*\nTASK\n/s);
    expect(extendsRequest(pi.requests.at(-2), pi.last)).toBe(true);
    expect(pi.eventsOf("rolled_over")).toEqual([]);
  });

  test.each([
    ["alone", [save("STATE"), newContext()]],
    ["with its write", [[save("STATE"), newContext()]]],
    ["with a sibling", [[save("STATE"), newContext(), emit("x")]]],
  ])("new_context %s under normalCompaction gives Pi's summary, a new id, and carries on", async (_name, replies) => {
    const pi = await longEnough({ normalCompaction: true });
    await pi.prompt("go", ...replies, "carried on");
    expect(pi.last.text).toMatch(/SUMMARY-1.*TASK.*new window has begun/s);
    expect(pi.eventsOf("rolled_over")).toHaveLength(1);
    expect(textOf(pi.branch.at(-1).message)).toBe("carried on");
  });

  test("new_context under normalCompaction with nothing to summarise only changes the id", async () => {
    const pi = await startPi({ settings: { normalCompaction: true } });
    await pi.prompt("go", emit("KEPT"), save("STATE"), newContext(), "ok");
    expect(pi.last.text).toContain("KEPT");
    expect([pi.eventsOf("rolled_over").length, compactions(pi).length]).toEqual([1, 0]);
  });
});

describe("at Pi's threshold", () => {
  const start = (settings = {}) => startPi({ window: 40_000, settings: { ...QUIET, ...settings } });
  const bulk = (count, tag = "BULK") => Array.from({ length: count }, () => emit(tag, 1000));

  test("a stale figure is cancelled", async () => {
    const pi = await start();
    await pi.prompt(filler("OLD", 30_000));
    await pi.prompt("go", [manage("hide", "1"), emit("NEW", 8000)], "ok");
    expect(compactions(pi)).toEqual([]);
    expect(pi.last.text).toContain("NEW");
  });

  test("a note since the reminder opens a window at once, with the tail", async () => {
    const pi = await start();
    await pi.prompt("TASK", ...bulk(33), save("STATE"), ...bulk(6, "TAIL"), "ok");
    expect(pi.eventsOf("rolled_over")).toMatchObject([{ reason: "threshold" }]);
    expect(pi.last.text).toMatch(/TASK.*STATE.*TAIL/s);
    expect(pi.summaries).toEqual([]);
  });

  test("an old note is not enough: Pi summarises, and the note follows", async () => {
    const pi = await start();
    await pi.prompt("TASK", save("EARLY STATE"), ...bulk(39), "ok");
    expect(pi.eventsOf("rolled_over")).toEqual([]);
    expect(pi.last.text).toMatch(/SUMMARY.*TASK.*EARLY STATE/s);
  });

  test("overflow is Pi's", async () => {
    const pi = await start();
    await pi.prompt(
      "TASK",
      ...bulk(10),
      save("STATE"),
      { error: "prompt is too long: 50000 tokens > 40000 maximum" },
      "ok",
    );
    expect(pi.summaries.length).toBeGreaterThan(0);
    expect(pi.eventsOf("rolled_over")).toEqual([]);
  });

  test("with everything off, no compaction is started, cancelled or replaced", async () => {
    const pi = await start({ normalCompaction: true, newWindowRequests: "off" });
    await pi.prompt(filler("OLD", 30_000));
    await pi.prompt("go", [save("STATE"), manage("hide", "1"), emit("NEW", 8000)], "ok");
    expect(compactions(pi).map((entry) => entry.fromHook)).toEqual([false]);
  });
});

describe("roles", () => {
  const role = (id, model, more = {}) => ({
    id,
    description: `For ${id}`,
    provider: "scripted",
    model,
    reasoning: "high",
    ...more,
  });

  test("are listed by id and description, and re-listed on a change without touching the prefix", async () => {
    const pi = await startPi({ roles: [role("planning", "m2")] });
    await pi.prompt("one");
    await pi.prompt("two");
    pi.writeRoles([role("review", "m2")]);
    await pi.prompt("three");
    expect(pi.last.text.match(/- \w+: ".*"/g)).toEqual(['- planning: "For planning"', '- review: "For review"']);
    expect(pi.last.text).not.toMatch(/m2|scripted|high/);
    expect(extendsRequest(pi.requests[0], pi.last)).toBe(true);
  });

  test.each([false, true])(
    "switch model and reasoning for the next window (normalCompaction %s)",
    async (normalCompaction) => {
      const pi = await startPi({ roles: [role("planning", "m2")], settings: { normalCompaction } });
      await pi.prompt("go", save("state"), newContext({ role: "planning" }), "ok");
      expect(pi.requests.map(({ model }) => model)).toEqual(["m1", "m1", "m2"]);
      expect(pi.last.reasoning).toBe("high");
      expect(occurrences(pi.last, "For planning")).toBe(1);
    },
  );

  test("an unknown role, or an unavailable or unlisted model, refuses before anything changes", async () => {
    const roles = [
      role("gone", "nope"),
      role("unlisted", "m2"),
      role("keyless", "claude-opus-4-5", { provider: "anthropic" }),
    ];
    const pi = await startPi({ roles, settings: { active: "whitelist", modelWhitelist: ["m1"] } });
    await pi.prompt(
      "go",
      save("state"),
      ...["other", "gone", "unlisted", "keyless"].map((id) => newContext({ role: id })),
      "ok",
    );
    expect(pi.results.slice(1).map(({ text }) => /unknown|not available|whitelist/.exec(text)[0])).toEqual([
      "unknown",
      "not available",
      "whitelist",
      "not available",
    ]);
    expect([pi.last.model, compactions(pi)]).toEqual(["m1", []]);
  });
});
