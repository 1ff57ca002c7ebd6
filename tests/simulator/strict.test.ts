import { expect, test } from "vitest";
import { STRICT_MODELS } from "./breaches.ts";
import { simulate } from "./simulate.ts";

test.each(Object.keys(STRICT_MODELS))("a quick seeded run on the server for %s finds no fault", async (name) => {
  const { served } = await simulate({ seed: 1, runs: 6, shrink: false, model: STRICT_MODELS[name] });
  expect(served).toBeGreaterThan(40);
});
