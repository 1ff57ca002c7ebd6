// Times our hooks and tools where Pi calls them, in a real Pi in this process.
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { RealPi } from "../tests/support/real-pi.ts";
import { call } from "../tests/support/scripted-model.ts";
import { generate, rollOver, rules } from "./sessions.ts";
import { median, medianMs } from "./timing.ts";

const TURNS = 60;
const ROUNDS = 9;

/** Makes every handler and tool of ours add its time to `pi.spent`, by name. */
function instrument(pi) {
  const ours = pi.session.resourceLoader.getExtensions().extensions.find(({ path }) => path.endsWith("index.ts"));
  pi.spent = {};
  const timed =
    (name, work) =>
    async (...args) => {
      const start = performance.now();
      try {
        return await work(...args);
      } finally {
        pi.spent[name] = (pi.spent[name] ?? 0) + performance.now() - start;
      }
    };
  for (const [hook, handlers] of ours.handlers)
    ours.handlers.set(
      hook,
      handlers.map((handler) => timed(hook, handler)),
    );
  for (const { definition } of ours.tools.values()) definition.execute = timed("tool", definition.execute);
  // Pi holds wrappers of the old functions until its tools are refreshed.
  pi.session.resourceLoader.getExtensions().runtime.refreshTools();
  pi.takeSpent = () =>
    Object.fromEntries(Object.entries(pi.spent).map(([name, ms]) => [name, delete pi.spent[name] && ms]));
}

/** `live` messages under rules, after `retired` entries in earlier windows. */
export async function resume(live, retired) {
  const folder = mkdtempSync(join(tmpdir(), "ledger-bench-"));
  const session = join(folder, "session.jsonl");
  let cut = retired === 0;
  writeFileSync(
    session,
    generate(retired + live * 1.08, (saved, turn) => {
      rules(saved, turn);
      const isLast = !cut && saved.size() >= retired;
      if (isLast || (!cut && turn.prompt % 22 === 0)) rollOver(saved, turn);
      cut ||= isLast;
    }),
  );
  // With a cache this cheap and lasting, no fold pays, so the context stays at its full size.
  const cost = { input: 1e-9, output: 0, cacheRead: 1e-12, cacheWrite: 1e-9 };
  const pi = await RealPi.start({
    session,
    models: [{ id: "m1", cost, promptCache: { short: 1e12 }, contextWindow: 10_000_000 }],
  });
  rmSync(folder, { recursive: true });
  instrument(pi);
  return pi;
}

/** What pi-context-manager pays for each request. */
export function twoHashPassesMs(pi) {
  const { messages } = pi.session.sessionManager.buildSessionContext();
  const pass = () => messages.map((message) => createHash("sha256").update(JSON.stringify(message)).digest("hex"));
  return medianMs(() => [pass(), pass()], 21);
}

/** For each hook, the median over the requests of one long turn. */
export async function hooksPerRequest(pi) {
  const samples = [];
  const step = () => {
    samples.push(pi.takeSpent());
    return call("emit", { tokens: 20 });
  };
  await pi.prompt("work", ...Array(TURNS).fill(step), "done");
  if (pi.eventsOf("folded").some(({ by }) => by === "auto"))
    throw new Error("A fold changed the context being measured.");
  const steady = samples.slice(TURNS / 3);
  const total = (sample) => Object.values(sample).reduce((sum, ms) => sum + ms, 0);
  const hooks = Object.keys(steady[0]).map((hook) => [hook, median(steady.map((sample) => sample[hook] ?? 0))]);
  pi.takeSpent();
  await pi.prompt("once more");
  return { ...pi.takeSpent(), ...Object.fromEntries(hooks), all: median(steady.map(total)) };
}

/** The same after `/ledger forget`, and how long that command takes. */
export async function hooksAfterForgetting(pi) {
  await pi.prompt("Deploy with sk-live-9f8e7d6c5b4a.");
  const start = performance.now();
  await pi.command("/ledger forget --yes sk-live-9f8e7d6c5b4a");
  const commandMs = performance.now() - start;
  if (pi.eventsOf("forgotten").length !== 1) throw new Error(pi.told.at(-1));
  pi.writeSettings({ autoFold: false });
  return { commandMs, ms: (await hooksPerRequest(pi)).all };
}

