// The servers against Pi alone: they accept what it sends, and refuse each breach that another extension plants.
import { expect, test } from "vitest";
import { emit, filler } from "../support/harness.ts";
import { chat, finish, screenshots, startOn, steps, work } from "../support/provider-runs.ts";
import { MODELS } from "../support/servers/models.ts";

const stock = (model, options = {}) => startOn(model, { withPackage: false, ...options });

/** Does three steps, then sends the next request through `edit`. */
async function afterEdit(model, edit, hook = "context_with_system") {
  let editing = false;
  const editor = (api) =>
    api.on(hook, ({ messages, payload }) => {
      if (editing) return payload ? edit(payload) : { messages: edit(messages) };
    });
  const pi = await stock(model, { after: [editor] });
  await finish(pi, steps(3, 10));
  editing = true;
  await work(pi);
  return pi;
}

const reworded = (messages) => JSON.parse(JSON.stringify(messages).replace("step-2 pad", "step-2 PAD"));
const newSystemPrompt = (messages) => JSON.parse(JSON.stringify(messages).replace("You are", "You may be"));
const withoutThinking =
  (...places) =>
  (messages) => {
    const replies = messages.filter(({ role }) => role === "assistant");
    return messages.map((message) =>
      places.includes(replies.indexOf(message))
        ? { ...message, content: message.content.filter(({ type }) => type !== "thinking") }
        : message,
    );
  };
const midTurn = (edit) => (messages) => edit(messages).slice(0, -2);
const extraTurn = (at) => (messages) => messages.toSpliced(at, 0, { role: "user", content: "extra", timestamp: 0 });
const dropBlock = (payload) => ({
  ...payload,
  thinking: { ...payload.thinking, block_binding: { prefix_mismatch_behavior: "drop_block" } },
});

test.each(Object.keys(MODELS))("%s serves Pi alone, across a restart, and gets its thinking back", async (name) => {
  const pi = await stock(MODELS[name]);
  await finish(pi, [emit("one"), [emit("two"), emit("three")]]);
  await pi.restart();
  await finish(pi);
  expect(pi.refusals).toEqual([]);
  expect(pi.last.text).toContain("three");
  expect(pi.last.thinking.bound).toHaveLength(MODELS[name].reasoning === false ? 0 : 3);
});

test.each([
  ["an edited result", "proxiedClaude", reworded, ["binding"]],
  ["an edited result", "gatewayClaude", reworded, ["binding"]],
  ["an edited result", "directClaude", reworded, []],
  ["an edited result", "olderClaude", reworded, []],
  ["another system prompt", "proxiedClaude", newSystemPrompt, ["binding"]],
  ["a gap in the thinking", "proxiedClaude", withoutThinking(1), ["binding"]],
  ["no early thinking", "proxiedClaude", withoutThinking(0, 1), []],
  ["no thinking after an edit", "proxiedClaude", (messages) => withoutThinking(2, 3)(reworded(messages)), []],
  ["a call of an earlier turn without its thinking", "olderClaude", withoutThinking(2), []],
  ["a call of this turn without its thinking", "olderClaude", midTurn(withoutThinking(2)), ["reasoning"]],
  ["a call without its thinking", "gpt", withoutThinking(2), ["reasoning"]],
  ["a call of this turn without its thinking", "gatewayGemini", midTurn(withoutThinking(2)), ["reasoning"]],
  ["two user turns", "devstral", extraTurn(-1), ["alternation"]],
  ["a user turn after a result", "mistral", extraTurn(-2), ["alternation"]],
  ["a result without its call", "priced", (messages) => messages.toSpliced(2, 1), ["shape"]],
])("%s on %s", async (_what, name, edit, refusals) => {
  expect((await afterEdit(MODELS[name], edit)).refusals).toEqual(refusals);
});

test("Claude 4.6 rejects drop_block, and no model takes max_tokens beyond its window", async () => {
  const edited = async (edit) => (await afterEdit(MODELS.olderClaude, edit, "before_provider_request")).refusals;
  expect(await edited(dropBlock)).toEqual(["binding"]);
  expect(await edited((payload) => ({ ...payload, max_tokens: 199_900 }))).toContain("window");
});

test.each(["priced", "proxiedClaude", "gpt"])("%s stops at max_tokens", async (name) => {
  const pi = await stock({ ...MODELS[name], maxTokens: 100 });
  await pi.prompt("Write a lot.", { text: filler("long", 500), calls: [emit("never")] });
  expect(pi.branch.at(-1).message).toMatchObject({ stopReason: "length", usage: { output: 100 } });
  expect(pi.results).toEqual([]);
});

test("Copilot is told who started each request", async () => {
  const pi = await stock(MODELS.copilot);
  await finish(pi, steps(1, 10));
  expect(pi.requests.map(({ headers }) => headers["x-initiator"])).toEqual(["user", "agent"]);
});

test.each([{ maxBytes: 100_000 }, { maxImages: 2 }])("Pi alone is stuck on a 413 past %o", async (rules) => {
  const pi = await stock({ ...MODELS.proxiedClaude, rules });
  expect(await work(pi, screenshots(3, 40_000))).toMatch(/^413/);
  expect(await work(pi)).toMatch(/^413/);
});

test("Pi alone overflows after a switch to a model that plain chat does not fit", async () => {
  const pi = await stock([MODELS.priced, { ...MODELS.priced, id: "smaller", contextWindow: 32_000 }]);
  await chat(pi, 20, 2000);
  await pi.session.setModel(pi.model("smaller"));
  expect(await work(pi)).toContain("too long");
  expect(pi.summaries[0].refusal.rule).toBe("window");
});

test("Pi alone runs out of room on a 16k model", async () => {
  expect(await work(await stock(MODELS.small), steps(40, 500))).toMatch(/cut off/);
});
