import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SETTINGS } from "../../src/host/settings.ts";
import { emit, manage, newContext, piIsBefore, save, startPi } from "../support/harness.ts";

/** Messages: 1 user, 2-3 and 4-5 exchanges, 6 reply, 7 user, 8 reply. */
async function twoTurns(options = {}) {
  const pi = await startPi(options);
  await pi.prompt("FIRST request", emit("ALPHA", 2000), emit("BETA", 3000), "FIRST reply");
  await pi.prompt("SECOND request", "SECOND reply");
  return pi;
}

/** What a command answers, in RPC mode or with no UI at all. */
async function ask(pi, command) {
  const printed = vi.spyOn(console, "error").mockImplementation((text) => pi.told.push(text));
  onTestFinished(() => printed.mockRestore());
  pi.told.length = 0;
  await pi.command(command);
  return pi.told.at(-1);
}

async function rollOver(pi) {
  await pi.prompt("roll", save("THE-PLAN"), newContext(), emit("GAMMA", 500), "ok");
  await pi.prompt("more");
}

const settingsFile = (pi) => join(pi.agentDir, "notes-compaction/settings.json");

describe.each([true, false])("with a UI: %s", (ui) => {
  test("/ledger gives the facts of the Context tab", async () => {
    const pi = await twoTurns({ ui });
    await ask(pi, "/ledger hide 2");
    await pi.prompt("next");
    const text = await ask(pi, "/ledger");
    expect(text).toMatch(/window 1 · \d\.\dk\/200k \(\d%\) · saved nothing yet/);
    expect(text).toMatch(/system .* · you .* · agent .* · tools 3\.0k/);
    expect(text).toMatch(/2-3 tool +2\.0k +\[hidden\] emit ALPHA/);
  });

  test("numbers from before a rollover are refused until the user looks again", async () => {
    const pi = await twoTurns({ ui });
    await ask(pi, "/ledger");
    await rollOver(pi);
    for (const command of ["/ledger hide 2-3", "/ledger pin 2"]) expect(await ask(pi, command)).toContain("renumbered");
    expect(pi.eventsOf("hidden")).toEqual([]);
    await ask(pi, "/ledger");
    expect(await ask(pi, "/ledger hide 2-3")).toContain("Hid 2 messages");
  });
});

