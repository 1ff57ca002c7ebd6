// The last step of the projection: what one provider needs besides a valid list of messages.
import { COPILOT } from "../../events/names.ts";
import type { AgentMessage, AssistantMessage } from "../../events/pi-types.ts";
import type { Ledger } from "../session/ledger.ts";
import { tokensOf } from "../session/messages.ts";
import { measure, reportedTokens } from "../session/usage.ts";
import { sum } from "../text.ts";
import { alternate, isOurText, type Joining } from "./alternation.ts";
import { matchItems } from "./match.ts";
import { projectRequest } from "./project.ts";
import { unbinder } from "./thinking.ts";

/** Any model may be behind the first two, with its own chat template; a router may pick any. */
const MAY_NEED_ALTERNATION = ["openai-completions", "mistral-conversations", "pi-virtual"];
const STRICT_FAMILIES = /stral|gemma/i;
/** pi-ai gives an answer the capacity, less its estimate of the input, less this. */
export const SAFETY_TOKENS = 4096;
/** pi-ai counts 3.5 characters to a token where we count four. */
const PI_ESTIMATE_RATIO = 4 / 3.5;
/** What is left of that margin when the answer needs it. */
const LEAST_SAFETY_TOKENS = 512;

/** The model that a request is for. */
export interface Target extends Pick<Joining, "asUserTurn"> {
  api: string;
  provider: string;
  id: string;
  capacity: number;
  answerTokens: number;
  /** pi-ai merges a later system message into the first, which changes everything after that one. */
  mergesSystem: boolean;
}

/**
 * pi-ai sizes the answer by the last reply's usage, which an edit makes false, so that reply gets our measure. Where a
 * small model could not answer otherwise, the figure also gives back most of pi-ai's fixed margin.
 */
function restateUsage(ledger: Ledger, messages: AgentMessage[], { capacity, answerTokens }: Target): AgentMessage[] {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at] as AssistantMessage | undefined;
  if (!reply) return messages;
  const { tokens, fresh } = measure(ledger);
  const trailing = sum(messages.slice(at + 1), tokensOf) * PI_ESTIMATE_RATIO;
  const allowed = capacity - SAFETY_TOKENS - answerTokens;
  const isTrue = fresh && reportedTokens(reply) > 0 && reportedTokens(reply) <= tokens;
  if (isTrue && reportedTokens(reply) + trailing <= allowed) return messages;

  const stated = Math.max(Math.min(tokens, allowed), tokens - SAFETY_TOKENS + LEAST_SAFETY_TOKENS);
  const usage = { ...reply.usage, totalTokens: Math.max(1, Math.floor(stated - trailing)) };
  // pi-ai passes over the usage of a reply that is older than a message before it, such as a seal.
  const timestamp = messages.reduce((latest, message) => Math.max(latest, message.timestamp), 0);
  return messages.with(at, { ...reply, usage, timestamp });
}

/** The request that this model is sent, for the messages that a hook was given; by default, for those that Pi holds. */
export function fitRequest(
  ledger: Ledger,
  target: Target,
  given: readonly AgentMessage[] = ledger.view.transcript.held.map((item) => item.message),
): AgentMessage[] {
  const { view, branch, state } = ledger;
  const matched = matchItems(given, view.transcript.held);
  const unbind = unbinder(ledger, target.mergesSystem);
  const revised = given.map((message, index) => {
    const item = matched[index];
    if (!item) return message;
    return branch.isShortened(item.id) ? item.message : unbind(message, item.position);
  });
  const messages = projectRequest(view, revised);

  const hasRefused = state.quirks.get(`${target.provider}/${target.id}`)?.alternation === true;
  const mayRefuse = MAY_NEED_ALTERNATION.includes(target.api) || STRICT_FAMILIES.test(target.id);
  if (!hasRefused && !mayRefuse && target.provider !== COPILOT) return restateUsage(ledger, messages, target);
  const turns = revised.filter(({ role }) => role !== "system");
  const before = new Map(turns.map((message, index) => [message, turns[index - 1]]));
  const isOurDoing = (earlier: AgentMessage, later: AgentMessage): boolean =>
    hasRefused || isOurText(earlier) || isOurText(later) || before.get(later) !== earlier;
  return restateUsage(ledger, alternate(messages, { isOurDoing, asUserTurn: target.asUserTurn }), target);
}
