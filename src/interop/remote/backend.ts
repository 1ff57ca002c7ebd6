import { formatNumber } from "../../projections/text.ts";
import type { SharedQuery } from "../context-sharing.mjs";
import { interruption, type Obstacle, type Provider } from "./provider.ts";
import { ciphertextOf, type Reply, type Source } from "./reply.ts";

/** Far more than the 10,000 tokens that the service is asked to keep to. */
const MAX_REPLY_BYTES = 2_000_000;

/** Undefined once the body passes the limit; the rest is not read. */
async function readBounded(body: AsyncIterable<Uint8Array> | null): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Asks the provider's notes service. Never rejects. */
export async function fetchReply(
  provider: Provider,
  source: Source,
  { params: { action, ...fields } }: SharedQuery,
  signal: AbortSignal,
): Promise<Reply | Obstacle> {
  const headers = new Headers(provider.headers);
  headers.set("content-type", "application/json");
  headers.set("x-openai-tool-output-truncation-policy", JSON.stringify({ mode: "tokens", limit: 10_000 }));
  const context = { session_id: source.sessionId, current_agent_name: source.agentName };
  try {
    const response = await fetch(`${provider.baseUrl}/alpha/notes/v2/${action}`, {
      method: "POST",
      headers,
      body: JSON.stringify({ ...fields, context }),
      // A redirect would take the credentials to another address.
      redirect: "manual",
      signal,
    });
    if (!response.ok) {
      await response.body?.cancel();
      return { reason: `the service answered with status ${response.status}` };
    }
    const bytes = await readBounded(response.body);
    if (!bytes) return { reason: `the reply is larger than ${formatNumber(MAX_REPLY_BYTES)} bytes` };
    if (!ciphertextOf(bytes)) return { reason: "the reply holds no encrypted output" };
    return { bytes, source, fetchedAtMs: Date.now(), coverage: "unknown", cached: false };
  } catch {
    return interruption(signal) ?? { reason: "the service could not be reached" };
  }
}
