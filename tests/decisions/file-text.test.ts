import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  call,
  emit,
  extendsRequest,
  filler,
  manage,
  newContext,
  occurrences,
  save,
  startPi,
} from "../support/harness.ts";
import { bash, edit, noise, read, toolsOf } from "../support/work.ts";

const source = (tag, lines = 60) =>
  Array.from({ length: lines }, (_, line) => `export const ${tag}${line} = compute(${line});`).join("\n");
const FILES = { "a.ts": source("alpha"), "b.ts": source("beta") };
/** Enough for a fold, and not enough for small files to age. */
const fold = (tag = "N") => noise(22, 4000, tag);

async function afterFold(options, ...replies) {
  const pi = await startPi({ files: FILES, ...options });
  await pi.prompt(
    "TASK",
    ...replies.map((reply) => (typeof reply === "function" ? () => reply(pi) : reply)),
    ...fold(),
    "ok",
  );
  expect(pi.last.text).not.toContain("N0 pad");
  return pi;
}

describe("a folded file's text", () => {
  test("stays once, as it stands after the edits, and the prefix changes only at a fold", async () => {
    const pi = await afterFold(
      {},
      read("a.ts"),
      edit("a.ts", "compute(7)", "$& seven"),
      read("a.ts", { offset: 3, limit: 9 }),
      edit("./a.ts", "compute(30)", "thirty"),
    );
    await pi.prompt("on", edit("a.ts", "compute(40)", "forty"), ...fold("M"), "ok");
    expect(occurrences(pi.last, readFileSync(join(pi.cwd, "a.ts"), "utf8"))).toBe(1);
    expect([occurrences(pi.last, "alpha5 ="), occurrences(pi.last, "compute(40)")]).toEqual([1, 0]);
    const breaks = pi.requests.slice(1).filter((request, index) => !extendsRequest(pi.requests[index], request));
    expect(breaks).toHaveLength(pi.eventsOf("folded").length);
    expect(JSON.stringify(pi.events)).not.toContain("alpha");
  });

  test("goes with age, a large one first", async () => {
    const files = { "small.ts": source("small", 10), "large.ts": source("large", 1200) };
    const pi = await afterFold({ files }, read("small.ts"), read("large.ts"));
    expect(["small5 =", "large5 ="].map((text) => occurrences(pi.last, text))).toEqual([1, 0]);
  });

  test.each([
    ["sed -i", bash("sed -i 's/compute/reckon/' a.ts")],
    ["a formatter", bash("sh fmt a.ts")],
    ["a redirect", bash("cd . && echo new > ./a.ts")],
    ["a script that names no file", bash("sh rewrite.sh")],
    ["another extension's tool", call("refactor")],
  ])("is dropped after %s changes the file", async (_how, change) => {
    const refactor = (_args, ctx) => writeFileSync(join(ctx.cwd, "a.ts"), "new") ?? "done";
    const options = {
      files: { ...FILES, "rewrite.sh": "echo new > a.ts", fmt: "echo new > $1" },
      after: [toolsOf({ refactor })],
    };
    const pi = await afterFold(options, read("a.ts"), read("b.ts"), change);
    expect(["alpha5 =", "beta5 =", "a.ts is out of date"].map((text) => occurrences(pi.last, text))).toEqual([0, 1, 1]);
  });

  test.each([false, true])("is dropped after the user changes the file (restart: %s)", async (restarts) => {
    const pi = await afterFold({}, read("a.ts"), read("b.ts"));
    writeFileSync(join(pi.cwd, "a.ts"), "new");
    if (restarts) await pi.restart();
    await pi.prompt("on", ...fold("M"), "ok");
    expect(["alpha5 =", "beta5 ="].map((text) => occurrences(pi.last, text))).toEqual([0, 1]);
  });

  test.each([
    ["npx prettier --write src\\a.ts", /^(?!.*alpha5 =)/s],
    ["gofmt -w src/a.ts", /may be out of date after \w+ gofmt/],
    ["git checkout -- src/a.ts", /^(?!.*alpha5 =)/s],
    ["cargo fmt", /may be out of date after \w+ cargo fmt\)\n<file>\nexport const alpha0/],
    ["npx prettier --check src\\a.ts", /a\.ts\n<file>\nexport const alpha0/],
  ])("on another machine, after %s", async (cmd, expected) => {
    const tools = toolsOf({
      read_file: FILES["a.ts"],
      exec: ({ cmd }) => (cmd.includes("--write") ? "src/a.ts 21ms" : ""),
    });
    const pi = await afterFold(
      { after: [tools] },
      call("read_file", { file_path: "C:\\work\\src\\a.ts" }),
      call("exec", { cmd }),
    );
    expect(pi.last.text).toMatch(expected);
  });

  test("is one file's, however its path is spelled", async () => {
    const files = { "package.json": source("root"), "packages/a/package.json": source("inner") };
    const absolute = (pi) => edit(join(pi.cwd, "package.json"), "root7 =", "EDITED =");
    const pi = await afterFold({ files }, read("package.json"), read("packages/a/package.json"), absolute);
    expect(["root5 =", "inner5 =", "root7 =", "EDITED ="].map((text) => occurrences(pi.last, text))).toEqual([
      1, 1, 0, 1,
    ]);
  });

  test("holds nothing of a hidden edit", async () => {
    const pi = await afterFold(
      {},
      read("a.ts"),
      edit("a.ts", "compute(7)", "SECRET"),
      edit("a.ts", "compute(9)", "nine"),
    );
    await pi.prompt("on", manage("hide", "4"), "ok");
    expect(pi.last.text).not.toMatch(/SECRET|compute\(7\)/);
  });
});

