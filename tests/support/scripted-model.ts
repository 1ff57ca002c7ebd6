import { createAssistantMessageEventStream, getCurrentTools } from "@earendil-works/pi-ai";

export const PROVIDER = "scripted";
export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
export const PNG = {
  type: "image",
  mimeType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
};

/** An image of about this many bytes on the wire. Decoders ignore what follows a PNG's last chunk. */
export function imageOf({ bytes, fill }) {
  const data = Buffer.concat([Buffer.from(PNG.data, "base64"), Buffer.alloc(bytes * 0.75, fill)]);
  return { ...PNG, data: data.toString("base64") };
}

/** About `tokens` tokens of text that starts with `tag`. */
export const filler = (tag, tokens) => `${tag} ${"pad ".repeat(tokens)}`.trimEnd();

/** A reply is a string, a call, a list of calls, `{ text, thinking, calls, error, reported }`, or a function that gives one. */
export const call = (name, args = {}, id = undefined) => ({ type: "toolCall", name, arguments: args, id });

export const blocksOf = (message) =>
  typeof message.content === "string" ? [{ type: "text", text: message.content }] : (message.content ?? []);

export const textOf = (message) =>
  blocksOf(message)
    .map((block) => block.text ?? block.thinking ?? (block.name ? block.name + JSON.stringify(block.arguments) : ""))
    .join("\n");

export function tokensOf(message) {
  const images = blocksOf(message).filter((block) => block.type === "image").length;
  const declared = message.role === "system" ? JSON.stringify([message.sections, message.toolsAdded]) : "";
  return Math.ceil((textOf(message).length + declared.length) / 4) + images * 1200;
}

/** What the model was sent. A request without tools is a summariser's. */
function describe(model, messages, options) {
  const turns = messages.filter((message) => message.role !== "system");
  const tools = getCurrentTools(messages).map((tool) => tool.name);
  return {
    kind: tools.length > 0 ? "agent" : "summary",
    model: model.id,
    reasoning: options?.reasoning,
    signal: options?.signal,
    tools,
    messages,
    turns,
    tokens: messages.reduce((total, message) => total + tokensOf(message), 0),
    get text() {
      return turns.map(textOf).join("\n");
    },
  };
}

let callCount = 0;

/** Any notation for a reply, in the long form. */
export function shapeOf(reply) {
  const shapes = { string: { text: reply }, toolCall: { calls: [reply] } };
  return Array.isArray(reply) ? { calls: reply } : (shapes[reply.type ?? typeof reply] ?? reply);
}

function toMessage(reply, request, model) {
  const shape = shapeOf(reply);
  const calls = (shape.calls ?? []).map((each) => ({ ...each, id: each.id ?? `call_${process.pid}_${++callCount}` }));
  const content = [
    ...(shape.thinking ? [{ type: "thinking", thinking: shape.thinking, thinkingSignature: "c2lnbmVk" }] : []),
    ...(shape.text ? [{ type: "text", text: shape.text }] : []),
    ...calls,
  ];
  const failure = request.signal?.aborted ? "aborted" : shape.error && "error";
  const input = failure ? 0 : (shape.reported ?? request.tokens);
  const output = tokensOf({ content });
  const cacheRead = Math.min(input, shape.cached ?? 0);
  const cost = { input: (input * PRICES.input) / 1e6, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    role: "assistant",
    api: model.api,
    provider: model.provider,
    model: model.id,
    content,
    usage: {
      input: input - cacheRead,
      output,
      cacheRead,
      cacheWrite: 0,
      totalTokens: input + output,
      cost: { ...cost, total: cost.input },
    },
    stopReason: failure || shape.stopReason || (calls.length > 0 ? "toolUse" : "stop"),
    ...(failure && { errorMessage: shape.error ?? "aborted" }),
    timestamp: Date.now(),
  };
}

export function modelOf(definition) {
  const defaults = { reasoning: true, input: ["text", "image"], cost: PRICES, promptCache: { short: 300 } };
  return { ...defaults, name: definition.id, contextWindow: 200_000, maxTokens: 4096, ...definition };
}

/** Registers a provider whose replies come from `answer(request)`. It rejects a request that is too long, as real ones do. */
export function registerScriptedModel(pi, models, answer) {
  async function replyTo(model, request) {
    if (request.signal?.aborted) return {};
    request.overflowed = request.tokens > model.contextWindow;
    let reply = await answer(request);
    if (request.overflowed)
      return { error: `prompt is too long: ${request.tokens} tokens > ${model.contextWindow} maximum` };
    while (typeof reply === "function") reply = await reply(request);
    return reply;
  }
  function streamSimple(model, context, options) {
    const stream = createAssistantMessageEventStream();
    const request = describe(model, context.messages, options);
    replyTo(model, request)
      .catch((error) => ({ error: `the script threw: ${error.stack}` }))
      .then((reply) => {
        const message = toMessage(reply, request, model);
        const reason = message.stopReason;
        stream.push({ type: "start", partial: message });
        stream.push(
          message.errorMessage ? { type: "error", reason, error: message } : { type: "done", reason, message },
        );
        stream.end();
      });
    return stream;
  }
  pi.registerProvider(PROVIDER, {
    baseUrl: "http://127.0.0.1",
    apiKey: "none",
    api: PROVIDER,
    models: models.map(modelOf),
    streamSimple,
  });
}
