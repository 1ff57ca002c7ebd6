import fs, { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { copyOfPackage, emit, manage, newContext, save, startPi } from "../support/harness.ts";
import { startWithNeighbour } from "../support/peers/neighbour.ts";
import { databaseOf } from "../support/store/sessions.ts";

/** Nothing then loads in the background until the test says so. */
function holdTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
}

/** Gives a function that lists the source files which Pi's loader has read since. */
function watchLoading() {
  const { mock } = vi.spyOn(fs, "readFileSync");
  onTestFinished(() => vi.restoreAllMocks());
  return () => [...new Set(mock.calls.flatMap(([path]) => /\/src\/(.*\.ts)$/.exec(path)?.[1] ?? []))];
}

test("a new session starts on a few files and no ledger", async () => {
  holdTimers();
  const loaded = watchLoading();
  const pi = await startPi({ ui: false });
  expect(loaded().length).toBeLessThanOrEqual(25);
  expect(loaded()).not.toContain("projections/session/ledger.ts");
  await pi.prompt("go");
  expect(loaded()).toContain("projections/session/ledger.ts");
});

test("rules, notes, windows and commands go on when the package's files are removed under them", async () => {
  holdTimers();
  const packageRoot = copyOfPackage();
  const pi = await startPi({ packageRoot });
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  rmSync(join(packageRoot, "src"), { recursive: true });

  await pi.prompt("one", emit("ALPHA", 500), "ok");
  await pi.prompt("two", manage("hide", "2"), save("PLAN"), newContext(), "done");
  expect(pi.results.filter((result) => result.isError)).toEqual([]);
  expect(pi.events.map(({ type }) => type)).toEqual(["hidden", "note_written", "rolled_over"]);
  expect((await pi.use("history", { query: "ALPHA" })).value.items).not.toEqual([]);
  await pi.command("/ledger brief");
  expect(pi.told.at(-1)).toContain("PLAN");
});

test("a dependency that is missing is named at once and at each use, and a reload recovers", async () => {
  holdTimers();
  const packageRoot = copyOfPackage();
  const [modules, away] = ["node_modules", "away"].map((name) => join(packageRoot, name));
  renameSync(modules, away);
  const pi = await startPi({ packageRoot });
  await vi.runAllTimersAsync();
  vi.useRealTimers();
  const cause = expect.stringMatching(/could not load.*Cannot find module '(immer|xstate)'.*\/reload/);
  expect(pi.told).toEqual([cause]);

  renameSync(away, modules);
  expect(await pi.use("notes", { action: "list" })).toMatchObject({ isError: true, text: cause });
  expect(pi.problems.length).toBeGreaterThan(0);
  for (const problem of pi.problems.splice(0)) expect(problem).toEqual(cause);

  await pi.session.reload();
  expect((await pi.use("notes", { action: "list" })).value).toEqual({ files: [] });
});

test("a missing dependency stops the requests and summaries of a session that has rules", async () => {
  const packageRoot = copyOfPackage();
  const pi = await startPi({ packageRoot, window: 40_000, lenient: true });
  await pi.prompt("SECRET", emit("BULK", 6000), "ok");
  await pi.prompt("two");
  await pi.command("/ledger remove 1");
  const sent = pi.requests.length;
  const broken = copyOfPackage();
  rmSync(join(broken, "node_modules"));
  await pi.restart({ packageRoot: broken });

  await pi.prompt("three");
  expect(pi.told.at(-1)).toMatch(/request was stopped.*Cannot find module.*Repair or reinstall/);
  await pi.compact();
  await pi.run(() => pi.session.navigateTree(pi.idOf("SECRET"), { summarize: true }));
  expect([pi.requests.length, pi.summaries]).toEqual([sent, []]);
  pi.problems.length = 0;
});

test("a Pi keeps the database of the agent folder that it started in", async () => {
  const [first, second] = [await startPi(), await startPi()];
  await first.prompt("go", save("PLAN"), "ok");
  await first.command("/notes");
  expect([first, second].map((pi) => existsSync(databaseOf(pi)))).toEqual([true, false]);
});

test("an extension that loaded first is offered a service that behaves as a plain object", async () => {
  const { neighbour } = await startWithNeighbour({ first: true });
  const { service } = neighbour.sharing;
  expect("createChild" in service).toBe(true);
  expect({ ...service }.describe(neighbour.ctx).agentName).toBe("/root");
  service.describe = () => "wrapped";
  expect(Object.freeze(service).describe()).toBe("wrapped");
});

test("a resumed session with no other package's entries does not load what serves other agents", async () => {
  holdTimers();
  const pi = await startPi({ ui: false });
  await pi.prompt("go");
  const loaded = watchLoading();
  await pi.restart({ packageRoot: copyOfPackage() });
  await pi.prompt("again");
  expect(loaded()).toContain("projections/session/ledger.ts");
  expect(loaded()).not.toContain("interop/deferred.ts");
});
