// The last step of the projection: what one provider needs besides a valid list of messages.

import { COPILOT } from "../../events/names.ts";
import type { AgentMessage } from "../../events/pi-types.ts";
import type { Ledger } from "../session/ledger.ts";
import { isGenerated } from "../session/messages.ts";
import { alternate, type Joining } from "./alternation.ts";
import { matchItems } from "./match.ts";
import { projectRequest } from "./project.ts";
import { endTurnWithoutThinking, unbinder } from "./thinking.ts";

/** Any model may be behind the first two, with its own chat template; a router may pick any. */
const MAY_NEED_ALTERNATION = ["openai-completions", "mistral-conversations", "pi-virtual"];
const STRICT_FAMILIES = /stral|gemma/i;

/** The model that a request is for. */
export interface Target extends Pick<Joining, "asUserTurn"> {
  api: string;
  provider: string;
  id: string;
  /** pi-ai merges a later system message into the first, which changes everything after that one. */
  mergesSystem: boolean;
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
    return branch.isShortened(item.id) ? item.message : unbind(message, item);
  });
  const messages = endTurnWithoutThinking(projectRequest(view, revised, matched));

  const hasRefused = state.quirks.get(`${target.provider}/${target.id}`)?.alternation === true;
  const mayRefuse = MAY_NEED_ALTERNATION.includes(target.api) || STRICT_FAMILIES.test(target.id);
  if (!hasRefused && !mayRefuse && target.provider !== COPILOT) return messages;
  const turns = revised.filter(({ role }) => role !== "system");
  const before = new Map(turns.map((message, index) => [message, turns[index - 1]]));
  const cutIsOurs = view.transcript.cut?.kind !== "summary";
  const isOurText = (message: AgentMessage): boolean =>
    isGenerated(message) || (cutIsOurs && message.role === "compactionSummary");
  const isOurDoing = (earlier: AgentMessage, later: AgentMessage): boolean =>
    hasRefused || isOurText(earlier) || isOurText(later) || before.get(later) !== earlier;
  return alternate(messages, { isOurDoing, asUserTurn: target.asUserTurn });
}
