import type { AgentMessage, AssistantMessage } from "../../events/pi-types.ts";
import type { Ledger } from "../session/ledger.ts";
import { isSentReply, tokensOf } from "../session/messages.ts";
import { measure, reportedTokens } from "../session/usage.ts";
import { sum } from "../text.ts";

/** pi-ai gives an answer the capacity, less its estimate of the input, less this. */
export const SAFETY_TOKENS = 4096;
/** pi-ai counts 3.5 characters to a token where we count four. */
const PI_ESTIMATE_RATIO = 4 / 3.5;
/** What is left of the safety margin when the answer needs it. */
const LEAST_SAFETY_TOKENS = 512;
/** So a request can pass the ceiling by this much, and still leave the whole room to answer. */
export const SPARE_TOKENS = SAFETY_TOKENS - LEAST_SAFETY_TOKENS;

export interface Room {
  capacity: number;
  answerTokens: number;
}

/**
 * pi-ai sizes the answer by the last reply's usage, which an edit makes false, so that reply gets our measure. Where a
 * small model could not answer otherwise, the figure also gives back most of pi-ai's fixed margin.
 */
export function restateUsage(
  ledger: Ledger,
  messages: AgentMessage[],
  { capacity, answerTokens }: Room,
): AgentMessage[] {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at] as AssistantMessage | undefined;
  if (!reply) return messages;
  const { tokens, fresh } = measure(ledger);
  const trailing = sum(messages.slice(at + 1), tokensOf) * PI_ESTIMATE_RATIO;
  const allowed = capacity - SAFETY_TOKENS - answerTokens;
  const isTrue = fresh && reportedTokens(reply) > 0 && reportedTokens(reply) <= tokens;
  if (isTrue && reportedTokens(reply) + trailing <= allowed) return messages;

  const stated = Math.max(Math.min(tokens, allowed), tokens - SPARE_TOKENS);
  const usage = { ...reply.usage, totalTokens: Math.max(1, Math.floor(stated - trailing)) };
  // pi-ai passes over the usage of a reply that is older than a message before it, such as a seal.
  const timestamp = messages.slice(0, at + 1).reduce((latest, message) => Math.max(latest, message.timestamp), 0);
  return messages.with(at, { ...reply, usage, timestamp });
}

/** A request with no reply in it has no usage to restate, so the limit is raised in the provider's own payload. */
export function widenFirstAnswer(ledger: Ledger, payload: object, { capacity, answerTokens }: Room): object {
  const field = ["max_tokens", "max_completion_tokens", "max_output_tokens"].find((name) => name in payload);
  const limit = (payload as Record<string, number>)[field ?? ""] ?? Infinity;
  if (!field || limit >= answerTokens || ledger.view.transcript.items.some(({ message }) => isSentReply(message)))
    return payload;
  const left = Math.floor(capacity - measure(ledger).tokens * PI_ESTIMATE_RATIO - LEAST_SAFETY_TOKENS);
  return { ...payload, [field]: Math.max(limit, Math.min(answerTokens, left)) };
}
