// npm run soak -- [--steps N] [--seed N] [--shrink]
import { parseArgs } from "node:util";
import { STRICT_MODELS } from "./breaches.ts";
import { simulate } from "./simulate.ts";

const { values } = parseArgs({
  options: {
    steps: { type: "string", default: "100000" },
    seed: { type: "string", default: String(Date.now() % 1e6) },
    shrink: { type: "boolean", default: false },
  },
});

const models = [undefined, ...Object.values(STRICT_MODELS)];
const tally = { steps: 0, requests: 0, served: 0, events: {} };
for (let seed = Number(values.seed); tally.steps < Number(values.steps); seed++) {
  await simulate({ seed, runs: 10, shrink: values.shrink, model: models[seed % models.length], tally });
  console.log(`seed ${seed}: ${tally.steps} steps, ${tally.requests} requests`);
}
console.table(tally.events);
