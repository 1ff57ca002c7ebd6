import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { sinceOf } from "../../src/replay/cost/savings-report.ts";
import { cli, event, exchange, json, reply, saved, scratch, spawnCli, transcript, user } from "../support/replay.ts";

/** Dollars for a million tokens. */
const PRICES = { input: 2, cacheRead: 0.2, output: 10 };

function billed(cacheRead, input, { scale = 1, ...more } = {}) {
  const tokens = { cacheRead, input, cacheWrite: 0, output: 100 };
  const cost = Object.fromEntries(
    Object.entries(PRICES).map(([kind, usd]) => [kind, (tokens[kind] * usd * scale) / 1e6]),
  );
  return reply("", { provider: "p", model: `m${scale}`, usage: { ...tokens, cost }, ...more });
}

const text = (tokens) => user("four".repeat(tokens));
const hide = (tokens) => event("hidden", { ids: ["e1"], size: { before: tokens, after: 0 } });
/** 100,000 tokens are hidden before the third request, which therefore misses the cache. */
const story = (options) => [
  text(100_000),
  billed(0, 100_000, options),
  text(10_000),
  billed(100_000, 10_000, options),
  hide(100_000),
  text(1000),
  billed(0, 11_000, options),
];
const totalOf = async (...parts) => (await json("savings", saved(transcript(...parts)))).total;

describe("the saving", () => {
  test("is net of the cache rewrite", async () => {
    // Stock Pi reads 110,000 from its cache and sends 1,000; we send 11,000 afresh.
    const total = await totalOf(story());
    expect(total).toMatchObject({ requests: 3, savedTokens: 100_000, peakTokens: 110_000, stockPeakTokens: 111_000 });
    expect(total.savedUsd).toBeCloseTo(0.022 + 0.002 - 0.022, 6);
  });

  test("grows by the cached price while the cache holds, and by the full price when it was lost anyway", async () => {
    const before = (await totalOf(story())).savedUsd;
    expect((await totalOf(story(), text(500), billed(11_000, 500))).savedUsd - before).toBeCloseTo(0.02, 6);
    expect((await totalOf(story(), text(500), billed(0, 11_500))).savedUsd - before).toBeCloseTo(0.2, 6);
  });

  test("takes each reply at its own model's prices", async () => {
    const before = (await totalOf(story())).savedUsd;
    expect((await totalOf(story(), text(500), billed(0, 11_500, { scale: 5 }))).savedUsd - before).toBeCloseTo(1, 6);
  });

  test("is in tokens on a plan with no prices", async () => {
    const { stdout } = await cli("savings", saved(transcript(story({ scale: 0 }))));
    expect(stdout).toContain("saved 100,000 tokens (31%)");
    expect(stdout).not.toContain("$");
  });

  test("counts a request that only called our tools, and our summaries, against the package", async () => {
    const before = await totalOf(story());
    const [call, result] = exchange("notes", { action: "list" }, "none");
    const asked = { ...call, message: { ...billed(11_000, 0).message, ...call.message } };
    const summary = { type: "usage", kind: "summarize", usage: billed(0, 5000).message.usage };
    const after = await totalOf(story(), asked, result, summary);
    expect(after.stockUsd).toBe(before.stockUsd);
    expect(after.usd - before.usd).toBeCloseTo(0.0022 + 0.001 + 0.01 + 0.001, 6);
  });

  test("lets stock Pi compact where the session says that it would", async () => {
    const fold = (compactAt) => event("folded", { id: "f1", reason: "saving", ids: [], compactAt });
    const later = [text(80_000), billed(11_000, 80_000)];
    expect((await totalOf(story(), fold(900_000), later)).stockPeakTokens).toBe(191_000);
    expect((await totalOf(story(), later)).stockPeakTokens).toBe(111_000);
  });

  test.each([
    ["Pi's own summary", { type: "compaction", summary: "gist", firstKeptEntryId: "e7" }],
    ["OMP's /clear", { type: "reset_boundary" }],
  ])("stops growing at %s", async (_name, entry) => {
    expect((await totalOf(story(), entry, text(500), billed(0, 3000))).savedTokens).toBe(100_000);
  });

  test("is the same in savings, replay and estimate's note", async () => {
    const file = saved(transcript(story(), text(500), billed(0, 11_500)));
    const [words] = /saved \$0\.20 \(\d+%\) against stock Pi/.exec((await cli("savings", file)).stdout);
    for (const command of ["replay", "estimate"]) expect((await cli(command, file)).stdout).toContain(words);
  });

  test("survives usage in shapes that no provider reports", async () => {
    const odd = [null, "many", { input: "9", cost: 3 }, { input: 5, cacheRead: -1, cost: { input: null } }];
    const total = await totalOf(
      story(),
      odd.map((usage) => reply("ok", { usage })),
    );
    expect(Object.values(total).every(Number.isFinite)).toBe(true);
  });
});

describe("pi-ledger savings", () => {
  const inProject = (cwd, day) =>
    transcript(story()).replace('"cwd":"/"', `"cwd":"${cwd}"`).replaceAll("2026-01-01T00", `${day}T12`);

  function agentDir() {
    const folder = scratch();
    const files = {
      "a/1.jsonl": inProject("/a", "2026-03-02"),
      "a/2.jsonl": inProject("/a", "2026-03-08"),
      "b/1.jsonl": inProject("/b", "2026-03-09"),
      "b/stock.jsonl": transcript(text(10), billed(0, 10)),
      "b/torn.jsonl": '{"type":"sess',
    };
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, "sessions", name)), { recursive: true });
      writeFileSync(join(folder, "sessions", name), content);
    }
    return folder;
  }

  test("adds up all of the user's sessions by project and week, and a bad file costs only itself", () => {
    const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir(), TZ: "UTC" };
    const { status, stdout, stderr } = spawnCli(["savings", "--json"], { env });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^pi-ledger: skipped: .*torn\.jsonl[^\n]*\n$/)]);
    expect(JSON.parse(stdout)).toMatchObject({
      total: { sessions: 3, savedTokens: 300_000 },
      projects: [
        { project: "/a", sessions: 2 },
        { project: "/b", sessions: 1 },
      ],
      weeks: [
        { week: "2026-03-02", sessions: 2 },
        { week: "2026-03-09", sessions: 1 },
      ],
      withoutPackage: 1,
    });
  });

  test("--since counts the requests from then on", async () => {
    expect((await json("savings", agentDir(), "--since", "2026-03-05")).total.sessions).toBe(2);
    expect((await cli("savings", agentDir(), "--since", "2031-01-01")).stdout).toMatch(
      /^No session .* since 2031-01-01\./,
    );
    expect(["12h", "30d", "2 weeks"].map((span) => sinceOf(span, 0) / 3_600_000)).toEqual([-12, -720, -336]);
  });

  test("counts what lies on both sides of a torn line, and names the file", async () => {
    const lines = transcript(story()).split("\n");
    const { stdout, stderr } = await cli("savings", saved(lines.with(3, '{"torn').join("\n")), "--json");
    expect([JSON.parse(stdout).total.requests, stderr]).toEqual([3, expect.stringContaining("has a damaged line")]);
  });

  test("counts every branch, and what a fork repeats only once", async () => {
    const file = saved(transcript(story(), { ...text(500), parentId: "e4" }, billed(110_000, 500)));
    copyFileSync(file, join(dirname(file), "fork.jsonl"));
    expect((await json("savings", dirname(file))).total).toMatchObject({ requests: 4, savedTokens: 100_000 });
  });
});
