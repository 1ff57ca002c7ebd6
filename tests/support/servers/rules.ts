// What providers refuse, from their documentation. A rule gives the provider's complaint, or nothing.
import { blocksOf } from "../scripted-model.ts";
import { requestFaults } from "../valid-request.ts";

const blocksIn = (messages, type) => messages.flatMap(blocksOf).filter((block) => block.type === type);

function bytes({ bytes: size }, { maxBytes = Infinity }) {
  return size > maxBytes && "Request Entity Too Large";
}

function images({ messages }, { maxImages = Infinity }) {
  const count = blocksIn(messages, "image").length;
  return count > maxImages && `Too many images in the request: ${count} > ${maxImages}`;
}

function window({ tokens, maxTokens }, { contextWindow }) {
  if (tokens > contextWindow) return `prompt is too long: ${tokens} tokens > ${contextWindow} maximum`;
  return (
    tokens + maxTokens > contextWindow &&
    `input length and \`max_tokens\` exceed context limit: ${tokens} + ${maxTokens} > ${contextWindow}`
  );
}

function shape({ messages }) {
  return requestFaults(messages).join("; ");
}

function budget({ body, maxTokens }) {
  return body.thinking?.budget_tokens >= maxTokens && "`max_tokens` must be greater than `thinking.budget_tokens`";
}

export function alternationFault(turns) {
  const refusedAfter = { user: ["user", "toolResult"], assistant: ["assistant"] };
  const at = turns.findIndex(({ role }, index) => refusedAfter[role]?.includes(turns[index - 1]?.role));
  return at >= 0 && `Conversation roles must alternate: ${turns[at].role} after ${turns[at - 1].role}`;
}

function alternation({ turns }, { alternates }) {
  return alternates && alternationFault(turns);
}

function binding({ body, thinking }, { bindsThinking, rejectsBlockBinding }) {
  const asked = body.thinking?.block_binding;
  if (asked && (rejectsBlockBinding || body.thinking.type === "disabled"))
    return "thinking.block_binding: Extra inputs are not permitted";
  return (
    bindsThinking &&
    thinking.unbound.length > 0 &&
    asked?.prefix_mismatch_behavior !== "drop_block" &&
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
  );
}

/** OpenAI's reasoning items, Gemini's signatures and the thinking of Claude before 5.5 must come back with their calls. */
function reasoning({ turns }, { needsReasoning }, reasonedCalls) {
  // Anthropic and Google check only the turn in progress, which begins at the user's last words.
  const isPrompt = (turn) => turn.role === "user" && blocksIn([turn], "text").length > 0;
  const checked = needsReasoning === "in this turn" ? turns.slice(turns.findLastIndex(isPrompt) + 1) : turns;
  const parted = checked.filter((turn) => blocksIn([turn], "thinking").length === 0);
  const call = blocksIn(parted, "toolCall").find(({ id }) => reasonedCalls.has(id));
  return needsReasoning && call && `Call ${call.id} was provided without its required reasoning.`;
}

const RULES = { bytes, images, shape, window, budget, alternation, binding, reasoning };

/** The first rule that a request breaks, as `{ rule, status, message }`. */
export function refusalOf(request, limits, reasonedCalls) {
  for (const [rule, check] of Object.entries(RULES)) {
    const message = check(request, limits, reasonedCalls);
    if (message) return { rule, status: check === bytes || check === images ? 413 : 400, message };
  }
  return undefined;
}
