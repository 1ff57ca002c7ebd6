import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  advanceClock,
  call,
  emit,
  filler,
  manage,
  newContext,
  occurrences,
  piIsBefore,
  save,
  startPi,
} from "../support/harness.ts";

const noteOf = async (pi) => (await pi.use("notes", { action: "read", path: "plan.md" })).value.file?.content;

describe("a session file that was cut short", () => {
  test("resumes from every entry boundary, and from inside every line", async () => {
    const pi = await startPi({ window: 20_000, settings: { idleMinutes: 5 } });
    await pi.prompt("SECRET");
    await pi.prompt(
      "TASK",
      manage("hide", "1"),
      [emit("A", 1500), emit("B", 1500)],
      manage("fold", "6-8"),
      [save("one"), newContext()],
      emit("C", 5000),
      "ok",
    );
    await pi.prompt("more", call("notes", { action: "append", path: "plan.md", text: " two" }), "ok");
    advanceClock(360_000);
    await pi.prompt("after a pause");
    expect(pi.eventsOf("rolled_over")).toHaveLength(2);

    const lines = readFileSync(pi.file, "utf8").trimEnd().split("\n");
    const firstPrompt = lines.findIndex((line) => line.includes("SECRET"));
    for (let count = firstPrompt + 1; count <= lines.length; count++) {
      const whole = `${lines.slice(0, count).join("\n")}\n`;
      const note = ["one", " two"]
        .filter((text) => whole.includes(`"mode":"${text === "one" ? "write" : "append"}","text":"${text}"`))
        .join("");
      for (const torn of ["", lines[count]?.slice(0, lines[count].length / 2) ?? ""]) {
        await pi.restart({}, (file) => writeFileSync(file, whole + torn));
        expect(await noteOf(pi), `line ${count}`).toBe(note || undefined);
        expect(pi.last.text.includes("SECRET"), `line ${count}`).toBe(!whole.includes('"type":"hidden"'));
        expect(occurrences(pi.last, "TASK"), `line ${count}`).toBe(Number(whole.includes("TASK")));
      }
    }
  });
});

describe("SIGKILL during a rollover", () => {
  test.each([
    ["tool_result", false],
    ["turn_end", false],
    ["turn_start", true],
  ])("at %s loses neither the task nor the note", async (hook, rolledOver) => {
    const pi = await startPi();
    const script = join(pi.home, "victim.ts");
    writeFileSync(
      script,
      `import { RealPi } from ${JSON.stringify(join(import.meta.dirname, "../support/real-pi.ts"))};
      let requested = false;
      const killer = (api) => {
        api.on("tool_call", (event) => void (requested ||= event.toolName === "new_context"));
        api.on("${hook}", () => void (requested && process.kill(process.pid, "SIGKILL")));
      };
      const pi = await RealPi.start({ home: ${JSON.stringify(pi.home)}, after: [killer] });
      console.log(pi.file);
      await pi.prompt("TASK", ...${JSON.stringify([emit("BULK", 100), save("STATE"), newContext(), "never"])});`,
    );
    writeFileSync(join(pi.home, "package.json"), '{"type":"module"}');
    const { stdout, signal } = spawnSync(process.execPath, [script], { encoding: "utf8" });
    expect(signal).toBe("SIGKILL");

    await pi.runtime.switchSession(stdout.trim());
    expect(await noteOf(pi)).toBe("STATE");
    expect([pi.last.text.includes("TASK"), pi.last.text.includes("BULK")]).toEqual([true, !rolledOver]);
    expect(pi.eventsOf("rolled_over")).toHaveLength(Number(rolledOver));
  });
});

