import { convertToLlm } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { RealPi } from "../support/real-pi.ts";
import { textOf } from "../support/scripted-model.ts";
import { checkStep, PLAIN_MODEL } from "./checkers.ts";
import { lastingTools } from "./lasting.ts";
import { PERFORM, settingsArbitrary, stepArbitrary } from "./steps.ts";

const NEEDS_A_SESSION = new Set(["tree", "fork", "restart", "forget"]);

/** `memory` is the model: what the checkers and the preconditions remember between steps. */
function commandFor(step) {
  return {
    check: (memory) => memory.prompted || !NEEDS_A_SESSION.has(step.kind),
    async run(memory, pi) {
      await PERFORM[step.kind](pi, step);
      pi.summaryReplies = [];
      memory.prompted ||= step.kind === "prompt";
      memory.steps++;
      memory.requests += memory.sent.length;
      await checkStep(pi, memory.sent.splice(0), memory);
    },
    toString: () => JSON.stringify(step),
  };
}

function describe({ id, type, message, data, details, modelId, firstKeptEntryId }) {
  const text = message && textOf(message).replaceAll("pad ", "").replace(/\s+/g, " ");
  return [
    id,
    message?.role ?? type,
    message?.stopReason,
    modelId,
    firstKeptEntryId,
    text ?? JSON.stringify(data ?? details),
  ]
    .filter(Boolean)
    .join(" ")
    .slice(0, 200);
}

/** A server sees only the wire, so the messages that pi-ai was given are taken from the last hook. */
function sentOf(request, pi, given) {
  if (!request.body || request.kind === "summary") return { request, branch: pi.branch };
  const { messages: held } = pi.session.sessionManager.buildSessionContext();
  return { request: { ...request, messages: convertToLlm(given) }, wire: request, held, branch: pi.branch };
}

async function runOne(settings, commands, { packageRoot, model, extensions, tally }) {
  const memory = { prompted: false, steps: 0, requests: 0, sent: [], plainCompactions: new Set() };
  const observer = (api) => {
    api.on("context_with_system", ({ messages }) => void Object.assign(memory, { given: messages }));
    api.on("tool_result", (_event, ctx) => void (pi.escapeDuringTools && ctx.abort()));
    api.on("session_compact", (_event, ctx) => {
      if (ctx.model.id === PLAIN_MODEL) memory.plainCompactions.add(ctx.sessionManager.getLeafId());
    });
  };
  const pi = await RealPi.start({
    packageRoot,
    settings,
    lenient: true,
    models: [model, { id: "m2", contextWindow: 60_000 }, { id: PLAIN_MODEL, contextWindow: 30_000 }],
    roles: [{ id: "other", description: "Other work", provider: "scripted", model: "m2", reasoning: "low" }],
    piSettings: { retry: { enabled: true, maxRetries: 1, baseDelayMs: 0 } },
    after: [lastingTools, ...extensions, observer],
    onRequest: (request) => memory.sent.push({ ...sentOf(request, pi, memory.given), forgotten: [...pi.forgotten] }),
  });
  pi.forgotten = [];
  try {
    await fc.asyncModelRun(() => ({ model: memory, real: pi }), commands);
    tally.steps += memory.steps;
    tally.requests += memory.requests;
    tally.served += pi.requests.filter((request) => request.body && !request.refusal).length;
    for (const { type, reason } of pi.events) {
      const name = reason ? `${type} (${reason})` : type;
      tally.events[name] = (tally.events[name] ?? 0) + 1;
    }
  } catch (error) {
    throw new Error(`${error.message}\n${JSON.stringify(settings)}\n${pi.branch.slice(-40).map(describe).join("\n")}`, {
      cause: error,
    });
  } finally {
    await pi.stop();
  }
}

/**
 * Drives the real Pi at random, starting on `model` and switching to and from it. On a fault it rejects with the seed
 * and the steps, caused by the checker's error.
 */
export async function simulate({
  seed,
  runs,
  packageRoot = undefined,
  model = { id: "m1", contextWindow: 30_000 },
  extensions = [],
  shrink = true,
  tally = { steps: 0, requests: 0, served: 0, events: {} },
}) {
  const commands = fc.commands([stepArbitrary.map(commandFor)], { maxCommands: 60, size: "max" });
  const property = fc.asyncProperty(settingsArbitrary, commands, (settings, each) =>
    runOne(settings, each, { packageRoot, model, extensions, tally }),
  );
  await fc.assert(property, { seed, numRuns: runs, unbiased: true, endOnFailure: !shrink });
  return tally;
}