describe("/ledger", () => {
  test("takes every action of manage_context, as the user", async () => {
    const pi = await twoTurns();
    const actions = "hide 2-3|unhide 2|fold 2, 4|restore f1|pin 4|unpin all|summarize 1 - 3|remove 4|RESET";
    for (const action of actions.split("|")) await ask(pi, `/ledger ${action}`);
    expect(pi.events.map(({ type, by }) => `${by} ${type}`)).toEqual(
      "hidden unhidden folded restored pinned unpinned summarized removed reset"
        .split(" ")
        .map((type) => `user ${type}`),
    );
    expect(await ask(pi, "/ledger list 2")).toMatch(/Showing the last 2[\s\S]*\[8\] assistant/);
    expect(await ask(pi, "/ledger stats")).toContain("This branch has");
  });

  test.skipIf(piIsBefore("1.8.0"))("a summary's cost is recorded, under the model that was named", async () => {
    const pi = await twoTurns();
    await ask(pi, "/ledger summarize 2, 4 scripted/m2");
    const [entry] = pi.branch.filter(({ type }) => type === "usage");
    expect(entry).toMatchObject({ provider: "scripted", model: "m2" });
    expect(entry.usage.input).toBeGreaterThan(5000);
  });

  test.each([
    ["hid 2", '/ledger has no action "hid"'],
    ["constructor", 'no action "constructor"'],
    ["hide", "needs a range"],
    ["hide two", '"two" is not a valid part'],
    ["hide 99", "the last is 8. /ledger shows"],
    ["hide 7", "must stay"],
    ["reset 2", "Unknown field"],
    ["list many", "limit must be a whole number"],
    ["show 0", "not a valid part"],
    ["notes none.md", 'no note "none.md"'],
  ])("%s is refused with its cause", async (args, cause) => {
    const pi = await twoTurns();
    expect(await ask(pi, `/ledger ${args}`)).toContain(cause);
    expect(pi.events).toEqual([]);
  });

  test("numbers stay good while the context only grows, and `all` needs none", async () => {
    const pi = await twoTurns();
    await ask(pi, "/ledger");
    await pi.prompt("next");
    expect(await ask(pi, "/ledger hide 2")).toContain("Hid");
    await rollOver(pi);
    expect(await ask(pi, "/ledger hide all")).toContain("Hid");
  });

  test("in print mode, where each command is a new process, the session remembers the listing", async () => {
    const pi = await twoTurns({ ui: false });
    const printed = (command) => pi.restart().then(() => ask(pi, command));
    await printed("/ledger");
    await printed("/ledger");
    expect(pi.eventsOf("listed")).toHaveLength(1);
    expect(await printed("/ledger hide 2")).toContain("Hid");
    await rollOver(pi);
    expect(await printed("/ledger hide 2")).toContain("renumbered");
    await printed("/ledger");
    expect(await printed("/ledger hide 2")).toContain("Hid");
  });

  test("numbers are refused on another branch, and after only the agent's listing", async () => {
    const pi = await twoTurns();
    await pi.prompt("look", manage("list"), "ok");
    await rollOver(pi);
    expect(await ask(pi, "/ledger hide 2")).toContain("renumbered");
    await ask(pi, "/ledger list");
    await pi.session.navigateTree(pi.idOf("SECOND reply"));
    expect(await ask(pi, "/ledger hide 2")).toContain("renumbered");
  });

  test("shows messages, notes and the brief, without !! output or control sequences", async () => {
    const pi = await startPi();
    await pi.prompt("TASK \x1b]0;title\x07\x1b[2J", save("THE-PLAN \x1b[31m"), newContext(), emit("GAMMA", 500), "ok");
    await pi.session.executeBash("echo SECRET", undefined, { excludeFromContext: true });
    const answers = {
      "show all": "GAMMA pad",
      notes: "plan.md · 1 line",
      "notes /root/notes/plan.md": "THE-PLAN",
      brief: "TASK",
      "": "kept from the model",
    };
    for (const [args, expected] of Object.entries(answers)) {
      const text = await ask(pi, `/ledger ${args}`);
      expect(text).toContain(expected);
      expect(text).not.toMatch(/SECRET|(?!\n)\p{Cc}/u);
    }
  });
});

