// A server on loopback that is as strict as real ones. Pi reaches it through pi-ai's own adapters.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { modelOf, shapeOf, textOf, tokensOf } from "../scripted-model.ts";
import { anthropic } from "./anthropic.ts";
import { checkThinking } from "./binding.ts";
import { chat } from "./chat.ts";
import { responses } from "./responses.ts";
import { refusalOf } from "./rules.ts";

const FORMATS = {
  "anthropic-messages": anthropic,
  "openai-completions": chat,
  "mistral-conversations": chat,
  "openai-responses": responses,
};

/** The same fields as a request to the scripted model has, read from the wire, and those that only the wire has. */
function describe(model, bytes, body, headers) {
  const { system, tools, messages, maxTokens = 0 } = FORMATS[model.api].read(body);
  const head = JSON.stringify([system, tools]);
  const turns = messages.filter((message) => message.role !== "system");
  return {
    kind: tools.length > 0 ? "agent" : "summary",
    model: model.id,
    tools: tools.map((tool) => tool.name),
    messages,
    turns,
    tokens: messages.reduce((total, message) => total + tokensOf(message), Math.ceil(head.length / 4)),
    get text() {
      return turns.map(textOf).join("\n");
    },
    body,
    headers,
    bytes,
    maxTokens,
    thinking: checkThinking({ head, messages }),
  };
}

/** A reply that needs more than `max_tokens` stops there, before any of its calls. */
function completionOf({ thinking, text, calls = [], reported }, request) {
  const needed = tokensOf({ content: [{ thinking }, { text }, ...calls] });
  request.cutOff = request.maxTokens > 0 && needed > request.maxTokens;
  // Mistral takes only ids of nine letters and digits.
  const named = calls.map((call) => ({ ...call, id: call.id ?? `c${randomBytes(4).toString("hex")}` }));
  const whole = { thinking, text, calls: named, output: needed };
  const cut = { text: (text ?? "I").slice(0, request.maxTokens * 4), calls: [], output: request.maxTokens };
  return {
    ...(request.cutOff ? cut : whole),
    model: request.model,
    signature: request.thinking.sign(thinking ?? ""),
    cutOff: request.cutOff,
    input: reported ?? request.tokens,
  };
}

function refuse(response, { status, message }) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
}

/**
 * Serves the models that `models()` gives. Their `rules` may hold `bindsThinking`, `rejectsBlockBinding`,
 * `needsReasoning`, `alternates`, `maxBytes` and `maxImages`. `answer(request)` sees refused requests too.
 */
export async function startServer(models, answer) {
  const reasonedCalls = new Set();
  async function serve(incoming, response) {
    const bytes = Buffer.concat(await incoming.toArray());
    const body = JSON.parse(bytes.toString());
    const model = models().find(({ id }) => id === body.model);
    const request = describe(model, bytes.length, body, incoming.headers);
    request.refusal = refusalOf(request, { contextWindow: model.contextWindow, ...model.rules }, reasonedCalls);
    let reply = await answer(request);
    if (request.refusal) return refuse(response, request.refusal);
    while (typeof reply === "function") reply = await reply(request);
    if (reply.error) return refuse(response, { status: 400, message: reply.error });
    const completion = completionOf(shapeOf(reply), request);
    if (completion.thinking) for (const { id } of completion.calls) reasonedCalls.add(id);
    const events = FORMATS[model.api].write(completion);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      events.map((each) => `${each.type ? `event: ${each.type}\n` : ""}data: ${JSON.stringify(each)}\n\n`).join(""),
    );
  }
  const server = createServer((incoming, response) =>
    serve(incoming, response).catch((error) =>
      refuse(response, { status: 400, message: `the script threw: ${error.stack}` }),
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Points Pi at the server, as a proxy in `models.json` would. */
export function registerServedModels(pi, models) {
  for (const [provider, own] of Map.groupBy(models, (model) => model.provider)) {
    const [{ api, baseUrl }] = own;
    pi.registerProvider(provider, { api, baseUrl, apiKey: "none", models: own.map(modelOf) });
  }
}