describe.skipIf(piIsBefore("1.5.0"))("an append that throws", () => {
  /** Makes the session file unwritable, even for root, while one of our tools runs. */
  function brokenDisk(api) {
    api.on("tool_call", (_event, ctx) => {
      const file = ctx.sessionManager.getSessionFile();
      renameSync(file, `${file}.away`);
      mkdirSync(file);
    });
    api.on("tool_result", (_event, ctx) => {
      const file = ctx.sessionManager.getSessionFile();
      rmdirSync(file);
      renameSync(`${file}.away`, file);
    });
  }

  test("is an error result, changes nothing, and keeps the gate shut", async () => {
    const pi = await startPi({ after: [brokenDisk] });
    await pi.prompt("KEPT");
    await pi.prompt("go", manage("hide", "1"), save("lost"), newContext(), "ok");
    expect(pi.results.map(({ text }) => /EISDIR|just failed/.exec(text)?.[0])).toEqual([
      "EISDIR",
      "EISDIR",
      "just failed",
    ]);
    expect(pi.last.text).toContain("KEPT");
    expect(await noteOf(pi)).toBeUndefined();
  });
});

describe("a second extension that rewrites the context", () => {
  const rewriting = (hook, rewrite) => (api) => api.on(hook, ({ messages }) => ({ messages: rewrite(messages) }));
  const shout = (messages) =>
    messages.map((message) =>
      message.role === "user" ? { ...message, content: `${message.content[0].text}!` } : message,
    );
  const dropResults = (messages) => messages.filter((message) => message.toolName !== "emit");
  const dropFirstTurn = (messages) => messages.filter((message) => message.content[0]?.text !== "first");

  test.each([
    ["changes text before us", { before: [rewriting("context", shout)] }],
    ["drops results before us", { before: [rewriting("context_with_system", dropResults)] }],
    [
      "drops a message before us",
      { before: [rewriting("context", (messages) => (messages.length > 2 ? dropFirstTurn(messages) : messages))] },
    ],
    ["changes text after us", { after: [rewriting("context_with_system", shout)] }],
  ])("%s: rules still hold, and requests stay valid", async (_name, options) => {
    const pi = await startPi(options);
    await pi.prompt("first", { thinking: filler("THOUGHT", 500), calls: [emit("FOLDED", 500)] }, "ok");
    await pi.prompt("SECRET");
    await pi.prompt("TASK", manage("hide", "5"), manage("fold", "2"), emit("x"), "ok");
    expect(pi.last.text).toMatch(/emit FOLDED → .*TASK/s);
    expect(pi.last.text).not.toMatch(/SECRET|FOLDED pad/);
  });
});

test("with no session file, everything works from memory", async () => {
  const pi = await startPi({ inMemory: true });
  await pi.prompt(filler("SECRET", 10));
  await pi.prompt(
    "TASK",
    manage("hide", "1"),
    emit("BULK", 100),
    save("STATE"),
    newContext(),
    call("history", { query: "BULK pad" }),
    "ok",
  );
  expect(pi.last.text).toMatch(/TASK.*STATE.*BULK pad/s);
  expect(pi.last.text).not.toContain("SECRET");
});

test("messages with missing or odd fields break no request", async () => {
  const pi = await startPi();
  await pi.prompt("SECRET", emit("A", 500), emit("B", 500), "ok");
  await pi.prompt("tidy", manage("hide", "1"), "ok");
  await pi.restart({}, (file) => {
    const entries = readFileSync(file, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const [first, second] = entries.filter((entry) => entry.message?.toolName === "emit");
    first.message.content = null;
    second.message.toolCallId = "answers nothing";
    delete entries.find((entry) => entry.message?.role === "assistant").message.content[0].arguments.tag;
    writeFileSync(file, `${entries.map((entry) => JSON.stringify(entry)).join("\n")}\n`);
  });
  await pi.prompt(
    "TASK",
    manage("list"),
    call("history", { action: "list", role: "tool" }),
    save("STATE"),
    newContext(),
    "ok",
  );
  expect(pi.results.slice(-4).map((result) => result.isError)).toEqual([false, false, false, false]);
  expect(pi.requests.slice(-5).some((request) => request.text.includes("SECRET"))).toBe(false);
});