describe("/notes", () => {
  test("gives activation, continuity, storage and every setting", async () => {
    const pi = await startPi();
    await pi.prompt("one", save("plan"), "ok");
    const text = await ask(pi, "/notes");
    expect(text).toMatch(/on for m1[\s\S]*window 1 · 1 note · fresh checkpoint[\s\S]*1 session · 1 note/);
    expect(text).toMatch(/^Host +\S/m);
    for (const key of Object.keys(SETTINGS)) expect(text).toContain(`${key}: `);
    await ask(pi, "/notes active whitelist");
    expect(await ask(pi, "/notes")).toContain("off: m1 is not on the whitelist");
  });

  test.each([
    ["autofold OFF", { autoFold: false }],
    ["projectHistory true", { projectHistory: true }],
    ["contextBudget 1.1m", { contextBudget: 1_100_000 }],
    ["contextBudget 120_000", { contextBudget: 120_000 }],
    ["idleMinutes off", { idleMinutes: 0 }],
    ["idleMinutes 2H", { idleMinutes: 115 }],
    ["idleMinutes 355", { idleMinutes: 355 }],
    ["active whitelist", { active: "whitelist", modelWhitelist: SETTINGS.modelWhitelist.fallback }],
    ["newWindowRequests off", { newWindowRequests: "off" }],
    ["noticePercents 40%,60%", { noticePercents: [40, 60] }],
    ["keep My Notes/**, docs/**", { keep: ["My Notes/**", "docs/**"] }],
    ['keep ["My Notes/**", "read"]', { keep: ["My Notes/**", "read"] }],
    ["modelWhitelist Local 8B, m1", { modelWhitelist: ["Local 8B", "m1"] }],
    ["modelWhitelist m1 m2", { modelWhitelist: ["m1", "m2"] }],
    ["noticePercents none", { noticePercents: [] }],
    ['modelWhitelist ["A/b", "7"]', { modelWhitelist: ["A/b", "7"] }],
  ])("%s is saved", async (args, saved) => {
    const pi = await startPi();
    await ask(pi, `/notes ${args}`);
    expect(JSON.parse(readFileSync(settingsFile(pi), "utf8"))).toEqual(saved);
  });

  test.each([
    ["autoFold maybe", '"autoFold" must be true or false, not "maybe"'],
    ["contextBudget 50,00", 'not "50,00"'],
    ["idleMinutes 7", "must be one of 0, 5"],
    ["noticePercents 30 130", "from 1 to 100"],
    ["fold on", 'no setting "fold"'],
  ])("%s is refused", async (args, cause) => {
    const pi = await startPi();
    expect(await ask(pi, `/notes ${args}`)).toContain(cause);
    expect(existsSync(settingsFile(pi))).toBe(false);
  });

  test("choosing the whitelist keeps the list that the file has", async () => {
    const pi = await startPi({ settings: { modelWhitelist: [] } });
    await ask(pi, "/notes active whitelist");
    expect(JSON.parse(readFileSync(settingsFile(pi), "utf8"))).toEqual({ active: "whitelist", modelWhitelist: [] });
  });

  test("prune leaves a session that went missing after the question", async () => {
    const files = [];
    const confirm = async () => {
      rmSync(files[1]);
      return true;
    };
    const pi = await startPi({ ui: { confirm } });
    for (const text of ["one", "two"]) {
      await pi.prompt(text, save(text), "ok");
      await ask(pi, "/notes");
      files.push(pi.file);
      await pi.runtime.newSession();
    }
    rmSync(files[0]);
    expect(await ask(pi, "/notes prune")).toBe("Pruned 1 session.");
    expect(await ask(pi, "/notes")).toContain("1 session · 1 note");
  });

  test("says why the database cannot be used", async () => {
    const pi = await startPi({ agentFiles: { "notes-compaction/ledger.sqlite/in-the-way": "" } });
    expect(await ask(pi, "/notes")).toMatch(/Storage +unavailable: .*ledger\.sqlite/);
    expect(await ask(pi, "/notes prune")).toContain("ledger.sqlite");
  });

  test("a session with no file leaves nothing on disk", async () => {
    const pi = await startPi({ inMemory: true });
    await pi.prompt("one", save("plan"), "ok");
    const before = readdirSync(pi.agentDir, { recursive: true });
    for (const command of ["/notes", "/notes prune", "/roles", "/ledger"]) await ask(pi, command);
    expect(readdirSync(pi.agentDir, { recursive: true })).toEqual(before);
  });

  test.each([
    [{ confirm: async () => false }, "Nothing was pruned."],
    [false, "To confirm: /notes prune yes"],
  ])("prune needs a yes", async (ui, declined) => {
    const pi = await startPi({ ui });
    await pi.prompt("one", save("plan"), "ok");
    await ask(pi, "/notes");
    const { file } = pi;
    await pi.runtime.newSession();
    rmSync(file);
    expect(await ask(pi, "/notes prune")).toContain(declined);
    expect(await ask(pi, "/notes prune yes")).toBe("Pruned 1 session.");
  });
});

test("/roles gives the path, the values, what is wrong and an example that loads", async () => {
  const role = { id: "deep", description: "Hard thinking", provider: "scripted", model: "m2", reasoning: "high" };
  const pi = await startPi({ roles: [role, { ...role, id: "lost", model: "m9" }, { id: "Bad" }] });
  const text = await ask(pi, "/roles");
  expect(text).toContain(join(pi.agentDir, "notes-compaction/model-roles.json"));
  expect(text).toContain("deep\nHard thinking\nscripted/m2 · reasoning high\n\n");
  expect(text).toMatch(/role 3 \("Bad"\) is ignored[\s\S]*m9 · reasoning high\nUnusable/);
  pi.writeRoles(JSON.parse(text.split("Example\n")[1]).roles);
  expect(await ask(pi, "/roles")).toContain("\nreview\n");
});

test("the status line follows the provider's figure, the rules and the window", async () => {
  let status;
  const pi = await startPi({ ui: { setStatus: (_key, text) => (status = text) } });
  await expect.poll(() => status, { timeout: 10_000 }).toBe("window 1 · 0/200k (0%)");
  await pi.prompt("one", emit("ALPHA", 8000), "ok");
  await pi.prompt("two", { text: "ok", reported: 12_000 });
  expect(status).toBe("window 1 · 12k/200k (6%)");
  await ask(pi, "/ledger hide 2");
  expect(status).toMatch(/^window 1 · 2\.\dk\/200k \(1%\) · 8\.0k left out$/);
  await rollOver(pi);
  expect(status).toMatch(/^window 2 · [^·]*$/);
});
