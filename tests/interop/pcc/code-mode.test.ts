import { describe, expect, test } from "vitest";
import { emit, filler, newContext, startPi } from "../../support/harness.ts";
import { exec, startWithPcc, wait } from "../../support/peers/pcc.ts";

const WRITE = 'await tools.notes({ action: "write", path: "plan.md", text: "PLAN" });';
const BAD_WRITE = 'await tools.notes({ action: "write", path: "plan.md" }).catch(() => {});';
const windows = (pi) => pi.eventsOf("rolled_over").length;

describe("registration", () => {
  test("cells get notes and history as plain values, and help on request", async () => {
    const pi = await startWithPcc();
    const code = `${WRITE} return [
      (await tools.notes({ action: "read_file", path: "plan.md" })).file.content,
      (await tools.history({ query: "use exec" })).items[0].role,
      Object.keys((await tools.notes({ action: "help" })).actions)];`;
    const { text } = await pi.use("exec", { code });
    expect(JSON.parse(text)).toEqual(["PLAN", "user", ["write", "append", "read", "list", "search"]]);
    expect(pi.pcc.offer.provider().map(({ options }) => options)).toMatchObject([
      { discovery: "help", deferLoading: true, opaqueResult: true },
      { discovery: "help", deferLoading: true, opaqueResult: false },
    ]);
  });

  test("the offer follows the model and the command line, and ends with the session", async () => {
    const settings = { active: "whitelist", modelWhitelist: ["m2"] };
    const pi = await startWithPcc({ settings, excludeTools: ["history"] });
    expect(pi.pcc.offer.isActive()).toBe(false);
    await pi.session.setModel(pi.model("m2"));
    await pi.prompt("hello");
    expect([pi.pcc.offer.isActive(), pi.pcc.refreshes]).toEqual([true, 1]);
    expect(pi.pcc.offer.provider().map(({ tool }) => tool.name)).toEqual(["notes"]);
    await pi.restart({}, () => expect(pi.pcc.offer).toBeUndefined());
  });

  test("/notes says what is there, and what is not", async () => {
    const [withPcc, without] = [await startWithPcc(), await startPi()];
    for (const pi of [withPcc, without]) await pi.command("/notes");
    expect(withPcc.told.join()).toMatch(/does not use the Codex API[\s\S]*Code Mode: notes and history are offered/);
    expect(without.told.join()).toMatch(/no live router[\s\S]*\(PCC\) is not loaded/);
  });

  test("windows work when PCC serves the tools through exec alone", async () => {
    const pi = await startWithPcc();
    pi.neighbour.api.setActiveTools(["exec", "wait", "new_context"]);
    await pi.prompt("work", exec(WRITE), newContext(), "ok");
    expect(windows(pi)).toBe(1);
    expect(pi.eventsOf("tools_switched").flatMap((event) => event.off)).not.toContain("notes");
  });
});

