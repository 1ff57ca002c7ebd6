import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { emit, manage, newContext, save, startPi } from "../support/harness.ts";
import { cli, json, reply, saved, transcript, user } from "../support/replay.ts";

async function ask(pi, command) {
  await pi.command(command);
  return pi.told.at(-1);
}

const work = (count) => Array.from({ length: count }, (_, n) => emit(`N${n}`, 1500));

test("search, explain, earlier and show reach back past a new window", async () => {
  const pi = await startPi();
  await pi.prompt("use tabs", emit("OLD", 500), ...Array(45).fill(emit("tiny", 1)), save("plan"), newContext(), "ok");
  const id = pi.idOf("OLD pad");
  expect(await ask(pi, '/ledger search "old PAD"')).toMatch(new RegExp(`no longer sees it.*${id} +compacted`, "s"));
  expect(await ask(pi, "/ledger explain OLD pad")).toBe((await cli("explain", pi.file, "OLD pad")).stdout.trimEnd());
  expect(await ask(pi, `/ledger show ${id}`)).toMatch(/Left: .*New window.*→ emit.*OLD pad pad/s);
  expect(await ask(pi, "/ledger earlier")).toMatch(/older: \/ledger earlier 40/);
  expect(await ask(pi, "/ledger earlier 40")).toContain("use tabs");
  expect(await ask(pi, "/ledger search")).toContain("needs a word");
  expect(await ask(pi, "/ledger show deadbeef")).toContain("No message on this branch has the id deadbeef");
});

test("the panel, stats, /ledger savings and the command line give one saving", async () => {
  const pi = await startPi();
  await pi.prompt("go", ...work(70), "ok");
  const [words] = /saved \$[\d.]+ \(\d+%\) against stock Pi/.exec((await cli("savings", pi.file)).stdout);
  for (const command of ["/ledger", "/ledger stats"]) expect(await ask(pi, command)).toContain(words);
  expect(await ask(pi, "/ledger savings 30d")).toMatch(
    /^This branch has saved.*In 1 session since .*PROJECT.*WEEK OF/s,
  );
  expect((await ask(pi, "/ledger savings")).split(words)).toHaveLength(3);
  expect(await ask(pi, "/ledger savings soon")).toContain('"soon" is not a day');
});

test("the stock Pi that the saving is measured against is the real one", async () => {
  const inputOf = (pi) =>
    pi.branch
      .flatMap(({ message }) => message?.usage ?? [])
      .map((usage) => usage.input + usage.cacheRead + usage.cacheWrite);
  const ours = await startPi();
  await ours.prompt("go", ...work(60), manage("stats"), "ok");
  const stock = await startPi({ withPackage: false });
  await stock.prompt("go", ...work(60), "ok");
  const { total } = await json("savings", ours.file);
  expect(ours.eventsOf("folded")).not.toEqual([]);
  expect(total.stockTokens / inputOf(stock).reduce((a, b) => a + b)).toBeCloseTo(1, 1);
});

test("/ledger page writes a private page of the selected branch, and never over the session", async () => {
  const pi = await startPi();
  await pi.prompt("KEPT", "ok");
  const fork = pi.branch.at(-1).id;
  await pi.prompt("ABANDONED", "ok");
  await pi.session.navigateTree(fork);
  const page = fileURLToPath(/^Open (\S+)/.exec(await ask(pi, "/ledger page"))[1]);
  onTestFinished(() => rmSync(dirname(page), { recursive: true }));
  const html = readFileSync(page, "utf8");
  expect([html.includes("KEPT"), html.includes("ABANDONED"), statSync(page).mode & 0o777]).toEqual([
    true,
    false,
    0o600,
  ]);
  await ask(pi, '/ledger page "my page.html"');
  expect(existsSync(join(pi.cwd, "my page.html"))).toBe(true);
  expect(await ask(pi, `/ledger page ${pi.file}`)).toContain("nothing was written");
});

test("/ledger page replaces its own page, and no other file", async () => {
  const pi = await startPi();
  await pi.prompt("hi", "ok");
  for (const [name, text] of Object.entries({ "keep.txt": "precious", "index.html": "<!doctype html><p>Mine" })) {
    writeFileSync(join(pi.cwd, name), text);
    expect(await ask(pi, `/ledger page ${name}`)).toContain("exists and is not a session's page");
    expect(readFileSync(join(pi.cwd, name), "utf8")).toBe(text);
  }
  await ask(pi, "/ledger page run.html");
  expect(await ask(pi, "/ledger page run.html")).toMatch(/^Open /);
});

test("/ledger settings lists, explains and changes them", async () => {
  const pi = await startPi();
  expect(await ask(pi, "/ledger settings")).toMatch(/^autoFold: on\n {2}Replaces/);
  expect(await ask(pi, "/ledger settings contextbudget 80k")).toBe("Saved. Context budget: 80000");
  expect(await ask(pi, "/ledger settings speed 2")).toContain('There is no setting "speed"');
});

test.each([
  [180_000, 0, /system \d\.\dk · you 17\dk/],
  [400_000, 200_000, /system \d\.\dk · you 19\dk · agent \d+ · thinking 200k\n/],
  [400_000, 0, /system \d\.\dk · you 250k · agent \d+ · unknown 14\dk/],
])(
  "in a recording with no system prompt, %i reported tokens go to what holds them",
  async (totalTokens, output, legend) => {
    const usage = { input: totalTokens - output, output, cacheRead: 0, cacheWrite: 0, totalTokens, cost: { total: 0 } };
    const session = saved(transcript(user("four".repeat(100_000)), reply("ok", { usage })));
    expect(await ask(await startPi({ session, window: 1_000_000 }), "/ledger")).toMatch(legend);
  },
);
