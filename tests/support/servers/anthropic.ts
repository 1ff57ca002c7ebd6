// Anthropic's Messages API.
import { blocksOf } from "../scripted-model.ts";

function blockOf(block) {
  switch (block.type) {
    case "thinking":
      return { type: "thinking", thinking: block.thinking, thinkingSignature: block.signature };
    case "tool_use":
      return { type: "toolCall", id: block.id, name: block.name, arguments: block.input };
    case "image":
      return { type: "image", data: block.source.data };
    default:
      return { type: "text", text: block.text ?? JSON.stringify(block.tool) };
  }
}

function messagesOf(message) {
  const blocks = blocksOf(message);
  const results = blocks
    .filter((block) => block.type === "tool_result")
    .map((block) => ({
      role: "toolResult",
      toolCallId: block.tool_use_id,
      isError: block.is_error,
      content: blocksOf(block).map(blockOf),
    }));
  const content = blocks.filter((block) => block.type !== "tool_result").map(blockOf);
  return results.length > 0 && content.length === 0 ? results : [...results, { role: message.role, content }];
}

function read(body) {
  const tools = (body.tools ?? []).map(({ name, description, input_schema }) => ({ name, description, input_schema }));
  return {
    system: blocksOf({ content: body.system }).map((block) => block.text),
    tools,
    messages: body.messages.flatMap(messagesOf),
    maxTokens: body.max_tokens,
  };
}

function write({ model, thinking, signature, text, calls, cutOff, input, output }) {
  const blocks = [
    thinking && [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ],
    text && [
      { type: "text", text: "" },
      { type: "text_delta", text },
    ],
    ...calls.map(({ id, name, arguments: args }) => [
      { type: "tool_use", id, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(args) },
    ]),
  ].filter(Boolean);
  const ending = calls.length > 0 ? "tool_use" : "end_turn";
  return [
    { type: "message_start", message: { id: "msg", model, usage: { input_tokens: input, output_tokens: 0 } } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: cutOff ? "max_tokens" : ending }, usage: { output_tokens: output } },
    { type: "message_stop" },
  ];
}

export const anthropic = { read, write };
