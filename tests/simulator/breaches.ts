// What a strict server refused or cut short, less what no extension could have prevented.
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { tokensOf } from "../support/scripted-model.ts";
import { MODELS, ROOM_TO_ANSWER } from "../support/servers/models.ts";
import { alternationFault } from "../support/servers/rules.ts";

/** pi-ai keeps this much of the window back, and counts text a seventh higher than the server does. */
const MARGIN_TOKENS = 4096;
const leavesRoom = (tokens, model) => tokens * 1.15 + MARGIN_TOKENS + ROOM_TO_ANSWER <= model.contextWindow;
const sum = (messages) => messages.reduce((total, message) => total + tokensOf(message), 0);

/** A simulated call carries the text that it prints. */
const maxTokens = 16_000;

/** Models that a run may start on and switch to, by the checker that they are there for. */
export const STRICT_MODELS = {
  binding: { ...MODELS.proxiedClaude, contextWindow: 30_000, maxTokens },
  // pi-ai sends a tool's image as a user turn, which this server would refuse from Pi alone.
  alternation: { ...MODELS.devstral, contextWindow: 30_000, maxTokens, input: ["text"] },
  bytes: {
    ...MODELS.priced,
    contextWindow: 60_000,
    maxTokens,
    rules: { maxBytes: 1_000_000 },
    inputLimits: { maxRequestBytes: 1_000_000 },
  },
  room: { ...MODELS.small, maxTokens },
};

/** Pi alone sends two user turns after a failed reply, a steer, a `!` command or a summary of its own. */
function piBreaksAlternation({ held, branch }) {
  const cutIsOurs = branch.findLast((entry) => entry.type === "compaction")?.details?.["context-ledger"];
  const isOurs = ({ role, customType }) =>
    customType?.startsWith("context-ledger") || (role === "compactionSummary" && cutIsOurs);
  const isSent = ({ role, stopReason, content }) =>
    role !== "system" && !["error", "aborted"].includes(stopReason) && content.length > 0;
  return alternationFault(convertToLlm(held.filter((message) => !isOurs(message))).filter(isSent));
}

/** The system prompt, the tools, the latest prompt and the latest exchange cannot leave a request. */
function couldBeSmaller({ wire, branch }, model, settings) {
  const latest = wire.turns.slice(
    Math.max(
      0,
      wire.turns.findLastIndex(({ role }) => role === "assistant"),
    ),
  );
  const prompt = branch.findLast((entry) => entry.message?.role === "user")?.message ?? {};
  const needed = wire.tokens - sum(wire.turns) + sum([...latest, prompt]);
  const pinned = branch.some((entry) => entry.data?.type === "pinned");
  // A quarter of the window is for a seal.
  return settings.autoFold && !pinned && leavesRoom(needed + model.contextWindow / 4, model);
}

/** Gives `[checker, fault]` pairs for a request that went to a server. */
export function breaches(sent, { models, options: { settings } }) {
  const { refusal, maxTokens: room, tokens, model: id } = sent.wire;
  const model = models.find((each) => each.id === id);
  const cramped = room < ROOM_TO_ANSWER || refusal?.rule === "window";
  const avoidable = cramped && (leavesRoom(tokens, model) || couldBeSmaller(sent, model, settings));
  const excused = {
    window: true,
    alternation: refusal?.rule === "alternation" && piBreaksAlternation(sent),
    bytes: !settings.autoFold,
  };
  return [
    ...(avoidable ? [["room", `${tokens} tokens of ${model.contextWindow}, and max_tokens ${room}`]] : []),
    ...(refusal && !excused[refusal.rule] ? [[refusal.rule, refusal.message]] : []),
  ];
}