describe.each([
  ["our adapted tool", false],
  ["Pi", true],
])("the gate, for cells that call through %s,", (_route, throughPi) => {
  async function start(options) {
    const pi = await startWithPcc(options);
    pi.pcc.throughPi = throughPi;
    return pi;
  }

  test.each([
    ["a cell that writes", [exec(WRITE)]],
    ["a cell that writes, yields and is waited for", [exec(`${WRITE} await pause();`), wait()]],
    ["a cell that writes while it is waited for", [exec(`await pause(); ${WRITE}`), wait()]],
    ["a cell that yields twice", [exec(`${WRITE} await pause(); await pause();`), wait(), wait()]],
    ["a cell whose read fails", [exec(`${WRITE} await tools.notes({ action: "read" }).catch(() => {});`)]],
    ["a cell beside one that is still running", [exec("await pause();"), exec(WRITE)]],
  ])("opens after %s", async (_name, replies) => {
    const pi = await start();
    await pi.prompt("work", ...replies, newContext(), "ok");
    expect(windows(pi)).toBe(1);
    expect(pi.last.text).toContain("PLAN");
  });

  test.each([
    ["a cell that is still running", [exec(`${WRITE} await pause();`)], "did not finish"],
    ["a wait that yields again", [exec(`await pause(); ${WRITE} await pause();`), wait()], "did not finish"],
    ["a script error", [exec(`${WRITE} throw new Error("boom");`)], "failed"],
    ["a script error after a wait", [exec(`${WRITE} await pause(); throw new Error("boom");`), wait()], "failed"],
    ["a failed write that the script caught", [exec(`${BAD_WRITE} ${WRITE}`)], "failed"],
    [
      "a write to a bad path",
      [exec(`${WRITE.replace("plan.md", "../x").replace(";", ".catch(() => {});")} ${WRITE}`)],
      "failed",
    ],
    ["a failed write before a wait", [exec(`${BAD_WRITE} await pause(); ${WRITE}`), wait()], "failed"],
    ["a cell that wrote nothing", [exec("await pause();"), wait()], "No checkpoint"],
    [
      "a note that was emptied",
      [exec(`${WRITE} await pause(); ${WRITE.replace("PLAN", "")}`), wait()],
      "No checkpoint",
    ],
    ["other work", [exec(WRITE), emit("x")], "No checkpoint"],
  ])("stays shut after %s", async (_name, replies, reason) => {
    const pi = await start();
    await pi.prompt("work", ...replies, newContext(), "ok");
    expect(pi.result).toMatchObject({ isError: true, text: expect.stringContaining(reason) });
  });

  test("a write in the background stays pending until its cell is waited for", async () => {
    const pi = await start();
    const [go, written] = [Promise.withResolvers(), Promise.withResolvers()];
    Object.assign(pi.pcc, { go: go.promise, written: written.resolve });
    const meanwhile = async () => {
      go.resolve();
      await written.promise;
      return newContext();
    };
    const code = `await pause(pccStandIn.go); ${WRITE} pccStandIn.written();`;
    await pi.prompt("work", exec(code), meanwhile, wait(), newContext(), "ok");
    expect(pi.results.filter(({ tool }) => tool === "new_context").map(({ isError }) => isError)).toEqual([
      true,
      false,
    ]);
  });

  test("a write from before the latest prompt does not count", async () => {
    const pi = await start();
    await pi.prompt("work", exec(`${WRITE} await pause();`), "ok");
    await pi.prompt("more", wait(), newContext(), "ok");
    expect(windows(pi)).toBe(0);
  });

  test("a write to another agent does not count", async () => {
    const pi = await start();
    const reply = { content: [{ type: "text", text: "{}" }], details: { notesCompaction: { saved: true } } };
    pi.neighbour.sharing.service.registerRouter(async () => reply);
    const code = `${WRITE.replace("plan.md", "/root/other/notes/plan.md")} await pause();`;
    await pi.prompt("work", exec(code), wait(), newContext(), "ok");
    expect(pi.results.find(({ tool }) => tool === "wait").details.scriptError).toBeUndefined();
    expect(windows(pi)).toBe(0);
  });

  test("notes completed through wait are fresh for /compact, also after a restart", async () => {
    const pi = await start({ window: 40_000 });
    await pi.prompt(filler("one", 5000));
    await pi.prompt(filler("two", 5000), exec(`${WRITE} await pause();`), wait(), "ok");
    await pi.restart();
    await pi.compact();
    expect(windows(pi)).toBe(1);
  });

  test("cells that only use notes are no work, so an unused window cannot be left", async () => {
    const pi = await start();
    const look = exec('await tools.notes({ action: "list" });');
    await pi.prompt(
      "work",
      exec(WRITE),
      newContext(),
      look,
      exec(`${WRITE} await pause();`),
      wait("3"),
      newContext(),
      () => {
        expect(pi.result.text).toContain("only just begun");
        return exec(`${WRITE}\ntools.exec_command({});`);
      },
      newContext(),
      "ok",
    );
    expect(windows(pi)).toBe(2);
  });
});
