import { expect } from "vitest";
import { call, emit, filler, startPi, textOf } from "./harness.ts";
import { imageOf } from "./scripted-model.ts";

/** Pi with these models, and with the default settings of both Pi and this package. */
export function startOn(models, options = {}) {
  const piSettings = { retry: { baseDelayMs: 0 } };
  const after = [camera, ...(options.after ?? [])];
  return startPi({ models: [models].flat(), piDefaults: true, lenient: true, piSettings, ...options, after });
}

let thoughts = 0;
/** A reply with a thought of its own, if the model thinks. */
const thinking = (pi, reply) => ({
  ...(pi.session.model.reasoning && { thinking: `thought ${++thoughts}.` }),
  ...reply,
});

/** Replies that each print `tokens` tokens. */
export const steps = (count, tokens) => Array.from({ length: count }, (_, index) => emit(`step-${index + 1}`, tokens));

/** One prompt, answered by these calls (a list is one reply) and a last word. Gives how the run ended. */
export async function work(pi, calls = [], prompt = "Carry on with the task.") {
  const replies = calls.map((each) => (each.error ? each : thinking(pi, { calls: [each].flat() })));
  const before = pi.requests.length;
  await pi.prompt(prompt, ...replies, thinking(pi, { text: "All done." }));
  const { message } = pi.branch.findLast((entry) => entry.message?.role === "assistant");
  const cutOff = pi.requests.slice(before).find((request) => request.cutOff);
  if (cutOff) return `a reply was cut off at ${cutOff.maxTokens} tokens`;
  return message.errorMessage ?? (textOf(message).endsWith("All done.") ? "finished" : textOf(message));
}

export async function finish(pi, calls = [], prompt = undefined) {
  const ending = await work(pi, calls, prompt);
  expect(ending === "finished", ending).toBe(true);
}

export async function chat(pi, turns, tokens) {
  for (let turn = 1; turn <= turns; turn++)
    await pi.prompt(filler(`question-${turn}`, tokens), thinking(pi, { text: filler(`answer-${turn}`, tokens) }));
}

export const leastRoom = (pi) => Math.min(...pi.requests.map((request) => request.maxTokens));

/** Calls that each give an image of about this many bytes on the wire. */
export const screenshots = (count, bytes) =>
  Array.from({ length: count }, (_, index) => call("screenshot", { bytes, fill: index + 1 }));

function camera(api) {
  api.registerTool({
    name: "screenshot",
    label: "screenshot",
    description: "Shows the screen.",
    parameters: { type: "object", properties: {} },
    execute: async (_id, args) => ({ content: [{ type: "text", text: "The screen" }, imageOf(args)], details: {} }),
  });
}
