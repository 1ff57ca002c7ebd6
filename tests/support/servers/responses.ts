// OpenAI's Responses API, which lists the parts of a reply as separate items.
import { blocksOf } from "../scripted-model.ts";

const partsOf = (content) =>
  blocksOf({ content }).map(({ text, image_url: data }) => (data ? { type: "image", data } : { type: "text", text }));

function messageOf(item) {
  const reply = (block) => ({ role: "assistant", content: [block] });
  switch (item.type) {
    case "reasoning":
      return reply({ type: "thinking", thinking: item.summary[0].text, thinkingSignature: item.encrypted_content });
    case "function_call":
      return reply({ type: "toolCall", id: item.call_id, name: item.name, arguments: JSON.parse(item.arguments) });
    case "function_call_output":
      return { role: "toolResult", toolCallId: item.call_id, content: partsOf(item.output) };
    default:
      return { role: item.role === "developer" ? "system" : item.role, content: partsOf(item.content) };
  }
}

function read(body) {
  const messages = [];
  for (const message of body.input.map(messageOf)) {
    const last = messages.at(-1);
    if (message.role === "assistant" && last?.role === "assistant") last.content.push(...message.content);
    else messages.push(message);
  }
  const system = messages[0]?.role === "system" ? messages.shift().content : [];
  const { tools = [], max_output_tokens: maxTokens } = body;
  return { system: system.map((block) => block.text), tools, messages, maxTokens };
}

function write({ model, thinking, signature, text, calls, cutOff, input, output }) {
  const id = signature.slice(0, 8);
  const summary = [{ type: "summary_text", text: thinking }];
  const items = [
    thinking && { type: "reasoning", id: `rs_${id}`, summary, encrypted_content: signature },
    text && { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] },
    ...calls.map((call) => ({
      type: "function_call",
      id: `fc_${call.id}`,
      call_id: call.id,
      name: call.name,
      arguments: JSON.stringify(call.arguments),
    })),
  ].filter(Boolean);
  const status = cutOff ? "incomplete" : "completed";
  const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
  const why = cutOff ? { incomplete_details: { reason: "max_output_tokens" } } : {};
  return [
    ...items.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item },
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: `response.${status}`, response: { id: "reply", model, status, usage, output: items, ...why } },
  ];
}

export const responses = { read, write };