describe("a miss", () => {
  const BIG = { "a.ts": source("alpha", 900) };
  const write = (path = "a.ts") => call("write", { path, content: "from memory" });
  const onDisk = (pi) => readFileSync(join(pi.cwd, "a.ts"), "utf8");
  async function withoutText(...leave) {
    const pi = await startPi({ files: { ...BIG, "unseen.ts": "old" }, settings: { autoFold: false } });
    await pi.prompt("TASK", read("a.ts"), emit("x"), ...leave, "ok");
    expect(pi.last.text).not.toContain("alpha5 =");
    return pi;
  }
  const WAYS = [
    ["a fold", [manage("fold", "all")]],
    ["a rollover", [save("STATE"), newContext()]],
  ];

  test.each(WAYS)("after %s, a failed edit brings the text around the nearest match", async (_way, leave) => {
    const pi = await withoutText(...leave);
    await pi.prompt("on", edit("a.ts", "const alpha612 = calculate(612)", "x"), "ok");
    expect(pi.result.isError).toBe(true);
    expect(pi.result.text).toMatch(/Could not find.*lines="598-628".*export const alpha612 = compute\(612\);/s);
  });

  test.each(WAYS)("after %s, a write is held once, and gets the text", async (_way, leave) => {
    const pi = await withoutText(...leave);
    await pi.prompt("on", write(), "ok");
    expect([pi.result.isError, onDisk(pi)]).toEqual([true, BIG["a.ts"]]);
    expect(pi.last.text).toContain(BIG["a.ts"]);
    await pi.restart();
    await pi.prompt("on", write(), "ok");
    expect(onDisk(pi)).toBe("from memory");
  });

  test.each([
    ["redacts results", (text) => text.replace("hunter2", "*"), false],
    ["only adds to results", (text) => `Notes:\n${text}\nNo problems.`, true],
  ])("under an extension that %s, it gives only what a read would", async (_what, change, given) => {
    const rewrite = ({ content }) => ({ content: content.map((block) => ({ ...block, text: change(block.text) })) });
    const files = { "a.ts": `password = hunter2\n${BIG["a.ts"]}` };
    const pi = await startPi({ files, before: [(api) => api.on("tool_result", rewrite)] });
    await pi.prompt("TASK", read("a.ts"), emit("next"), manage("fold", "all"), "ok");
    await pi.restart();
    await pi.prompt("on", edit("a.ts", "password = wrong", "x"), write(), "ok");
    expect(pi.results.slice(-2).map(({ isError, text }) => [isError, text.includes("hunter2")])).toEqual([
      [true, given],
      [true, given],
    ]);
  });

  test("no write is held that stock Pi's model would make with the same knowledge", async () => {
    const pi = await withoutText(manage("fold", "all"));
    await pi.prompt("on", write("new.ts"), write("unseen.ts"), read("a.ts"), write(), "ok");
    expect(pi.results.filter(({ isError }) => isError)).toEqual([]);
    await pi.prompt("on", edit("unseen.ts", filler("absent", 5), "x"), "ok");
    expect(pi.result.text).not.toContain("[Context manager]");
  });
});
