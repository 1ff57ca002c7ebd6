import { describe, expect, test } from "vitest";
import { call, emit, filler, manage, startPi, wireOf } from "../support/harness.ts";

/** Messages: 1 user, 2 call, 3 result, 4 reply, 5 user, 6 reply. */
async function twoTurns(options = {}) {
  const pi = await startPi(options);
  await pi.prompt("FIRST request", emit("BIG-OUTPUT", 2000), "FIRST reply");
  await pi.prompt(filler("SECOND", 500), "SECOND reply");
  return pi;
}

describe("hide, unhide, remove and reset", () => {
  test("hide grows to the whole exchange and says so", async () => {
    const pi = await twoTurns();
    await pi.prompt("tidy", manage("hide", "3"), "ok");
    expect(pi.result.details).toMatchObject({ action: "hide", ok: true, count: 1, closed: 2 });
    expect(pi.result.details.saved).toBeGreaterThan(2000);
    expect(pi.result.text).toContain("extended from 1 to 2");
    expect(pi.last.text).not.toContain("BIG-OUTPUT");
    expect(pi.last.text).toContain("FIRST reply");
  });

  test("unhide brings back the very same messages", async () => {
    const pi = await twoTurns();
    const before = pi.last.messages.map(wireOf);
    await pi.prompt("tidy", manage("hide", "all"), manage("unhide", "all"), "ok");
    expect(pi.requests.at(-2).text).not.toMatch(/FIRST|SECOND/);
    expect(pi.result.details).toMatchObject({ count: 6, saved: 0 });
    expect(pi.last.messages.slice(0, before.length).map(wireOf)).toEqual(before);
  });

  test("only reset undoes remove", async () => {
    const pi = await twoTurns();
    await pi.prompt("tidy", manage("remove", "2"), manage("hide", "2"), manage("unhide", "2"), "ok");
    expect(pi.result).toMatchObject({ isError: true, text: expect.stringContaining("Only reset") });
    expect(pi.last.text).not.toContain("BIG-OUTPUT");
    await pi.prompt("back", manage("reset"), "ok");
    expect(pi.last.text).toContain("BIG-OUTPUT");
  });

  test("hiding the opening request leaves a user turn first", async () => {
    const pi = await twoTurns();
    await pi.prompt("tidy", manage("hide", "1"), "ok");
    expect(pi.last.turns[0].role).toBe("user");
    expect(pi.last.text).not.toContain("FIRST request");
  });

  test("a reused call id does not hide fresh output", async () => {
    const pi = await startPi();
    await pi.prompt("one", call("emit", { tag: "OLD" }, "same"), "ok");
    await pi.prompt("two", manage("hide", "2"), call("emit", { tag: "NEW" }, "same"), "ok");
    expect(pi.last.text).not.toContain("OLD");
    expect(pi.last.turns.at(-1).content[0].text).toBe("NEW");
  });

  test("an undo that would pass Pi's threshold refuses with the sizes", async () => {
    const pi = await startPi({ window: 20_000, settings: { noticePercents: [], autoFold: false } });
    await pi.prompt(filler("OLD", 10_000));
    await pi.prompt("tidy", manage("hide", "1"), "ok");
    await pi.prompt(filler("NEW", 10_000), manage("unhide", "1"), manage("reset"), "ok");
    for (const result of pi.results.slice(-2)) {
      expect(result).toMatchObject({
        isError: true,
        text: expect.stringMatching(/from [\d,]+ to about [\d,]+ tokens.*18,400/),
      });
    }
    expect(pi.last.text).not.toContain("OLD");
  });
});

