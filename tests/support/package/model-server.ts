// A scripted model that speaks OpenAI's chat completions.
import { createServer } from "node:http";
import { PRICES } from "../scripted-model.ts";

/** The `models.json` that points a host at the server. */
export function providers(port, { window = 200_000, models = [{ id: "m1" }, { id: "m2" }] }) {
  const defaults = { input: ["text"], cost: PRICES, contextWindow: window, maxTokens: 4096 };
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  const listed = models.map((model) => ({ ...defaults, name: model.id, ...model }));
  return { providers: { scripted: { baseUrl, apiKey: "none", api: "openai-completions", models: listed } } };
}

const contentOf = ({ content }) =>
  typeof content === "string" ? content : (content ?? []).map((block) => block.text ?? "").join("\n");

const textOf = (message) =>
  [contentOf(message), ...(message.tool_calls ?? []).map((call) => call.function.name + call.function.arguments)].join(
    "\n",
  );

function describe(body) {
  const turns = body.messages.filter(({ role }, index) => index > 0 || !["system", "developer"].includes(role));
  return {
    body,
    turns,
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    text: turns.map(textOf).join("\n"),
    tokens: Math.ceil(JSON.stringify([body.messages, body.tools]).length / 4),
  };
}

/** Results that answer no call, and calls with no result. */
export function pairingFaults({ turns }) {
  const faults = [];
  let open = [];
  for (const message of [...turns, {}]) {
    if (message.role === "tool") {
      if (!open.includes(message.tool_call_id)) faults.push(`result ${message.tool_call_id} has no call`);
      open = open.filter((id) => id !== message.tool_call_id);
    } else {
      faults.push(...open.map((id) => `call ${id} has no result`));
      open = (message.tool_calls ?? []).map((call) => call.id);
    }
  }
  return faults;
}

let callCount = 0;

function chunksOf(reply, request) {
  const calls = typeof reply === "string" ? [] : [reply].flat();
  const toolCalls = calls.map((call, index) => ({
    index,
    id: `call_${++callCount}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
  const delta = calls.length > 0 ? { tool_calls: toolCalls } : { content: reply };
  const usage = { prompt_tokens: request.tokens, completion_tokens: 10, total_tokens: request.tokens + 10 };
  return [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { choices: [{ index: 0, delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }], usage },
  ];
}

/** `answer(request)` gives a text, a call or a list of calls. */
export function modelServer(answer) {
  return createServer(async (incoming, response) => {
    if (!incoming.url.endsWith("/chat/completions")) return void response.writeHead(404).end();
    const request = describe(JSON.parse(Buffer.concat(await incoming.toArray()).toString()));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const chunk of chunksOf(answer(request), request))
      response.write(`data: ${JSON.stringify({ id: "reply", model: request.body.model, ...chunk })}\n\n`);
    response.end("data: [DONE]\n\n");
  });
}
