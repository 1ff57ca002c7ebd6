// Puts a request through pi-ai's real converters, and checks what each provider would be sent.
import { stream as streamAnthropic } from "@earendil-works/pi-ai/api/anthropic-messages";
import { convertMessages as toGoogle } from "@earendil-works/pi-ai/api/google-shared";
import { convertResponsesMessages as toOpenAi } from "@earendil-works/pi-ai/api/openai-responses-shared";
import { modelOf } from "../support/scripted-model.ts";

const modelFor = (provider, api, id) => ({ ...modelOf({ id }), provider, api, baseUrl: "http://127.0.0.1" });
const sameSet = (one, other) => one.toSorted().join() === other.toSorted().join();

/** Anthropic's converter is not exported, so its payload is taken just before it would be sent. */
async function toAnthropic(context) {
  let payload;
  const onPayload = (built) => {
    payload = built;
    throw new Error("captured");
  };
  const model = modelFor("anthropic", "anthropic-messages", "claude-sonnet-4-5");
  const reply = await streamAnthropic(model, context, { apiKey: "none", onPayload }).result();
  if (!payload) throw new Error(reply.errorMessage);
  return payload.messages;
}

/** Takes turns as `{ user, calls, results, empty }`. Each call must be answered in the very next turn. */
function turnFaults(turns) {
  const unpaired = turns.some((turn, index) => !sameSet(turn.results, turns[index - 1]?.calls ?? []));
  return [
    ...(turns[0]?.user ? [] : ["the first turn is not the user's"]),
    ...(turns.at(-1)?.user ? [] : ["the last turn is not the user's"]),
    ...(unpaired ? ["calls and results are not paired"] : []),
    ...(turns.some((turn) => turn.empty) ? ["something is empty"] : []),
  ];
}

function anthropicTurn({ role, content }) {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const isEmpty = (block) =>
    (block.type === "text" && !block.text.trim()) || (block.is_error && block.content.length === 0);
  return {
    user: role === "user",
    calls: blocks.flatMap((block) => (block.type === "tool_use" ? block.id : [])),
    results: blocks.flatMap((block) => block.tool_use_id ?? []),
    empty: blocks.length === 0 || blocks.some(isEmpty),
  };
}

function googleTurn({ role, parts }) {
  return {
    user: role === "user",
    calls: parts.flatMap((part) => part.functionCall?.name ?? []),
    results: parts.flatMap((part) => part.functionResponse?.name ?? []),
    empty: parts.length === 0 || parts.some((part) => part.text === ""),
  };
}

/** The Responses API lists items flat, so each run of items from one side is a turn. */
function openAiTurns(items) {
  const turns = [];
  for (const item of items.filter(({ role }) => role !== "system" && role !== "developer")) {
    const isResult = item.type === "function_call_output";
    const user = item.role === "user" || isResult;
    if (turns.at(-1)?.user !== user || item.role === "user") turns.push({ user, calls: [], results: [], empty: false });
    const turn = turns.at(-1);
    if (item.call_id) turn[isResult ? "results" : "calls"].push(item.call_id);
    turn.empty ||= item.content?.length === 0;
  }
  return turns;
}

export async function providerFaults(messages) {
  const context = { messages };
  const turns = {
    Anthropic: (await toAnthropic(context)).map(anthropicTurn),
    OpenAI: openAiTurns(toOpenAi(modelFor("openai", "openai-responses", "gpt-5"), context, new Set(["openai"]))),
    Google: toGoogle(modelFor("google", "google-generative-ai", "gemini-3-pro"), context).map(googleTurn),
  };
  return Object.entries(turns).flatMap(([provider, each]) => turnFaults(each).map((fault) => `${provider}: ${fault}`));
}
