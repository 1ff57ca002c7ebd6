// What another extension keeps from the model stays out of everything that this package writes.
import { join } from "node:path";
import { initTheme } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import { call, emit, filler, manage, newContext, save, startPi } from "../support/harness.ts";
import { PACKAGE_ROOT } from "../support/real-pi.ts";

const KEY = "sk-live-12345";
const scrub = (value) => JSON.parse(JSON.stringify(value).replaceAll(KEY, "[KEY]"));
/** Like most redactors, it knows Pi's own three roles and no others. */
const redactor = (api) =>
  api.on("context", ({ messages }) => ({
    messages: messages.map((message) =>
      /^(user|assistant|toolResult)$/.test(message.role) ? scrub(message) : message,
    ),
  }));
const noise = (count) => Array.from({ length: count }, (_, index) => emit(`N${index}`, 2000));
const leaky = () => [
  { text: `Using ${KEY}.`, calls: [call("bash", { command: `echo "error: bad token ${KEY}"; exit 1` })] },
  emit("token", 0, { text: KEY }),
];
const leaks = (pi, from = 0) => [...pi.requests.slice(from), ...pi.summaries].filter(({ text }) => text.includes(KEY));

describe.each(["before", "after"])("a redactor that loads %s us", (order) => {
  test("is honoured by logs, seals, briefs, summaries and history, also after a restart", async () => {
    const pi = await startPi({ window: 40_000, [order]: [redactor] });
    await pi.prompt(`Deploy with ${KEY}`, ...leaky(), ...noise(30), "ok");
    await pi.restart();
    await pi.prompt("on", ...noise(30), call("history", { query: "bad token" }), save("STATE"), newContext(), "ok");
    expect(pi.last.text).toContain("Deploy with [KEY]");
    await pi.run(() =>
      pi.session.navigateTree(pi.branch.find(({ message }) => message?.role === "user").id, { summarize: true }),
    );
    expect([pi.summaries.length, leaks(pi)]).toEqual([1, []]);
    expect(pi.requests.some(({ text }) => text.includes("<folded") && text.includes("bad token [KEY]"))).toBe(true);
    expect(pi.results.find(({ tool }) => tool === "history").text).not.toContain(KEY);
  });

  test("is honoured by a log that was written before it was installed", async () => {
    const pi = await startPi();
    await pi.prompt("TASK", ...leaky(), ...noise(2), manage("fold", "all"), "ok");
    const sent = pi.requests.length;
    await pi.restart({ [order]: [redactor] });
    await pi.prompt("on");
    expect([pi.last.text.includes("bad token [KEY]"), leaks(pi, sent)]).toEqual([true, []]);
  });
});

test("a redactor is honoured in a message that was trimmed before it was installed", async () => {
  const pi = await startPi({ window: 40_000 });
  await pi.prompt(`${KEY} ${filler("PASTE", 50_000)}`);
  const sent = pi.requests.length;
  await pi.restart({ after: [redactor] });
  await pi.prompt("on");
  expect([pi.last.text.includes("[KEY]"), pi.last.tokens < 40_000, leaks(pi, sent)]).toEqual([true, true, []]);
});

test("a redactor is honoured in the thinking that a summariser reads", async () => {
  const pi = await startPi({ after: [redactor] });
  await pi.prompt(filler("OLD", 3000), { thinking: `about ${KEY}`, text: "ok" });
  await pi.prompt("on", manage("summarize", "1-2"), "ok");
  expect([pi.summaries.length, leaks(pi)]).toEqual([1, []]);
});

test("a placeholder that is worded afresh for every request is recorded once", async () => {
  const prune = (message, index, all) =>
    message.role === "toolResult" && index < all.length - 2
      ? { ...message, content: [{ type: "text", text: `[cleared ${all.length - index} messages ago]` }] }
      : message;
  const pi = await startPi({
    after: [(api) => api.on("context", ({ messages }) => ({ messages: messages.map(prune) }))],
  });
  await pi.prompt("TASK", ...noise(8), "ok");
  expect(pi.eventsOf("altered").flatMap(({ changes }) => changes)).toHaveLength(7);
});

test("an extension that only adds to messages, differently each time, leaves no trace in the session", async () => {
  let turn = 0;
  const stamp = (message) =>
    message.role === "user"
      ? { ...message, content: [{ type: "text", text: `${++turn}` }, ...message.content] }
      : message;
  const pi = await startPi({
    after: [(api) => api.on("context", ({ messages }) => ({ messages: messages.map(stamp) }))],
  });
  await pi.prompt("TASK", ...noise(3), "ok");
  expect(pi.events).toEqual([]);
});

