import type { AgentMessage, AssistantMessage } from "../../events/pi-types.ts";
import type { LedgerEvent } from "../../events/schema.ts";
import { sum, tokensOfText } from "../text.ts";
import type { Ledger } from "./ledger.ts";
import { isFailedReply, isSentReply } from "./messages.ts";
import type { Item } from "./transcript.ts";
import { managedTokens, type View } from "./view.ts";

/** Real tokenizers give 1 to 1.9 times our estimate. A figure far outside that says more about the report. */
export const MAX_RATIO = 2.5;

export interface Usage {
  /** The size of the next request, in the provider's tokens as far as they are known. */
  tokens: number;
  /** Provider tokens for each estimated token. */
  ratio: number;
  /** A reply has come since the context last changed under a rule or a cut. */
  fresh: boolean;
}

export function reportedTokens(message: AgentMessage): number {
  if (message.role !== "assistant" || isFailedReply(message) || !message.usage) return 0;
  const { totalTokens, input, output, cacheRead, cacheWrite } = message.usage;
  return totalTokens || input + output + cacheRead + cacheWrite || 0;
}

/** By how many estimated tokens the event grew the request. */
export function growthOf(event: LedgerEvent): number {
  if (event.type === "carried") return tokensOfText(event.text);
  if (event.type === "trimmed") return -event.freed;
  return "size" in event && event.size ? event.size.after - event.size.before : 0;
}

export function lastReply(ledger: Ledger): (Item & { message: AssistantMessage }) | undefined {
  const { items, cut } = ledger.view.transcript;
  const reply = items.findLast(({ message }) => isSentReply(message));
  return reply && reply.position > (cut?.position ?? -1) ? (reply as Item & { message: AssistantMessage }) : undefined;
}

const measured = new WeakMap<View, { entries: number; usage: Usage }>();

/**
 * Pi's own figure is stale after a rule changes, and costs a pass over the whole session. This one starts from the
 * last report and adds what has happened since.
 */
export function measure(ledger: Ledger): Usage {
  const { view, branch } = ledger;
  const known = measured.get(view);
  if (known?.entries === branch.entries.length) return known.usage;
  const usage = measureAfresh(ledger);
  measured.set(view, { entries: branch.entries.length, usage });
  return usage;
}

/** A call that ran into the limit on output is billed, but never saved or sent back. */
function unsavedOutput({ message, tokens }: Item): number {
  const hitLimit = message.role === "assistant" && message.stopReason === "length";
  return hitLimit ? Math.max(0, message.usage.output - tokens * MAX_RATIO) : 0;
}

function measureAfresh(ledger: Ledger): Usage {
  const { view, branch } = ledger;
  const estimate = managedTokens(view);
  const reply = lastReply(ledger);
  const fresh =
    !!reply &&
    reply.message.timestamp > ledger.forgetting.atMs &&
    branch.eventsAfter(reply.position).every(({ event }) => growthOf(event) === 0);

  const { held, cut } = view.transcript;
  const index = held.findLastIndex((item) => reportedTokens(item.message) > 0);
  const report = held[index];
  if (!report || report.position < (cut?.position ?? -1)) return { tokens: estimate, ratio: 1, fresh };

  const reported = reportedTokens(report.message) - unsavedOutput(report);
  const added = sum(held.slice(index + 1), (item) => item.tokens);
  const growth = added + sum(branch.eventsAfter(report.position), ({ event }) => growthOf(event));
  const ratio = Math.min(MAX_RATIO, Math.max(1, reported / Math.max(1, estimate - growth)));
  return { tokens: Math.round(Math.max(reported + ratio * growth, Math.min(estimate, reported))), ratio, fresh };
}

/** Dollars for a million tokens. */
export interface Prices {
  /** For input that the cache has. */
  cached: number;
  /** For input that it does not. */
  uncached: number;
}
