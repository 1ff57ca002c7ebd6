import { expect, test } from "vitest";
import { emit } from "../support/harness.ts";
import { finish, leastRoom, startOn } from "../support/provider-runs.ts";
import { MODELS, ROOM_TO_ANSWER } from "../support/servers/models.ts";

const SHARES_OF_WINDOW = [0.002, 0.02, 0.005, 0.04, 0.01, 0.03];

test.each(Object.keys(MODELS))("a default run of several windows finishes on %s", async (name) => {
  const model = { contextWindow: 64_000, ...MODELS[name] };
  const pi = await startOn(model);
  const calls = Array.from({ length: 30 }, (_, index) =>
    emit(`step-${index}`, Math.round(model.contextWindow * SHARES_OF_WINDOW[index % SHARES_OF_WINDOW.length])),
  );
  await finish(pi, calls, "First, port the parser.");
  await finish(pi, calls, "Then the printer.");
  await pi.restart();
  await finish(pi, calls, "Last, the tests.");
  expect(pi.results.length).toBe(90);
  expect(pi.last.text).toContain("Last, the tests.");
  expect(pi.refusals.length).toBeLessThanOrEqual(name.includes("aliased") && model.rules.bindsThinking ? 1 : 0);
  expect(leastRoom(pi)).toBeGreaterThanOrEqual(ROOM_TO_ANSWER);
});
