// Models for `RealPi`'s `models` option, each with the rules of the server that it stands for.
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const anthropic = { provider: "proxy", api: "anthropic-messages", compat: { forceAdaptiveThinking: true } };
const chat = { provider: "gateway", api: "openai-completions" };
const local = { provider: "local", api: "openai-completions", reasoning: false, cost: FREE, promptCache: undefined };
const bound = { bindsThinking: true };

/** Enough for a tool call that writes a small file. */
export const ROOM_TO_ANSWER = 1000;

export const MODELS = {
  /** Claude behind a proxy, where pi-ai does not ask the server to drop unbound thinking. */
  proxiedClaude: { ...anthropic, id: "claude-opus-5-5", rules: bound },
  proxiedFable: { ...anthropic, id: "claude-fable-5-1", rules: bound },
  gatewayClaude: { ...chat, id: "anthropic/claude-sonnet-5.5", rules: bound },
  /** The same servers under names that give nothing away. */
  aliasedClaude: { ...anthropic, id: "team-default", rules: bound },
  aliasedGatewayClaude: { ...chat, id: "team-smart", rules: bound },
  /** Here pi-ai sends `drop_block`. */
  directClaude: {
    ...anthropic,
    id: "claude-sonnet-5-5",
    compat: { forceAdaptiveThinking: true, supportsMidConvoEffort: true, supportsMidConvoSystemMessages: true },
    rules: bound,
  },
  olderClaude: {
    ...anthropic,
    id: "claude-opus-4-6",
    rules: { rejectsBlockBinding: true, needsReasoning: "in this turn" },
  },
  gpt: { provider: "responses", api: "openai-responses", id: "gpt-5", rules: { needsReasoning: true } },
  gatewayGemini: { ...chat, id: "google/gemini-3-pro", rules: { needsReasoning: "in this turn" } },
  copilot: { ...chat, provider: "github-copilot", id: "gpt-4.1", reasoning: false, cost: FREE },
  devstral: { ...local, id: "devstral-small-2", rules: { alternates: true } },
  aliasedLocal: { ...local, id: "model.gguf", rules: { alternates: true } },
  mistral: {
    provider: "mistral",
    api: "mistral-conversations",
    id: "mistral-large-latest",
    reasoning: false,
    rules: { alternates: true },
  },
  small: { ...local, id: "qwen3-8b", contextWindow: 16_384 },
  priced: { ...chat, id: "priced" },
  subscription: { ...chat, id: "subscription", cost: FREE },
};