/** One call each, of the hooks that a request does not run. It ends with a compaction, so it comes last. */
export async function rareHooks(pi) {
  pi.writeSettings({ normalCompaction: true });
  await pi.prompt("go", call("manage_context", { action: "reset" }), "ok");
  pi.takeSpent();
  await pi.session.navigateTree(pi.branch.at(-3).id, { summarize: true });
  await pi.compact();
  return pi.takeSpent();
}

/** Each undo follows its action, so every round starts from the same context. */
function actions(pi) {
  const manage = (action, range) => [
    `manage_context ${action}`,
    () => call("manage_context", { action, range: range?.() }),
  ];
  const largest = () =>
    /- range (\S+):.*hide.*fold/.exec(pi.results.findLast(({ details }) => details.action === "list").text)[1];
  const made = () => pi.result.details.summaryId ?? pi.result.details.foldId;
  const tool = (name, action, more = {}) => [`${name} ${action ?? ""}`, () => call(name, { action, ...more })];
  return [
    ...[manage("list"), manage("stats"), manage("hide", largest), manage("unhide", largest)],
    ...[
      manage("summarize", largest),
      manage("restore", made),
      manage("fold", largest),
      manage("pin", largest),
      manage("unpin", largest),
    ],
    tool("notes", "write", { path: "a.md", text: "state\n".repeat(500) }),
    tool("notes", "append", { path: "a.md", text: "more" }),
    ...[tool("notes", "read", { path: "a.md" }), tool("notes", "list"), tool("notes", "search", { query: "more" })],
    ...[tool("history", "list_windows"), tool("history", "list", { recent_first: true })],
    ...[
      tool("history", "search", { query: "nowhere to be found" }),
      tool("history", "read", { item_id: pi.branch[3].id }),
    ],
    tool("get_context_remaining"),
  ];
}

export async function toolActions(pi) {
  // An automatic fold would take what the next action is about to name.
  pi.writeSettings({ autoFold: false });
  const samples = new Map();
  const play = (list) => {
    const replies = [...list, [undefined, () => "done"]].map(([, reply], index) => () => {
      const { tool } = pi.takeSpent();
      const [name] = list[index - 1] ?? [];
      if (name && pi.result.isError) throw new Error(`${name}: ${pi.result.text}`);
      if (name) samples.set(name, [...(samples.get(name) ?? []), tool]);
      return reply();
    });
    return pi.prompt("go", ...replies);
  };
  for (let round = 0; round < ROUNDS; round++) await play(actions(pi));
  await play(
    ["reset", "remove"].map((action) => [
      `manage_context ${action}`,
      () => call("manage_context", { action, range: "all" }),
    ]),
  );
  if (pi.problems.length > 0) throw new Error(pi.problems.join("\n"));
  return Object.fromEntries([...samples].map(([name, times]) => [name, median(times)]));
}

/** The time from one reply to the next request, Pi's own work included, with and without a rollover in between. */
export async function rolloverWait(live, retired) {
  const waits = { ordinary: [], rollover: [], summaries: 0 };
  const pi = await resume(live, retired);
  await pi.prompt("warm up");
  const leaf = pi.branch.at(-1).id;
  for (let round = 0; round < ROUNDS; round++) {
    const times = [];
    const at = (reply) => () => times.push(performance.now()) && reply;
    const save = call("notes", { action: "write", path: "a.md", text: "state" });
    await pi.prompt("go", at(call("emit")), at(call("emit")), save, at(call("new_context")), at("done"));
    waits.ordinary.push(times[1] - times[0]);
    waits.rollover.push(times[3] - times[2]);
    await pi.session.navigateTree(leaf);
  }
  await pi.stop();
  return { ordinary: median(waits.ordinary), rollover: median(waits.rollover), summaries: pi.summaries.length };
}
