// What must hold on every limited host. `start(options)` gives an RpcHost.
import { expect, test } from "vitest";
import { call, emit, manage, occurrences, save } from "../harness.ts";

const NOTICE = "Context has reached";

/** The number that `list` gave the first message with this text. */
const numberOf = (listing, text) =>
  /^\[(\d+)\]/.exec(listing.text.split("\n").find((row) => row.startsWith("[") && row.includes(text)))[1];

const extendsRequest = (earlier, later) =>
  JSON.stringify(later.body.messages.slice(0, earlier.body.messages.length)) === JSON.stringify(earlier.body.messages);

export function testLimitedHost(start) {
  test("offers what can work, and /notes names the rest", async () => {
    const host = await start();
    await host.prompt("hello");
    expect(host.last.tools).toEqual(
      expect.arrayContaining(["manage_context", "notes", "history", "get_context_remaining"]),
    );
    expect(JSON.stringify(host.last.body.tools)).not.toContain("new_context");
    expect(await host.slash("/notes")).toMatch(/(Not available|too old).*new_context/);
  });

  test("hide, unhide, remove and reset change the request, and hold across a restart", async () => {
    const host = await start();
    await host.prompt("first", emit("ALPHA", 200), emit("BETA", 200), "done");
    const listing = await host.use(manage("list"));
    const [alpha, beta] = [numberOf(listing, "ALPHA"), numberOf(listing, "BETA")];
    const padded = (tag) => host.last.text.includes(`${tag}\npad`);

    expect(await host.use(manage("hide", alpha))).toMatchObject({ isError: false, details: { ok: true, closed: 2 } });
    expect([padded("ALPHA"), padded("BETA")]).toEqual([false, true]);
    await host.use(manage("remove", beta));
    await host.restart();
    expect((await host.use(manage("stats"))).details).toMatchObject({ hidden: 2, removed: 2 });
    expect([padded("ALPHA"), padded("BETA")]).toEqual([false, false]);
    await host.use(manage("unhide", "all"));
    expect([padded("ALPHA"), padded("BETA")]).toEqual([true, false]);
    await host.use(manage("reset"));
    expect([padded("ALPHA"), padded("BETA")]).toEqual([true, true]);

    expect(await host.use(manage("hide", "1-999"))).toMatchObject({
      isError: true,
      text: expect.stringContaining("must stay"),
    });
    expect(await host.use(manage("vanish"))).toMatchObject({
      isError: true,
      text: expect.stringContaining("Use one of"),
    });
  });

  test("hides another extension's message, whose live time is not its entry's", async () => {
    const host = await start();
    await host.prompt("start with a remark");
    expect(host.last.text).toContain("REMARK");
    await host.use(manage("hide", "all"));
    expect(host.last.text).not.toContain("REMARK");
  });

  test("notices come once each, in the middle of a run, with no model call and no change to the prefix", async () => {
    const host = await start({ settings: { autoFold: false } });
    await host.prompt("first", emit("OLD", 2000), "done");
    const grow = (tag) => [1, 2].map((each) => emit(`${tag}${each}`, 2000));
    const steps = Array.from({ length: 17 }, (_, step) => grow(`STEP${step}-`));
    await host.prompt("second", ...steps, "done");
    const run = host.requests.slice(2);
    for (const level of [30, 35]) {
      const first = run.find((request) => request.text.includes(`${NOTICE} ${level}%`));
      expect(first.tokens / 2000).toBeGreaterThan(level - 1);
      expect(first.tokens / 2000).toBeLessThan(level + 3);
    }
    expect(run.slice(1).every((request, index) => extendsRequest(run[index], request))).toBe(true);
    await host.restart();
    await host.prompt("third");
    expect(occurrences(host.last, NOTICE)).toBe(2);
  });

  test("a level that the last reply of a run reaches waits for the next prompt", async () => {
    const host = await start({ settings: { autoFold: false } });
    await host.prompt("first", emit("OLD", 2000), "done");
    await host.prompt(`long ${"word ".repeat(60_000)}`);
    expect(host.last.text).not.toContain(NOTICE);
    await host.prompt("third");
    expect(occurrences(host.last, NOTICE)).toBe(1);
  });

  test("hidden content reaches neither the compaction's summariser nor its file lists", async () => {
    const files = { "secret.txt": "SECRET-TEXT", "open.txt": "OPEN-TEXT" };
    const host = await start({ files, compaction: { keepRecentTokens: 500, methodOrder: ["soft"] } });
    await host.prompt("look", call("read", { path: "secret.txt" }), "seen");
    await host.use(manage("hide", "2-3"));
    await host.prompt("more", call("read", { path: "open.txt" }), emit("BULK", 3000), "seen");
    await host.prompt(`go on ${"word ".repeat(600)}`);
    await host.send({ type: "compact" });
    const read = host.summaries.map((request) => request.text).join("\n");
    expect(read).toContain("OPEN-TEXT");
    expect(read).not.toMatch(/secret/i);
    await host.prompt("after");
    expect(host.last.text).toContain("open.txt");
    expect(host.last.text).not.toMatch(/secret/i);

    await host.use(manage("hide", "1"));
    expect(host.last.text).not.toContain("SUMMARY-");
  });

  test("notes, history, folding and get_context_remaining work", async () => {
    const host = await start();
    const value = async (tool, args) => JSON.parse((await host.use(call(tool, args))).text);
    await host.prompt("work", emit("NEEDLE", 1000), save("the plan"), "done");
    await host.use(manage("fold", "all"));
    expect(host.last.text).not.toContain("pad pad pad pad\n".repeat(100));
    await host.restart();
    await host.use(call("notes", { action: "append_to_file", path: "plan.md", content: ", more" }));
    expect((await value("notes", { action: "read", path: "plan.md" })).file.content).toBe("the plan, more");
    const { items } = await value("history", { action: "search", query: "NEEDLE", tool_name: "emit", role: "tool" });
    expect(items).toHaveLength(1);
    expect((await value("get_context_remaining")).contextWindow).toBe(200_000);
    await host.use(manage("restore", "f1"));
    expect(host.last.text).toContain(`NEEDLE\n${"pad pad pad pad\n".repeat(200)}`);
  });

  test("what pi-context-manager hid on this host stays hidden", async () => {
    const host = await start({ compaction: { keepRecentTokens: 500, methodOrder: ["soft"] } });
    await host.prompt("first", emit("BULK", 3000), "done");
    await host.prompt(`go on ${"word ".repeat(600)}`);
    await host.send({ type: "compact" });
    await host.prompt("start with a remark", emit("ALPHA"), "done");
    await host.restart();
    await host.prompt("hide the old way");
    expect(host.last.text).toMatch(/SUMMARY-.*REMARK.*ALPHA/s);
    await host.restart();
    await host.prompt("go on");
    expect(host.last.text).not.toMatch(/SUMMARY-|REMARK|ALPHA|done|word/);
  });

  test("starts beside an older package, and leaves it its tool", async () => {
    const rival = `export default (pi) => pi.registerTool({ name: "manage_context", label: "Old", description: "Old.",
      loadMode: "essential", parameters: { type: "object", properties: {} },
      execute: async () => ({ content: [{ type: "text", text: "THEIRS" }], details: {} }) });`;
    const host = await start({ files: { "rival.ts": rival }, extensions: ["./rival.ts"] });
    expect((await host.use(manage("list"))).text).toBe("THEIRS");
    expect(host.told.filter((text) => /pi-context-manager.*rival\.ts/.test(text))).toHaveLength(1);
  });

  test("the notes tools follow the whitelist", async () => {
    const host = await start({ settings: { active: "whitelist", modelWhitelist: ["m2"] } });
    await host.prompt("hello");
    expect(host.last.tools).toContain("manage_context");
    expect(host.last.tools).not.toContain("notes");
    await host.send({ type: "set_model", provider: "scripted", modelId: "m2" });
    await host.prompt("again");
    expect(host.last.tools).toContain("notes");
  });
}
