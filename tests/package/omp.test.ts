import { appendFileSync, rmSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { emit, manage } from "../support/harness.ts";
import { installPacked } from "../support/package/install.ts";
import { testLimitedHost } from "../support/package/limited-host.ts";
import { installOmp, whyNoNamespace } from "../support/package/omp.ts";
import { RpcHost } from "../support/package/rpc-host.ts";

const obstacle = whyNoNamespace();
let packed;
let launch;
const start = (options) => RpcHost.start(launch, packed.path, options);

beforeAll(() => {
  if (obstacle && process.env.CI === "true") throw new Error(obstacle);
  if (obstacle) return;
  packed = installPacked();
  launch = installOmp();
});
beforeEach(({ skip }) => skip(obstacle !== undefined, obstacle));
afterAll(() => packed && rmSync(packed.folder, { recursive: true }));

testLimitedHost(start);

test("summarize gives a clear error and changes nothing", async () => {
  const host = await start();
  await host.prompt("first", emit("ALPHA", 500), "done");
  expect(await host.use(manage("summarize", "all"))).toMatchObject({
    isError: true,
    text: expect.stringMatching(/summarize is not available.*Use hide/),
  });
  expect(host.last.text).toContain("ALPHA\npad");
  expect(host.summaries).toEqual([]);
  expect((await host.entries()).filter((entry) => entry.customType === "context-ledger")).toEqual([]);
});

test("hidden content does not reach a handoff, OMP's usual compaction for a text model", async () => {
  const host = await start({
    compaction: { keepRecentTokens: 500, thresholdTokens: 40_000 },
    settings: { autoFold: false },
  });
  await host.prompt("look", emit("SECRET", 100), "seen");
  await host.use(manage("hide", "2-3"));
  await host.prompt("more", ...Array.from({ length: 9 }, (_, step) => emit(`STEP${step}`, 4000)), "done");
  expect((await host.entries()).find((entry) => entry.type === "compaction").method).toBe("handoff");
  expect(host.summaries[0].text).toContain("STEP0");
  for (const request of [...host.summaries, host.last]) expect(request.text).not.toContain("SECRET");
});

test("a long run is folded and sealed, so OMP neither summarises it nor holds more than its window", async () => {
  const host = await start({ window: 100_000 });
  const steps = Array.from({ length: 80 }, (_, step) => emit(`STEP${step}`, 3000));
  await host.prompt("THE-TASK", ...steps, "done");
  const compactions = (await host.entries()).filter((entry) => entry.type === "compaction");
  expect(compactions.length).toBeGreaterThan(1);
  expect(new Set(compactions.map((entry) => entry.details["context-ledger"].type))).toEqual(new Set(["sealed"]));
  expect(host.summaries).toEqual([]);
  expect(Math.max(...host.requests.map((request) => request.tokens))).toBeLessThan(70_000);
  expect(host.requests.every((request) => request.text.includes("THE-TASK"))).toBe(true);
  const { messages } = await host.send({ type: "get_messages" });
  expect(JSON.stringify(messages.map((message) => message.content ?? message.summary)).length / 4).toBeLessThan(
    100_000,
  );
});

test("after /clear, what came before is neither numbered nor summarised", async () => {
  const host = await start({ compaction: { keepRecentTokens: 500, methodOrder: ["soft"] } });
  const fillAndCompact = async (tag) => {
    await host.prompt(tag, emit("BULK", 3000), "done");
    await host.prompt(`go on ${"word ".repeat(600)}`);
    await host.send({ type: "compact" });
  };
  await fillAndCompact("BEFORE");
  // Only OMP's terminal has the command, so its entry is written here.
  const entries = await host.entries();
  const boundary = {
    type: "reset_boundary",
    id: "0c1ea400",
    parentId: entries.at(-1).id,
    timestamp: new Date().toJSON(),
  };
  await host.restart((file) => appendFileSync(file, `${JSON.stringify(boundary)}\n`));
  expect((await host.use(manage("list"))).text).toMatch(/^\[1\] user.*use manage_context/m);
  host.summaries.length = 0;
  await fillAndCompact("AFTER");
  expect(host.summaries[0].text).toContain("AFTER");
  expect(host.summaries[0].text).not.toContain("SUMMARY-");
});

test("hidden content does not reach the images that OMP compacts into for a model with vision", async () => {
  const models = [{ id: "m1", input: ["text", "image"] }];
  const host = await start({
    models,
    compaction: { keepRecentTokens: 500, methodOrder: ["snapcompact"] },
    settings: { autoFold: false },
  });
  await host.prompt("look", emit("SECRET", 100), "seen");
  await host.use(manage("hide", "2-3"));
  await host.prompt(`OPEN ${"word ".repeat(30_000)}`);
  await host.prompt(`go on ${"word ".repeat(600)}`);
  await host.send({ type: "compact" });
  const archive = JSON.stringify((await host.entries()).find((entry) => entry.method === "snapcompact"));
  expect(archive).toContain("OPEN");
  expect(archive).not.toContain("SECRET");
});

test("/notes says that nothing folds by itself with Anthropic's API", async () => {
  const host = await start({ models: [{ id: "m1" }, { id: "m2", api: "anthropic-messages" }] });
  expect(await host.slash("/notes")).not.toContain("No automatic folds");
  await host.send({ type: "set_model", provider: "scripted", modelId: "m2" });
  expect(await host.slash("/notes")).toContain("No automatic folds");
});
