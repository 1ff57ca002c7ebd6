// Applies the projection to requests, and to what Pi summarises. These hooks decide nothing.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type {
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionBeforeTreeEvent,
} from "@earendil-works/pi-coding-agent";
import { matchItems } from "../projections/request/match.ts";
import { projectRequest } from "../projections/request/project.ts";
import { managedBranchEntries, managedCompactionInput } from "../projections/request/summarizer-input.ts";
import { contentOf } from "../projections/session/messages.ts";
import type { View } from "../projections/session/view.ts";
import type { Runtime } from "./runtime.ts";

/** Pi ignores a replaced preparation, so its fields are assigned. */
export function filterCompaction(
  runtime: Runtime,
  { preparation }: SessionBeforeCompactEvent,
  ctx: ExtensionContext,
): void {
  Object.assign(preparation, managedCompactionInput(runtime.ledger(ctx), preparation));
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

export function manageRequest(runtime: Runtime, messages: AgentMessage[], ctx: ExtensionContext): AgentMessage[] {
  return projectRequest(runtime.ledger(ctx).view, messages);
}

export function manageLimitedRequest(
  runtime: Runtime,
  messages: AgentMessage[],
  ctx: ExtensionContext,
): AgentMessage[] {
  const { view } = runtime.ledger(ctx);
  return projectRequest(view, asSaved(view, messages));
}

export function filterBranchSummary(
  runtime: Runtime,
  { preparation }: SessionBeforeTreeEvent,
  ctx: ExtensionContext,
): void {
  const entries = preparation.entriesToSummarize;
  const managed = managedBranchEntries(runtime.ledger(ctx), entries);
  // Pi keeps its own reference to the array, so only a change in place counts.
  entries.length = 0;
  for (const entry of managed) entries.push(entry);
}
