import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, emit, filler, manage, newContext, save, startPi } from "../support/harness.ts";
import { finish, startOn } from "../support/provider-runs.ts";
import { cli } from "../support/replay.ts";
import { MODELS } from "../support/servers/models.ts";
import { databaseOf } from "../support/store/sessions.ts";

const KEY = "sk-live-9f8e7d6c5b4a";
const AGREES = { confirm: async () => true };
const noise = (count) => Array.from({ length: count }, (_, index) => emit(`N${index}`, 2000));
const sentSince = (pi, from) =>
  JSON.stringify([...pi.requests.slice(from), ...pi.summaries].map(({ messages }) => messages));
const databaseBytes = (pi) =>
  ["", "-wal"]
    .flatMap((end) => (existsSync(databaseOf(pi) + end) ? readFileSync(databaseOf(pi) + end, "latin1") : []))
    .join();

/** The key in a prompt, thinking, a reply, arguments, output and a note. Gives how many requests came before. */
async function spill(pi, key = KEY) {
  await pi.prompt(
    `Deploy with ${key} please`,
    { thinking: `THOUGHT about ${key}`, text: `Using ${key}.`, calls: [emit("x", 0, { text: `token=${key};` })] },
    save(`The key is ${key}.`),
    "ok",
  );
  return pi.requests.length;
}

async function forget(pi, text = KEY) {
  await pi.command(`/ledger forget ${text}`);
  return pi.requests.length;
}

