import { expect, test } from "vitest";
import { STRICT_MODELS } from "./breaches.ts";
import { simulate } from "./simulate.ts";

const saying = (content) => ({ role: "user", content });

test.each([
  ["binding", (payload) => ({ system: `Messages: ${payload.messages.length}` })],
  ["alternation", ({ messages }) => ({ messages: [...messages, saying("more")] })],
  ["bytes", () => ({ padding: "x".repeat(1_000_000) })],
  ["room", () => ({ max_completion_tokens: 1 })],
])("the %s checker catches a breach that is planted in the payload", async (checker, change) => {
  const planter = (api) => api.on("before_provider_request", ({ payload }) => ({ ...payload, ...change(payload) }));
  const options = { seed: 1, runs: 12, shrink: false, model: STRICT_MODELS[checker], extensions: [planter] };
  const failure = await simulate(options).catch((error) => error);
  expect(failure.cause?.message).toContain(`[${checker}]`);
});
