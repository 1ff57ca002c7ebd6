// OpenAI's chat completions, as local servers, gateways, Copilot and Mistral speak it.
import { blocksOf } from "../scripted-model.ts";

const ROLES = { developer: "system", tool: "toolResult" };

function messageOf(message) {
  const content = [
    ...(message.reasoning_details ?? []).map(({ text, signature }) => ({
      type: "thinking",
      thinking: text,
      thinkingSignature: signature,
    })),
    ...blocksOf(message).map(({ text, image_url: image }) =>
      image ? { type: "image", data: image.url ?? image } : { type: "text", text },
    ),
    ...(message.tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => ({
      type: "toolCall",
      id,
      name,
      arguments: JSON.parse(json),
    })),
  ];
  return { role: ROLES[message.role] ?? message.role, toolCallId: message.tool_call_id, content };
}

function read(body) {
  const messages = body.messages.map(messageOf);
  const system = messages[0]?.role === "system" ? messages.shift().content : [];
  return {
    system: system.map((block) => block.text),
    tools: (body.tools ?? []).map((tool) => tool.function),
    messages,
    maxTokens: body.max_completion_tokens ?? body.max_tokens,
  };
}

function write({ model, thinking, signature, text, calls, cutOff, input, output }) {
  const toolCalls = calls.map(({ id, name, arguments: args }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const details = [{ type: "reasoning.text", text: thinking, signature, format: "anthropic-claude-v1", index: 0 }];
  const deltas = [
    thinking && { reasoning: thinking, reasoning_details: details },
    text && { content: text },
    calls.length > 0 && { tool_calls: toolCalls },
  ].filter(Boolean);
  const ending = calls.length > 0 ? "tool_calls" : "stop";
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  return [
    ...deltas.map((delta) => ({ id: "reply", model, choices: [{ index: 0, delta }] })),
    { id: "reply", model, choices: [{ index: 0, delta: {}, finish_reason: cutOff ? "length" : ending }], usage },
  ];
}

export const chat = { read, write };
