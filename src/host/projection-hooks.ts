// Applies the projection to requests, and to what Pi summarises.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type {
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionBeforeTreeEvent,
  SessionEntry,
} from "@earendil-works/pi-coding-agent";
import { decideAlterations } from "../decisions/alterations.ts";
import { answerTokensOf } from "../decisions/limits.ts";
import { convertToLlm, IS_FULL_HOST } from "../pi.ts";
import { type Room, restateUsage, widenFirstAnswer } from "../projections/request/answer-room.ts";
import { fitRequest, type Target } from "../projections/request/fit.ts";
import { matchItems } from "../projections/request/match.ts";
import { managedBranchEntries, managedCompactionInput } from "../projections/request/summarizer-input.ts";
import { savedMessage } from "../projections/session/branch.ts";
import { type Ledger, NOTHING_FORGOTTEN } from "../projections/session/ledger.ts";
import { contentOf, isGenerated, tokensOf } from "../projections/session/messages.ts";
import { PI_COMPACTION } from "../projections/session/pi-compaction.ts";
import { measure } from "../projections/session/usage.ts";
import type { View } from "../projections/session/view.ts";
import { messageOf, tokensOfText } from "../projections/text.ts";
import { withTexts } from "../store/forgetting.ts";
import { isRouter, physicalModel } from "./facts.ts";
import type { Journal } from "./journal.ts";
import { tell } from "./tell.ts";

/** What a `/tree` summary may read of a model that is smaller than Pi's reserve. */
const SMALL_SUMMARY_SHARE = 0.5;

/** Pi ignores a replaced preparation, so its fields are assigned. */
export function filterCompaction(ledger: Ledger, { preparation }: SessionBeforeCompactEvent): undefined {
  Object.assign(preparation, managedCompactionInput(ledger, ledger.forgetting.scrub(preparation)));
}

function isSameMessage(live: AgentMessage, saved: AgentMessage): boolean {
  if (live.role !== saved.role) return false;
  if (live.role === "custom") return contentOf(live) === contentOf(saved);
  return live.role === "compactionSummary" || live.timestamp === saved.timestamp;
}

/**
 * A limited host's live messages can differ from its entries: a custom message or a summary has another time, a reply
 * lacks its unanswered calls. A rule would miss such a message, so its saved form takes its place.
 */
function asSaved({ transcript, fates }: View, messages: AgentMessage[]): AgentMessage[] {
  if (fates.size === 0 && transcript.cut?.native !== false) return messages;
  const matched = matchItems(messages, transcript.held);
  if (matched === transcript.held) return messages;
  const found = new Set(matched);
  const missed = transcript.held.filter((item) => !found.has(item));
  return messages.map((message, index) => {
    const at = matched[index] ? -1 : missed.findIndex((item) => isSameMessage(message, item.message));
    const [item] = at < 0 ? [] : missed.splice(at, 1);
    return item && (!item.unit || fates.has(item.unit)) ? item.message : message;
  });
}

function targetOf(ctx: ExtensionContext, model: ExtensionContext["model"]): Target {
  return {
    api: ctx.model?.api ?? "",
    provider: model?.provider ?? "",
    id: model?.id ?? "",
    mergesSystem: !(model?.compat as { supportsMidConvoSystemMessages?: boolean })?.supportsMidConvoSystemMessages,
    asUserTurn: (message) => convertToLlm([message])[0] ?? message,
  };
}

function roomOf(model: ExtensionContext["model"]): Room {
  return { capacity: model?.contextWindow || Infinity, answerTokens: answerTokensOf(model) };
}

function recordAlterations(journal: Journal, messages: AgentMessage[], ctx: ExtensionContext): void {
  const altered = decideAlterations(journal.read(ctx), messages, IS_FULL_HOST);
  if (altered) journal.append(ctx, altered);
}

/** What other extensions took out is recorded first, so that nothing which `crossBoundary` writes can hold it. */
export async function manageRequest(
  journal: Journal,
  given: AgentMessage[],
  ctx: ExtensionContext,
  crossBoundary: () => Promise<void>,
): Promise<AgentMessage[]> {
  const messages = journal.read(ctx).forgetting.scrub(given);
  try {
    recordAlterations(journal, messages, ctx);
    await crossBoundary();
  } catch (error) {
    // The rules so far still hold, so a session file that cannot be written need not stop the run.
    tell(ctx, `A change to the context could not be saved: ${messageOf(error)}`);
  }
  const ledger = journal.read(ctx);
  const model = physicalModel(ctx, ledger);
  return restateUsage(ledger, fitRequest(ledger, targetOf(ctx, model), messages), roomOf(model));
}

export function manageLimitedRequest(
  journal: Journal,
  messages: AgentMessage[],
  ctx: ExtensionContext,
): Promise<AgentMessage[]> {
  const { view, forgetting } = journal.read(ctx);
  return manageRequest(journal, asSaved(view, forgetting.scrub(messages)), ctx, async () => {});
}

/** What the messages cannot settle: another extension's system prompt, and the size of a window's first answer. */
export function managePayload(ledger: Ledger, payload: unknown, { model }: ExtensionContext): unknown {
  const { forgetting } = ledger;
  // Only prose has several lines, so names and ids stay as they are.
  const scrubbed =
    forgetting === NOTHING_FORGOTTEN
      ? payload
      : withTexts(payload, (text) => (text.includes("\n") ? forgetting.scrub(text) : text));
  return model && !isRouter(model) ? widenFirstAnswer(ledger, scrubbed as object, roomOf(model)) : scrubbed;
}

/** A brief that the agent asked for has no neighbour to ride on, and is still no prompt of the user's. */
export function markAsAgents({ view }: Ledger, headers: Record<string, string | null>): void {
  const { cut, items } = view.transcript;
  if (cut?.kind === "brief" && items.slice(1).every(({ message }) => isGenerated(message)))
    headers["X-Initiator"] = "agent";
}

/** Pi warms the last request as it was sent, which is of no use once a rule has changed it. */
export function judgeWarming(ledger: Ledger): { action: "stop" } | undefined {
  return measure(ledger).fresh ? undefined : { action: "stop" };
}

/** Pi gives a `/tree` summary the capacity less a fixed reserve, and no limit at all where that leaves nothing. */
function newestThatFit(entries: SessionEntry[], { model }: ExtensionContext): SessionEntry[] {
  const capacity = model?.contextWindow || Infinity;
  if (capacity > PI_COMPACTION.reserveTokens) return entries;
  let left = capacity * SMALL_SUMMARY_SHARE;
  const firstOut = entries.findLastIndex((entry) => {
    const message = savedMessage(entry);
    left -= message ? tokensOf(message) : tokensOfText(entry.type === "compaction" ? entry.summary : "");
    return left < 0;
  });
  return entries.slice(firstOut + 1);
}

export function filterBranchSummary(
  ledger: Ledger,
  { preparation }: SessionBeforeTreeEvent,
  ctx: ExtensionContext,
): undefined {
  const entries = preparation.entriesToSummarize;
  const managed = newestThatFit(managedBranchEntries(ledger, ledger.forgetting.scrub(entries)), ctx);
  // Pi keeps its own reference to the array, so only a change in place counts.
  entries.length = 0;
  for (const entry of managed) entries.push(entry);
}
