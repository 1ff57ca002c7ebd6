import { describe, expect, test } from "vitest";
import { call, emit, filler, newContext, save, startPi } from "../support/harness.ts";

const badSave = () => call("notes", { action: "write", path: "../x", text: "lost" });
const script = (code) => call("codemode", { code });
const WRITE = 'await tools.notes({ action: "write", path: "n", text: "state" });';

async function outcomeOf(replies) {
  const pi = await startPi({ piSettings: { defaultTools: ["+codemode"] } });
  await pi.prompt("work", ...replies, "done");
  return {
    pi,
    windows: pi.eventsOf("rolled_over").length,
    result: pi.results.findLast(({ tool }) => tool === "new_context"),
  };
}

describe("the gate opens after", () => {
  test.each([
    ["a write in the reply before", [save("state"), newContext()]],
    ["a write in the same reply", [[save("state"), newContext()]]],
    ["a write anywhere in the batch before", [[save("state"), emit("x")], newContext()]],
    ["an append", [call("notes", { action: "append", path: "n", text: "state" }), newContext()]],
    ["a write nested in codemode", [script(WRITE), newContext()]],
    ["a very large nested write", [script(WRITE.replace('"state"', '"s".repeat(300000)')), newContext()]],
    ["a good retry", [badSave(), newContext(), save("state"), newContext()]],
    ["a refused role, with no second write", [save("state"), newContext({ role: "nope" }), newContext()]],
    ["two requests in one reply, once", [[save("state"), newContext(), newContext()]]],
  ])("%s", async (_name, replies) => {
    const { pi, windows } = await outcomeOf(replies);
    expect(windows).toBe(1);
    expect(pi.last.turns).toHaveLength(1);
  });
});

describe("the gate stays shut, and the run goes on, after", () => {
  test.each([
    ["no write", [newContext()], "No checkpoint"],
    ["other work since the write", [save("state"), emit("x"), newContext()], "No checkpoint"],
    ["other work earlier in the reply", [save("state"), [emit("x"), newContext()]], "No checkpoint"],
    ["a write that is still to come", [[newContext(), save("state")]], "No checkpoint"],
    ["a blank write", [save(" \n"), newContext()], "No checkpoint"],
    ["a write that is then wiped", [[save("state"), save("")], newContext()], "No checkpoint"],
    ["a failed write", [badSave(), newContext()], "just failed"],
    ["a failed write beside a good one", [[badSave(), save("state")], newContext()], "just failed"],
    [
      "a script that writes and then throws",
      [script(`${WRITE} throw new Error("boom");`), newContext()],
      "just failed",
    ],
    [
      "a script that swallows a failed write",
      [script(`${WRITE} await tools.notes({ action: "write" }).catch(() => {});`), newContext()],
      "just failed",
    ],
  ])("%s", async (_name, replies, cause) => {
    const { pi, windows, result } = await outcomeOf(replies);
    expect(windows).toBe(0);
    expect(result).toMatchObject({ isError: true, text: expect.stringContaining(cause) });
    expect(pi.last.turns[0].content[0].text).toBe("work");
  });

  test("a write from before the user's latest message", async () => {
    const pi = await startPi();
    await pi.prompt("one", save("state"), "ok");
    await pi.prompt("two", newContext(), "ok");
    expect(pi.result.isError).toBe(true);
  });
});

describe("around a rollover", () => {
  test("a window with no work in it cannot be left, even across a restart of the run", async () => {
    const read = call("history", { query: "work" });
    const { windows, pi } = await outcomeOf([
      save("a"),
      newContext(),
      read,
      script(WRITE),
      newContext(),
      emit("x"),
      save("c"),
      newContext(),
    ]);
    expect(pi.results.filter(({ tool }) => tool === "new_context").map(({ isError }) => isError)).toEqual([
      false,
      true,
      false,
    ]);
    expect(windows).toBe(2);
  });

  test.each([
    ["before", [emit("SIBLING"), save("state"), newContext()]],
    ["after", [save("state"), newContext(), emit("SIBLING")]],
  ])("a sibling's result %s the request is seen in the new window", async (_where, batch) => {
    const { pi, windows } = await outcomeOf([emit("EARLIER"), batch]);
    expect(windows).toBe(1);
    expect(pi.last.turns.some((turn) => turn.role === "toolResult" && turn.content[0].text === "SIBLING")).toBe(true);
    expect(pi.last.text).not.toContain("EARLIER");
  });

  test("Esc during the tools keeps the old window", async () => {
    const abortAfterRequest = (api) =>
      api.on("tool_result", (event, ctx) => void (event.toolName === "new_context" && ctx.abort()));
    const pi = await startPi({ after: [abortAfterRequest], lenient: true });
    await pi.prompt("work", emit("EARLIER"), [save("state"), newContext()]);
    await pi.prompt("again");
    expect(pi.eventsOf("rolled_over")).toEqual([]);
    expect(pi.last.text).toContain("EARLIER");
  });

  test("another extension's message at that turn's end lands in the new window", async () => {
    const entry = { type: "custom_message", customType: "other", content: "FROM OTHER", display: false };
    const other = (api) =>
      api.on("turn_end", (event) => (event.toolResults.length > 1 ? { entries: [...event.entries, entry] } : {}));
    const pi = await startPi({ before: [other] });
    await pi.prompt("work", [save("state"), newContext()], "done");
    expect(pi.last.text).toMatch(/has just begun.*FROM OTHER$/s);
  });

  test("pi-limits carries on in a window that Pi would not compact", async () => {
    const pi = await startPi({ window: 40_000, settings: { newWindowRequests: "pi-limits" } });
    await pi.prompt("work", save("state"), newContext(), "done");
    expect(pi.result).toMatchObject({ isError: false, value: { started: false } });
    await pi.prompt(filler("more", 5000), save("state"), newContext(), "done");
    expect(pi.eventsOf("rolled_over")).toHaveLength(1);
  });
});