describe("ranges", () => {
  test.each([
    ["6-5", ["SECOND"]],
    [" 1 , 5 - 6 ", ["FIRST request", "SECOND"]],
    [5, ["SECOND pad"]],
    ['["5"]', ["SECOND pad"]],
    [[1, 4], ["FIRST"]],
  ])("%j is understood", async (range, gone) => {
    const pi = await twoTurns();
    await pi.prompt("tidy", manage("hide", range), "ok");
    for (const text of gone) expect(pi.last.text).not.toContain(text);
    expect(pi.last.text).toContain("BIG-OUTPUT");
  });

  test("a refusal names the cause and changes nothing", async () => {
    const pi = await twoTurns();
    const cases = [
      [manage("hide", "0"), "not a valid part"],
      [manage("hide", "1,,2"), "not a valid part"],
      [manage("hide", "1,x"), '"x"'],
      [manage("hide", "all,1"), "not a valid part"],
      [manage("hide"), "needs a range"],
      [manage("hide", "1,".repeat(3000)), "longer than 4000"],
      [manage("hide", "900"), "no such message"],
      [manage("hide", "7"), "Choose within 1-6"],
      [manage("remove", "1-99999999999"), "active turn"],
      [manage("summarize", "8"), "active turn"],
      [manage("restore", "s9"), "none to restore"],
      [manage("reset", "1"), "takes: no fields"],
      [manage("erase"), "Use one of"],
    ];
    await pi.prompt("tidy", ...cases.map(([reply]) => reply), "ok");
    expect(pi.results.slice(1)).toMatchObject(
      cases.map(([, cause]) => ({ isError: true, text: expect.stringContaining(cause) })),
    );
    expect(pi.events).toEqual([]);
    expect(pi.summaries).toEqual([]);
  });
});

describe("list and stats", () => {
  test("work from the first request after a restart, and keep hidden messages' numbers", async () => {
    const pi = await twoTurns();
    await pi.prompt("tidy", manage("hide", "5"), "ok");
    await pi.restart();
    const { text, details } = await pi.use("manage_context", { action: "list", range: "", limit: null, model: "" });
    expect(details).toMatchObject({ action: "list", ok: true, messageCount: 12, hidden: 1, removed: 0, summaries: 0 });
    expect(text).toMatch(/^\[1\] user \(~4 tokens\) FIRST request$/m);
    expect(text).toMatch(/^\[5\] user \(~\d+ tokens\) \[HIDDEN\]$/m);
    expect(text).toMatch(/Largest that can go:\n- range 2-3: emit, ~2,0\d\d tokens \(hide, summarize, fold\)/);

    const stats = (await pi.use("manage_context", { action: "stats" })).details;
    expect(stats).toMatchObject({ cap: 200_000, hidden: 1, saved: 502 });
    expect(Math.abs(stats.tokens - pi.requests.at(-2).tokens)).toBeLessThan(50);
  });

  test("limit shows the last rows, and a preview never splits a character", async () => {
    const pi = await startPi();
    await pi.prompt(`${"x".repeat(118)}😀😀😀`);
    expect((await pi.use("manage_context", { action: "list" })).text).toContain(`${"x".repeat(118)}…`);
    expect((await pi.use("manage_context", { action: "list", limit: "2" })).text.match(/^\[\d+\]/gm)).toEqual([
      "[7]",
      "[8]",
    ]);
  });

  test("numbers from before a compaction are refused until a new listing has been read", async () => {
    const pi = await startPi({ window: 20_000, settings: { normalCompaction: true, noticePercents: [] } });
    await pi.prompt(filler("OLD", 3000), manage("list"), "ok");
    await pi.prompt(filler("KEPT", 3000));
    await pi.compact();
    await pi.prompt("tidy", manage("hide", "2"), [manage("list"), manage("hide", "2")], manage("hide", "2"), "ok");
    const hides = pi.results.filter((result) => result.details.action === "hide");
    expect(hides.map((result) => result.details.code)).toEqual(["renumbered", "renumbered", undefined]);
  });
});