describe("/ledger forget", () => {
  test("asks with the number of places, then takes the text out of every part of a request", async () => {
    const asked = [];
    const pi = await startPi({ ui: { confirm: async (question) => asked.push(question) } });
    await spill(pi);
    const sent = await forget(pi);
    await pi.prompt(`again ${KEY}`, emit("y", 0, { text: `later ${KEY}` }), "ok");
    expect(asked).toEqual(["Forget this text in 7 places?"]);
    expect(pi.told.at(-1)).toMatch(/Forgotten in 7 places.*session file.*provider.*change it/s);
    expect(sentSince(pi, sent)).not.toMatch(/sk-live|THOUGHT/);
    expect(pi.last.text).toMatch(
      /Deploy with \[forgotten\] please.*token=\[forgotten\];.*again \[forgotten\].*later \[forgotten\]/s,
    );
    expect(pi.eventsOf("forgotten")).toHaveLength(1);
    expect(JSON.stringify([pi.eventsOf("forgotten"), pi.told])).not.toContain("sk-live");
  });

  test.each([
    ["plain", KEY],
    ["with quotes and backslashes", 'p@ss"w0rd\\x9f8e7d'],
    ["in Chinese", "数据库密码是九八七六五"],
    ["on several lines", "-----BEGIN KEY-----\nMIIEvQIBADANBg\n-----END KEY-----"],
    ["longer than a log's line", `sk-${"a1b2c3d4e5".repeat(30)}-end9f8e7d`],
  ])("takes text that is %s out of stored seals, briefs, notes, history and summaries", async (_name, key) => {
    const pi = await startPi({ window: 40_000, ui: AGREES });
    await spill(pi, key);
    await pi.prompt(
      "run",
      call("bash", { command: `true '${key}'` }),
      call("history", { query: "Deploy" }),
      ...noise(25),
      "ok",
    );
    expect(pi.eventsOf("sealed")).not.toEqual([]);
    const sent = await forget(pi, key);
    await pi.prompt(
      "on",
      call("notes", { action: "read", path: "plan.md" }),
      call("history", { query: "token=" }),
      save("STATE"),
      newContext(),
      "ok",
    );
    await pi.run(() => pi.session.navigateTree(pi.idOf("Deploy"), { summarize: true }));
    await pi.prompt("elsewhere");
    const pieces = [key.slice(0, 9), key.slice(-9), key.split("\n")[1] ?? key].map((piece) =>
      JSON.stringify(piece).slice(1, -1),
    );
    for (const piece of pieces) expect(sentSince(pi, sent)).not.toContain(piece);
    expect(pi.results.find(({ value }) => value?.file?.content).value.file.content).toBe("The key is [forgotten].");
  });

  test.each([
    ["a restart", (pi) => pi.restart()],
    ["a reset", (pi) => pi.command("/ledger reset")],
    ["a move to an earlier point", (pi) => pi.run(() => pi.session.navigateTree(pi.idOf("token=")))],
    ["a fork from an earlier point", (pi) => pi.runtime.fork(pi.idOf("token="), { position: "at" })],
    ["a fork and a restart", (pi) => pi.runtime.fork(pi.idOf("token="), { position: "at" }).then(() => pi.restart())],
    ["Pi's own summary", (pi) => pi.prompt(filler("MORE", 5000)).then(() => pi.compact())],
  ])("holds after %s", async (_name, change) => {
    const pi = await startPi({ window: 40_000, ui: AGREES, settings: { normalCompaction: true } });
    await spill(pi);
    const sent = await forget(pi);
    await change(pi);
    await pi.prompt("on");
    expect(pi.last.text).toContain("Deploy with [forgotten]");
    expect(sentSince(pi, sent)).not.toContain("sk-live");
  });

  test("holds in a fork of a session that has no file", async () => {
    const pi = await startPi({ inMemory: true, ui: AGREES });
    await spill(pi);
    const sent = await forget(pi);
    await pi.runtime.fork(pi.idOf("token="), { position: "at" });
    await pi.prompt("on");
    expect([sentSince(pi, sent).includes("sk-live"), existsSync(databaseOf(pi))]).toEqual([false, false]);
  });

  test("leaves nothing in the database or its log, and search goes on working", async () => {
    const pi = await startPi({ ui: AGREES, settings: { rankedHistorySearch: true } });
    await spill(pi);
    await pi.prompt("on", save("STATE", "other.md"), newContext(), call("history", { query: "deploy" }), "ok");
    expect(databaseBytes(pi)).toContain("9f8e7d6c5b4a");
    await forget(pi);
    expect(databaseBytes(pi)).toContain("The key is [forgotten].");
    expect((await pi.use("history", { query: "deploy" })).text).toContain("Deploy with [forgotten]");
    expect(databaseBytes(pi)).not.toContain("9f8e7d6c5b4a");
  });

  test("holds for the project search of a later session, the panel's commands and pi-ledger", async () => {
    const pi = await startPi({ ui: AGREES, settings: { projectHistory: true } });
    await spill(pi);
    await forget(pi);
    const { file } = pi;
    for (const command of ["/ledger", "/ledger show all", "/ledger notes plan.md"]) await pi.command(command);
    const page = join(pi.home, "page.html");
    const commands = [["context"], ["context", "--json"], ["notes"], ["replay", "--json"], ["replay", "--html", page]];
    const printed = [];
    for (const [command, ...flags] of commands) printed.push(await cli(command, file, ...flags));
    await pi.runtime.newSession();
    const found = await pi.use("history", { query: "Deploy", scope: "project" });
    expect(found.text).toContain("Deploy with [forgotten]");
    expect(JSON.stringify(printed)).toContain("Deploy with [forgotten]");
    expect(JSON.stringify([pi.told, printed, found, readFileSync(page, "utf8")])).not.toContain("sk-live");
  });

  test.each(["proxiedClaude", "olderClaude", "gatewayGemini", "gpt"])(
    "breaks no request of a model whose thinking is signed: %s",
    async (name) => {
      const pi = await startOn(MODELS[name], { ui: AGREES });
      await spill(pi);
      await finish(pi, [emit("more")]);
      const sent = await forget(pi);
      await finish(pi, [emit("after")]);
      expect([
        pi.refusals,
        JSON.stringify(pi.requests.slice(sent).map(({ body }) => body)).includes("sk-live"),
      ]).toEqual([[], false]);
    },
  );

  test.each(["olderClaude", "gatewayGemini"])("breaks no turn in progress on %s", async (name) => {
    let pi;
    let results = 0;
    const forgetMidRun = (api) =>
      api.on("tool_result", async () => void (++results === 2 && (await pi.session.prompt(`/ledger forget ${KEY}`))));
    pi = await startOn(MODELS[name], { ui: AGREES, after: [forgetMidRun] });
    const step = (thinking) => ({ thinking, calls: [emit("x")] });
    await pi.prompt(`Use ${KEY}`, step(`about ${KEY}`), step("second"), step("third"), "done");
    expect([pi.refusals, pi.requests.length, pi.last.text.includes("sk-live")]).toEqual([[], 4, false]);
  });

  test.each([
    ["inside JSON", 'Tr0ub4dor\\x"Zq81', (text) => JSON.stringify({ password: text })],
    ["with Windows line ends", "Tr0ub4dorEvQIBAD\nhkiG9w0BAQEFAASC", (text) => text.replace("\n", "\r\n")],
  ])("finds text that the session holds only %s, and later as it was typed", async (_how, text, spell) => {
    const pi = await startPi({ ui: AGREES });
    await pi.prompt("read", emit("x", 0, { text: spell(text) }), "ok");
    const sent = await forget(pi, text);
    await pi.restart();
    await pi.prompt(`again ${text}`);
    expect(sentSince(pi, sent)).not.toContain("Tr0ub4dor");
  });

  test("holds in a system prompt that another extension sets", async () => {
    const force = (api) =>
      api.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\nUse ${KEY}` }));
    const pi = await startOn(MODELS.priced, { ui: AGREES, after: [force] });
    await spill(pi);
    await forget(pi);
    await pi.prompt("on");
    expect(JSON.stringify(pi.last.body)).toContain("Use [forgotten]");
    expect(JSON.stringify(pi.last.body)).not.toContain("sk-live");
  });

  test("keeps the marker from being written over the text on disk", async () => {
    const pi = await startPi({ ui: AGREES });
    const path = join(pi.home, ".env");
    writeFileSync(path, `A=1\nKEY=${KEY}\n`);
    await spill(pi);
    await forget(pi);
    const write = call("write", { path, content: "A=2\nKEY=[forgotten]\n" });
    await pi.prompt("set A", call("read", { path }), write, write, "ok");
    expect([readFileSync(path, "utf8"), pi.results.at(-1).text]).toEqual([
      `A=1\nKEY=${KEY}\n`,
      expect.stringContaining("Edit the other lines"),
    ]);
  });

  test("gives Pi's summariser no instructions that hold it", async () => {
    const pi = await startPi({ window: 40_000, ui: AGREES, settings: { normalCompaction: true } });
    await spill(pi);
    await forget(pi);
    await pi.prompt(filler("MORE", 5000));
    await expect(pi.session.compact(`drop ${KEY}`)).rejects.toThrow();
    expect([pi.summaries, pi.told.at(-1)]).toEqual([[], expect.stringContaining("instructions hold forgotten text")]);
  });

  test("with no argument asks in a dialog, and takes pasted quotes and line ends off", async () => {
    const pi = await startPi({ ui: { ...AGREES, input: async () => ` "${KEY}"\r\n` } });
    await spill(pi);
    const sent = await forget(pi, "");
    await pi.prompt("on");
    expect(sentSince(pi, sent)).not.toContain("sk-live");
  });

  test.each([
    ["too short", "sk-live", AGREES, /at least 8 characters/],
    ["found nowhere", KEY.toUpperCase(), AGREES, /nowhere in this session/],
    ["only part of the session's structure", "toolResult", AGREES, /nowhere in this session/],
    ["too long", "x".repeat(20_001), AGREES, /at most 20,000/],
    ["not confirmed", KEY, { confirm: async () => false }, /Nothing was forgotten/],
    ["not entered", "", { input: async () => undefined }, /Nothing was forgotten/],
  ])("changes nothing when the text is %s", async (_name, text, ui, answer) => {
    const pi = await startPi({ ui });
    await spill(pi);
    await forget(pi, text);
    expect([pi.told.at(-1), pi.eventsOf("forgotten")]).toEqual([expect.stringMatching(answer), []]);
  });

  test("is not the agent's to call", async () => {
    const pi = await startPi();
    expect(await pi.use("manage_context", { action: "forget", range: KEY })).toMatchObject({ isError: true });
  });
});

describe("what the user removes", () => {
  async function withRemoved(...steps) {
    const pi = await startPi({ settings: { rankedHistorySearch: steps.includes("ranked") } });
    await pi.prompt("PRIVATE words");
    await pi.prompt("two", ...(steps.includes("agent first") ? [manage("remove", "1")] : []), "ok");
    await pi.command("/ledger remove 1");
    return pi;
  }
  const recalled = async (pi) =>
    JSON.stringify([
      (await pi.use("history", { query: "words" })).value,
      (await pi.use("history", { action: "list" })).value,
      (await pi.use("history", { item_id: pi.idOf("PRIVATE") })).value,
    ]);

  test.each([[[]], [["agent first"]]])(
    "stays out of history and the agent's reset, until the user's own %j",
    async (steps) => {
      const pi = await withRemoved(...steps);
      await pi.prompt("undo", manage("reset"), manage("unhide", "1"), "ok");
      expect(pi.result.text).toContain("the user's /ledger reset");
      expect((await recalled(pi)) + pi.last.text).not.toContain("PRIVATE");
      await pi.command("/ledger reset");
      await pi.prompt("on");
      expect(pi.last.text).toContain("PRIVATE");
    },
  );

  test("stays out of ranked search in later windows, until the user's reset", async () => {
    const pi = await withRemoved("ranked");
    await pi.prompt("on", save("STATE"), newContext(), "ok");
    expect(await recalled(pi)).not.toContain("PRIVATE");
    await pi.command("/ledger reset");
    expect((await pi.use("history", { query: "words" })).text).toContain("PRIVATE");
  });

  test("differs from what they hide, and the answer says so", async () => {
    const pi = await startPi();
    await pi.prompt("PRIVATE words");
    await pi.prompt("two");
    await pi.command("/ledger hide 1");
    expect(pi.told.at(-1)).toContain("can still read");
    expect(await recalled(pi)).toContain("PRIVATE");
  });
});
