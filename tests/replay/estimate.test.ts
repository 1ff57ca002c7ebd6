import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { FIXED_TOKENS } from "../../src/replay/cost/simulation.ts";
import { call, extendsRequest, filler, startPi } from "../support/harness.ts";
import { PACKAGE_ROOT, writeFiles } from "../support/real-pi.ts";
import { cli, exchange, json, reply, saved, scratch, timeAt, transcript, user } from "../support/replay.ts";
import { toolsOf } from "../support/work.ts";

const reads = (count, tokens) =>
  Array.from({ length: count }, (_, n) => exchange("read", { path: `${n}.ts` }, filler(`file-${n}`, tokens)));
const estimate = async (text, ...args) => (await json("estimate", saved(text), ...args)).total;

function expectWithin(share, actual, expected) {
  expect(Math.abs(actual - expected), `${actual} against ${expected}`).toBeLessThanOrEqual(expected * share);
}

describe("the estimate agrees with the real Pi", () => {
  // A recording holds no annotations, so the tool has none.
  const printer = toolsOf({ print: ({ tag }) => filler(tag, 3000) });
  async function record(withPackage, script) {
    const piSettings = { compaction: { reserveTokens: 16_384, keepRecentTokens: 20_000 } };
    const pi = await startPi({ window: 100_000, piSettings, withPackage, after: [printer] });
    pi.summaryReplies.push(...Array.from({ length: 40 }, (_, n) => filler(`summary-${n}`, 2000)));
    await script(pi);
    const { requests } = pi;
    return {
      file: pi.file,
      fixedTokens: requests[0].tokens,
      inputTokens: requests.reduce((total, request) => total + request.tokens, 0),
      cacheBreaks: requests.filter((request, n) => n > 0 && !extendsRequest(requests[n - 1], request)).length,
      summaries: pi.summaries.length,
      folds: pi.eventsOf("folded").length,
      seals: pi.eventsOf("sealed").length,
    };
  }

  async function expectAgreement(script) {
    const real = { stock: await record(false, script), managed: await record(true, script) };
    const { total } = await json("estimate", real.stock.file, "--window", "0.1m");
    for (const name of ["stock", "managed"]) {
      expectWithin(0.05, total[name].inputTokens, real[name].inputTokens);
      // The system prompt names this machine's paths, and a few tokens can move a decision by one turn.
      for (const count of ["cacheBreaks", "summaries", "folds", "seals"]) {
        expect(Math.abs(total[name][count] - real[name][count]), `${name} ${count}`).toBeLessThanOrEqual(1);
      }
    }
    return real;
  }

  test("on a run of tool work, which folds and seals", async () => {
    const real = await expectAgreement(async (pi) => {
      for (const part of ["A", "B", "C"]) {
        await pi.prompt(
          `Please do part ${part} now.`,
          ...Array.from({ length: 30 }, (_, n) => call("print", { tag: `${part}${n}` })),
          "done",
        );
      }
    });
    expect(Math.min(real.managed.folds, real.managed.seals, real.stock.summaries)).toBeGreaterThan(1);
    expectWithin(0.25, FIXED_TOKENS.pi, real.stock.fixedTokens);
    expectWithin(0.25, FIXED_TOKENS.ledger, real.managed.fixedTokens - real.stock.fixedTokens);
  });

  test("on a conversation that folding cannot shrink, which Pi summarizes", async () => {
    const real = await expectAgreement(async (pi) => {
      for (let n = 0; n < 40; n++) await pi.prompt(`Tell me about topic number ${n}.`, filler(`essay-${n}`, 5000));
    });
    expect(real.managed.summaries).toBeGreaterThan(1);
  });
});

describe("the bill", () => {
  // The system prompt, its empty list of tools, and the prompt.
  const first = FIXED_TOKENS.pi + 1 + 1000;

  test("writes new input to the cache and reads the rest", async () => {
    const { stock } = await estimate(
      transcript(user("x".repeat(4000)), reply("y".repeat(400)), user("z".repeat(400)), reply("ok")),
    );
    expect(stock.usd).toBeCloseTo((first * 3.75 + first * 0.3 + 200 * 3.75) / 1e6, 9);
  });

  test("finds the cache cold after five minutes", async () => {
    const late = reply("ok", { timestamp: timeAt(400) });
    const { stock } = await estimate(
      transcript(user("x".repeat(4000)), reply("y".repeat(400)), user("z".repeat(400)), late),
    );
    expect(stock.usd).toBeCloseTo(((first + first + 200) * 3.75) / 1e6, 9);
  });

  test("counts an edit as blind only when its text was seen and has gone", async () => {
    const edit = (oldText) => exchange("edit", { path: "elsewhere.ts", edits: [{ oldText, newText: "" }] }, "ok");
    const edits = [edit(filler("file-0", 10)), edit(filler("file-79", 10)), edit("text that was never shown at all")];
    const { stock, managed } = await estimate(
      transcript(user("Please read everything."), reads(80, 2000), edits, reply("done")),
    );
    expect(stock).toMatchObject({ edits: 2, blindEdits: 0, cacheBreaks: 0 });
    expect(managed).toMatchObject({ edits: 2, blindEdits: 1, userMessagesKept: 1 });
    expect(managed.usd).toBeLessThan(stock.usd);
  });

  test("covers what came before a torn line", async () => {
    const lines = transcript(user("one"), reply("a"), user("two"), reply("b"), user("three"), reply("c")).split("\n");
    lines[3] = lines[3].slice(0, 30);
    expect((await estimate(lines.join("\n"))).stock.requests).toBe(3);
  });
});

describe("a folder", () => {
  const session = transcript(user("Please read everything."), reads(40, 2000), reply("done"));

  test("is searched to any depth, and a file that is no session is named and skipped", async () => {
    const folder = scratch();
    writeFiles(folder, { "a.jsonl": session, "deep/er/b.jsonl": session, "log.jsonl": "{}\n", "readme.md": "hello" });
    const { status, stdout, stderr } = await cli("estimate", folder, join(folder, "a.jsonl"));
    expect([status, stderr]).toEqual([
      0,
      expect.stringMatching(/^pi-ledger: skipped: .*log\.jsonl is not a Pi session[^\n]*\n$/),
    ]);
    expect(stdout).toMatch(/ 82 .* all 2 sessions/);
  });

  test("gives the benchmark the figures that estimate gives", async () => {
    const file = saved(session);
    const { stock, managed } = (await json("estimate", file)).total;
    const table = execFileSync(process.execPath, [join(PACKAGE_ROOT, "bench/cost.ts"), dirname(file)], {
      encoding: "utf8",
    });
    expect(table).toContain(`| ${(managed.usd / stock.usd).toFixed(2)} |\n| whole bill`);
  });
});
