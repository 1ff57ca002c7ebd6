import { expect, onTestFinished, test, vi } from "vitest";
import { filler } from "../support/harness.ts";
import { finish, leastRoom, startOn, steps } from "../support/provider-runs.ts";
import { PRICES } from "../support/scripted-model.ts";
import { MODELS, ROOM_TO_ANSWER } from "../support/servers/models.ts";

const tokensSent = (pi) => pi.requests.reduce((total, request) => total + request.tokens, 0);

function routerTo(model) {
  return (api) =>
    api.registerVirtualModel({
      provider: "router",
      id: "auto",
      name: "Auto",
      route: (_request, ctx) => ({ model: ctx.modelRegistry.find(model.provider, model.id), thinkingLevel: "medium" }),
    });
}

async function run(model, calls, { routed = false } = {}) {
  const pi = await startOn(model, { after: [routerTo(model)] });
  if (routed)
    await pi.session.setModel(pi.session.extensionRunner.createContext().modelRegistry.find("router", "auto"));
  await finish(pi, calls);
  return pi;
}

test("a subscription plan, with all prices 0, is sent about as few tokens as a priced model", async () => {
  const priced = await run(MODELS.priced, steps(45, 1500));
  const plan = await run(MODELS.subscription, steps(45, 1500));
  expect(priced.eventsOf("folded")).not.toEqual([]);
  expect(tokensSent(plan) / tokensSent(priced)).toBeLessThan(1.15);
});

test.each([
  ["a write price under the input price", "short", 0.5, PRICES.input],
  ["a one-hour cache", "long", PRICES.cacheWrite, PRICES.input * 2],
])("with %s, folds are as rare as at the price that a rewrite really has", async (_what, retention, listed, real) => {
  const folds = async (cacheWrite) =>
    (await run({ ...MODELS.priced, cost: { ...PRICES, cacheWrite } }, steps(30, 4500)))
      .eventsOf("folded")
      .map(({ ids }) => ids.length);
  const expected = await folds(real);
  vi.stubEnv("PI_CACHE_RETENTION", retention);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(expected).not.toEqual([]);
  expect(await folds(listed)).toEqual(expected);
});

test("a router is sent about as few tokens as its physical model", async () => {
  const model = { ...MODELS.priced, contextWindow: 1_000_000 };
  const direct = await run(model, steps(45, 1500));
  const routed = await run(model, steps(45, 1500), { routed: true });
  expect(direct.eventsOf("folded")).not.toEqual([]);
  expect(tokensSent(routed) / tokensSent(direct)).toBeCloseTo(1, 1);
});

test("a router to a large model may fill more than 128k", async () => {
  const model = { ...MODELS.priced, contextWindow: 1_000_000 };
  const pi = await run(model, [], { routed: true });
  for (const part of ["one", "two", "three", "four", "five"]) await finish(pi, [], filler(part, 35_000));
  expect(pi.last.tokens).toBeGreaterThan(175_000);
  expect(pi.events).toEqual([]);
});

test("a router to a small model stays in that model's window, with no summary", async () => {
  const pi = await run({ ...MODELS.priced, contextWindow: 48_000 }, steps(40, 1500), { routed: true });
  expect(pi.refusals).toEqual([]);
  expect(pi.summaries.length).toBe(0);
  expect(leastRoom(pi)).toBeGreaterThanOrEqual(ROOM_TO_ANSWER);
});

test("a router to Claude goes on after a fold", async () => {
  const pi = await run({ ...MODELS.proxiedClaude, contextWindow: 64_000 }, [], { routed: true });
  const replies = steps(40, 3000).map((call, index) => ({ thinking: `routed thought ${index}`, calls: [call] }));
  await pi.prompt("Work.", ...replies, "Finished.");
  expect(pi.eventsOf("folded")).not.toEqual([]);
  expect(pi.refusals).toEqual([]);
});

test.each([
  ["moves up to a larger model, sends a long prompt whole", "large", true],
  ["stays with a small model, recovers from one refusal of a long prompt", "small", false],
])("a router that %s", async (_what, next, whole) => {
  const route = { provider: MODELS.priced.provider, id: "small" };
  const models = Object.entries({ small: 32_768, large: 200_000 }).map(([id, contextWindow]) => ({
    ...MODELS.priced,
    id,
    contextWindow,
  }));
  const pi = await startOn(models, { after: [routerTo(route)] });
  await pi.session.setModel(pi.session.extensionRunner.createContext().modelRegistry.find("router", "auto"));
  await finish(pi);
  route.id = next;
  await finish(pi, [], filler("PASTE", 50_000));
  expect([pi.last.text.includes(filler("PASTE", 50_000)), pi.refusals.length]).toEqual([whole, whole ? 0 : 1]);
});