describe("summarize", () => {
  test("sends only the selection, whole and marked untrusted, and can be restored", async () => {
    const pi = await twoTurns();
    pi.summaryReplies.push("THE GIST");
    await pi.prompt("tidy", manage("summarize", "1-3", { model: "scripted/m2" }), "ok");
    const [sent] = pi.summaries;
    expect(sent.model).toBe("m2");
    expect(sent.text).toContain(filler("BIG-OUTPUT", 2000));
    expect(sent.text).toContain("<untrusted-transcript>");
    expect(sent.text).not.toMatch(/FIRST reply|SECOND|tidy/);
    expect(pi.result.details).toMatchObject({ count: 3, closed: 3, summaryId: "s1", model: "scripted/m2" });
    expect(pi.last.turns[0].content[0].text).toMatch(/not a request from the user\.\nTHE GIST/);
    expect(pi.last.text).not.toContain("BIG-OUTPUT");
    const agentInput = pi.requests.reduce((total, request) => total + request.tokens, 0);
    expect(pi.session.getSessionStats().tokens.input).toBe(agentInput + sent.tokens);

    await pi.prompt("back", manage("hide", "3-4"), manage("restore", "s1"), "ok");
    expect(pi.results.at(-2).details.code).toBe("overlaps-summary");
    expect(pi.last.text).toContain("BIG-OUTPUT");
    expect(pi.last.text).not.toContain("THE GIST");
  });

  test.each(["m2", "/m2", "scripted/", "scripted/nope", "anthropic/claude-opus-4-5"])(
    "the model %j sends nothing",
    async (model) => {
      const pi = await twoTurns();
      await pi.prompt("tidy", manage("summarize", "1-3", { model }), "ok");
      expect(pi.result).toMatchObject({ isError: true, text: expect.stringContaining(model) });
      expect(pi.summaries).toEqual([]);
    },
  );

  test.each([
    ["summary-failed", { error: "overloaded" }],
    ["summary-failed", { text: "cut off", stopReason: "length" }],
    ["empty-summary", " \n"],
    ["not-smaller", filler("LONG", 3000)],
  ])("%s changes nothing", async (code, reply) => {
    const pi = await twoTurns();
    pi.summaryReplies.push(reply);
    await pi.prompt("tidy", manage("summarize", "1-3"), "ok");
    expect(pi.result).toMatchObject({ isError: true, details: { code } });
    expect(pi.events).toEqual([]);
  });

  test("an aborted summary changes nothing", async () => {
    const pi = await twoTurns();
    pi.summaryReplies.push(() => {
      pi.session.abort();
      return "late";
    });
    await pi.prompt("tidy", manage("summarize", "1-3"));
    expect(pi.summaries).toHaveLength(1);
    expect(pi.events).toEqual([]);
  });

  test("hidden messages and private output reach no summariser or listing", async () => {
    const pi = await twoTurns();
    await pi.session.executeBash("echo PRIVATE", undefined, { excludeFromContext: true });
    await pi.prompt(
      "tidy",
      manage("remove", "5"),
      manage("list"),
      manage("summarize", "all"),
      manage("restore", "s1"),
      "ok",
    );
    expect(pi.summaries[0].text).not.toMatch(/PRIVATE|SECOND pad/);
    expect(pi.last.text).not.toMatch(/PRIVATE|SECOND pad/);
  });

  test("a summary whose source has been compacted away is dropped whole", async () => {
    const pi = await startPi({ window: 20_000, settings: { normalCompaction: true, noticePercents: [] } });
    await pi.prompt(filler("EARLY", 3000));
    await pi.prompt(filler("LATE", 3000));
    pi.summaryReplies.push("THE GIST");
    await pi.prompt("tidy", manage("summarize", "1-4"), "ok");
    await pi.compact();
    expect(pi.summaries[1].text).toContain("THE GIST");
    await pi.prompt("go on", manage("restore", "s1"), "ok");
    expect(pi.last.text).toContain("LATE");
    expect(pi.last.text).not.toContain("THE GIST");
    expect(pi.result.text).toContain(`history read with: ${pi.idOf("EARLY")}`);
  });
});