async function startPlanning() {
  initTheme("dark");
  const example = "node_modules/@earendil-works/pi-coding-agent/examples/extensions/plan-mode/index.ts";
  const pi = await startPi({ window: 40_000, piSettings: { extensions: [join(PACKAGE_ROOT, example)] } });
  await pi.command("/plan");
  return pi;
}

test.each([
  ["a seal", () => noise(30)],
  ["a brief", () => [...noise(3), save("STATE"), newContext()]],
])("plan mode holds through %s that is written while it is on, and ends when it is turned off", async (_cut, steps) => {
  const pi = await startPlanning();
  await pi.prompt("Look around", ...steps(), "ok");
  expect(pi.last.text).toMatch(/\[Context manager\].*\[PLAN MODE ACTIVE\]/s);
  await pi.command("/plan");
  const sent = pi.requests.length;
  await pi.prompt("go on", ...noise(30), "ok");
  await pi.restart();
  await pi.prompt("More", save("STATE"), newContext(), "ok");
  expect(pi.requests.slice(sent).filter(({ text }) => text.includes("PLAN MODE")).length).toBe(0);
  expect(pi.last.text).toContain("Look around");
});

test("Pi's plan mode, once turned off, stays off through seals, a restart and a rollover", async () => {
  const pi = await startPlanning();
  await pi.prompt("Look around");
  expect(pi.last.text).toContain("[PLAN MODE ACTIVE]");
  await pi.command("/plan");
  const sent = pi.requests.length;
  await pi.prompt("Build it", ...noise(30), "ok");
  await pi.restart();
  await pi.prompt("More", ...noise(30), save("STATE"), newContext(), "ok");
  expect(pi.eventsOf("sealed").length).toBeGreaterThan(1);
  expect(pi.requests.slice(sent).filter(({ text }) => text.includes("PLAN MODE"))).toEqual([]);
  expect(pi.last.text).toContain("Look around");
});

describe.each(["remove", "hide"])("after /ledger %s of a seal", (action) => {
  async function sealedAndTakenOut() {
    const pi = await startPi({ window: 40_000 });
    await pi.prompt("start");
    await pi.prompt("PRIVATE-WORDS", emit("PRIVATE-PIN", 200), manage("pin", "4"), ...noise(25), "ok");
    await pi.prompt("next");
    expect(pi.last.text).toMatch(/PRIVATE-WORDS.*PRIVATE-PIN/s);
    await pi.command("/ledger list");
    await pi.command(`/ledger ${action} 1`);
    return pi;
  }

  test("its pins and words stay out of the next seal and brief", async () => {
    const pi = await sealedAndTakenOut();
    const sent = pi.requests.length;
    await pi.prompt("on", ...noise(25), save("STATE"), newContext(), "ok");
    expect(pi.requests.slice(sent).filter(({ text }) => text.includes("PRIVATE"))).toEqual([]);
  });

  test("they stay out of a /tree summary", async () => {
    const pi = await sealedAndTakenOut();
    await pi.run(() => pi.session.navigateTree(pi.idOf("start"), { summarize: true }));
    expect(pi.summaries.map(({ text }) => [text.includes("next"), text.includes("PRIVATE")])).toEqual([[true, false]]);
  });
});

test("Pi stops warming a request once a rule has changed it", async () => {
  const pi = await startPi();
  const decide = () =>
    pi.session.extensionRunner.emitCacheWarmingDecision({ type: "cache_warming_decision", action: "warm" });
  await pi.prompt(filler("OLD", 100));
  await pi.prompt("new");
  expect(await decide()).toBe("warm");
  await pi.command("/ledger hide 1");
  expect(await decide()).toBe("stop");
});

test.each([
  [{}, true],
  [{ excludeTools: ["manage_context"] }, true],
  [{ tools: ["read", "bash"] }, false],
  [{ excludeTools: ["manage_context"], settings: { active: "whitelist" } }, false],
])("with %j, the skill is advertised: %s", async (options, advertised) => {
  const pi = await startPi(options);
  await pi.prompt("hello");
  expect(JSON.stringify(pi.last.messages).includes("context-management")).toBe(advertised);
});
