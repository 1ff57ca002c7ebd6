import * as fc from "fast-check";
import { expect, test } from "vitest";
import { turnsOf } from "../../src/replay/cost/recording.ts";
import { simulate } from "../../src/replay/cost/simulation.ts";
import { call, filler, startPi } from "../support/harness.ts";

const WINDOW = 100_000;

const work = fc.record({
  prompt: fc.constant(20),
  results: fc.array(fc.constantFrom(300, 3000, 9000), { minLength: 5, maxLength: 25 }),
  answer: fc.constantFrom(20, 20, 9000),
});
const paste = fc.record({
  prompt: fc.constantFrom(30_000, 55_000),
  results: fc.constant([300]),
  answer: fc.constant(20),
});
const essay = fc.constant({ prompt: 20, results: [], answer: 14_000 });
const run = fc
  .tuple(
    fc.array(fc.oneof(work, work, essay), { minLength: 2, maxLength: 5 }),
    paste,
    fc.array(fc.oneof(work, essay), { maxLength: 4 }),
  )
  .map((parts) => parts.flat());

/** A recording does not show a tool's annotations, so this one has none. */
function plainTool(api) {
  api.registerTool({
    name: "probe",
    label: "probe",
    description: "Prints text.",
    parameters: { type: "object", properties: {} },
    execute: async (_id, { tag, tokens }) => ({ content: [{ type: "text", text: filler(tag, tokens) }], details: {} }),
  });
}

async function inRealPi(prompts) {
  const pi = await startPi({
    models: [{ id: "m1", contextWindow: WINDOW, maxTokens: 32_000 }],
    piDefaults: true,
    after: [plainTool],
  });
  pi.summaryReplies.push(...Array.from({ length: 40 }, (_, index) => filler(`summary-${index}`, 2000)));
  for (const [index, { prompt, results, answer }] of prompts.entries()) {
    const calls = results.map((tokens, step) => call("probe", { tag: `out-${index}-${step}`, tokens }));
    await pi.prompt(filler(`request-${index}`, prompt), ...calls, filler(`answer-${index}`, answer));
  }
  return pi;
}

test("on generated runs with a large paste, the estimate folds, seals and summarises as the real Pi does", async () => {
  const total = { folds: 0, seals: 0, summaries: 0 };
  let tipped = 0;
  for (const prompts of await fc.sample(run, { seed: 7, numRuns: 20 })) {
    const pi = await inRealPi(prompts);
    const real = {
      folds: pi.eventsOf("folded").length,
      seals: pi.branch.filter(({ details }) => details?.["context-ledger"]?.type === "sealed").length,
      summaries: pi.summaries.length,
    };
    // The real system prompt names this machine's paths, so its size is taken from the run.
    const fixedTokens = pi.requests[0].tokens - prompts[0].prompt;
    const estimate = simulate(turnsOf(pi.branch), { managed: true, capacity: WINDOW, fixedTokens });
    const gap = Math.max(...Object.keys(real).map((count) => Math.abs(estimate[count] - real[count])));
    expect(gap, JSON.stringify(prompts)).toBeLessThanOrEqual(1);
    tipped += gap;
    for (const count of Object.keys(total)) total[count] += real[count];
  }
  // The two count tokens a fraction of a percent apart, which now and then tips one decision at its threshold.
  expect(tipped).toBeLessThanOrEqual(2);
  expect(Math.min(...Object.values(total))).toBeGreaterThan(2);
});
