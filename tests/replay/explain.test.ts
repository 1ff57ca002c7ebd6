import { describe, expect, test } from "vitest";
import { call, emit, filler, startPi } from "../support/harness.ts";
import { cli, event, exchange, json, reply, saved, timeAt, transcript, user } from "../support/replay.ts";

const long = (tag) => `${tag}\n${"line of text\n".repeat(100)}`;
const session = () =>
  saved(
    transcript(
      user("Fix the login. Use port 8080, and\nnever touch Café."),
      exchange("read", { path: "/repo/src/auth.ts" }, long("function getLocation()")),
      exchange("read", { path: "src/oauth.ts" }, long("other")),
      exchange("bash", { command: "cd src && cat ./auth.ts" }, long("printed")),
      exchange("edit", { path: "src\\auth.ts", oldText: "a", newText: 'say "hi"\nthere' }, "edited"),
      event("folded", { by: "auto", id: "f1", reason: "pressure", ids: ["e2", "e4"] }),
      reply("done"),
    ),
  );
const idsOf = ({ messages }) => messages.map((message) => message.id);

describe("explain", () => {
  test.each(["auth.ts", "src/auth.ts", "./AUTH.ts", "@auth.ts"])(
    "finds the file %s under every spelling",
    async (name) => {
      const found = await json("explain", session(), name);
      expect(found).toMatchObject({ kind: "file", inContext: true });
      expect(idsOf(found)).toEqual(name.startsWith("src") ? expect.arrayContaining(["e3", "e8"]) : ["e3", "e7", "e8"]);
      expect(idsOf(found)).not.toContain("e5");
    },
  );

  test("says when a thing came in, when and why it left, what stands for it, and the way back", async () => {
    const file = session();
    expect((await json("explain", file, "oauth.ts")).messages).toMatchObject([
      { timeMs: timeAt(5), causes: [{ timeMs: timeAt(10) }], standIn: { text: expect.stringContaining("oauth.ts") } },
    ]);
    expect((await cli("explain", file, "oauth.ts")).stdout).toMatch(
      /no longer sees it.*Came in .*Left .*context was filling up.*Now +In log f1: .*Get it back +In Pi: \/ledger restore f1/s,
    );
  });

  test.each([
    [["getlocation()"], ["e3"]],
    [["and", "never", "touch"], ["e1"]],
    [["Cafe\u0301"], ["e1"]],
    [['say "hi" there'], ["e8"]],
    [["8080"], ["e1"]],
    [["f1"], ["e2", "e4"]],
    [["--phrase", "oauth.ts"], ["e4"]],
  ])("finds %j", async (words, ids) => {
    expect(idsOf(await json("explain", session(), ...words))).toEqual(ids);
  });

  test.each(["3", "#3", "message 3"])("takes %s as the number that /ledger shows", async (number) => {
    expect(await json("explain", session(), number)).toMatchObject({ id: "e3", number: 3, state: "folded" });
  });

  test.each([
    ["user", []],
    ["agent", ["Ask the agent to read e1 with its history tool."]],
  ])("offers the agent's history for what the %s removed only if it is there", async (by, byAgent) => {
    const file = saved(transcript(user("a"), reply("ok"), user("b"), event("removed", { by, ids: ["e1"] })));
    expect((await json("explain", file, "e1")).waysBack).toEqual([
      "In Pi: /ledger reset (which lifts every other rule too)",
      ...byAgent,
      "To read it yourself, in Pi: /ledger show e1",
    ]);
  });

  test("exits with 1 when nothing matches", async () => {
    expect(await cli("explain", session(), "a.b+(")).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^Nothing/),
    });
  });

  test("lists the first and the newest of many, and all on request", async () => {
    const file = saved(transcript(Array.from({ length: 40 }, () => user("again"))));
    expect(idsOf(await json("explain", file, "again"))).toEqual([
      "e1",
      ...Array.from({ length: 14 }, (_, n) => `e${n + 27}`),
    ]);
    expect((await cli("explain", file, "again")).stdout).toContain("25 more");
    expect(idsOf(await json("explain", file, "again", "--all"))).toHaveLength(40);
  });

  test("says when a log still holds the text of a file whose read has left", async () => {
    const files = { "plan.md": `${filler("PLAN", 800)} the last step` };
    const pi = await startPi({ files });
    await pi.prompt("Follow plan.md", call("read", { path: "plan.md" }), ...Array(70).fill(emit("noise", 1000)), "ok");
    const found = await json("explain", pi.file, "plan.md");
    expect(pi.last.text).toContain("the last step");
    expect(found).toMatchObject({ inContext: true, inView: 0, heldBy: [expect.stringMatching(/^log /)] });
  });

  test("agrees with the real request on what is left after a seal", async () => {
    const pi = await startPi({ window: 40_000 });
    await pi.prompt("Always answer in French.", emit("EARLY", 1500), "oui");
    await pi.prompt("go on", ...Array.from({ length: 40 }, (_, n) => emit(`N${n}`, 1500)), "ok");
    expect(pi.eventsOf("sealed")).not.toEqual([]);
    for (const phrase of ["Always answer in French", "EARLY pad pad pad pad", "N39 pad pad pad pad"]) {
      expect((await json("explain", pi.file, phrase)).inContext, phrase).toBe(pi.last.text.includes(phrase));
    }
    const [order] = (await json("explain", pi.file, "in French")).messages;
    expect(order).toMatchObject({ state: "compacted", standIn: { name: "the seal", whole: true } });
  });
});
