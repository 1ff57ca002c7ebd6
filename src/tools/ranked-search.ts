import type { AgentMessage } from "../events/pi-types.ts";
import { sessionRefOf } from "../host/store-keeper.ts";
import {
  describeItem,
  excerptRow,
  type HistoryPage,
  pageOf,
  recallableMessage,
  searchItems,
  windowSpan,
  withArchives,
} from "../projections/recall/history.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { blocksOf, blockText, textOf } from "../projections/session/messages.ts";
import { formatNumber, messageOf } from "../projections/text.ts";
import { retiredEnd } from "../store/documents.ts";
import type { Store } from "../store/store.ts";
import type { Span } from "../store/terms.ts";
import { awaited } from "../store/worker-client.ts";
import type { Call } from "./answers.ts";
import type { HistoryRequest } from "./grammars.ts";

type Search = Extract<HistoryRequest, { action: "search" }>;

/** Tool history and live context are not indexed. Before the first rollover or compaction, everything is live. */
function isIndexed(ledger: Ledger, { tool_name, tool_namespace, role = "user", window_id }: Search): boolean {
  if (tool_name !== undefined || tool_namespace !== undefined || (role !== "user" && role !== "assistant"))
    return false;
  const history = withArchives(ledger);
  const retired = retiredEnd(ledger);
  if (window_id === undefined) return retired > 0;
  return windowSpan(history, window_id)[1] <= retired;
}

function literalRoutes(ledger: Ledger): string {
  return `For exact text in tool output add role "tool"; in calls, tool_name; in the live context, window_id "${ledger.window.id}".`;
}

/** The excerpt is of the visible text, while `read` counts from the start of the whole message. */
function hitRow(history: Ledger, position: number, message: AgentMessage, span: Span): HistoryPage["items"][number] {
  const row = excerptRow(describeItem(history, position, message), textOf(message), span.offset, span.length);
  let visible = 0;
  let unseen = 0;
  let offset = span.offset;
  for (const block of blocksOf(message)) {
    const chars = blockText(block).length + 1;
    if (block.type === "text") visible += chars;
    else unseen += chars;
    if (block.type !== "text" && visible <= span.offset) offset += chars;
  }
  return { ...row, content_chars: visible + unseen - 1, match_offset: offset };
}

async function rankedPage(store: Store, ledger: Ledger, request: Search, call: Call): Promise<HistoryPage> {
  const history = withArchives(ledger);
  const session = sessionRefOf(call.ctx);
  const query = {
    text: request.query,
    span: windowSpan(history, request.window_id),
    role: request.role,
    recentFirst: request.recent_first ?? false,
    offset: request.offset ?? 0,
    limit: request.limit + 1,
  };
  const index = store.rankedIndex;
  const positions = await index.search(session, ledger, query, (indexed, total) => {
    if (call.signal?.aborted) return;
    call.progress(`Indexing earlier messages: ${formatNumber(indexed)} of ${formatNumber(total)}`);
  });
  const messages = positions.map((position) => recallableMessage(history, position) as AgentMessage);
  const spans = messages.length > 0 ? await index.locate(messages.map(textOf), request.query) : [];
  const rows = spans.map((span, hit) => hitRow(history, positions[hit] as number, messages[hit] as AgentMessage, span));
  return pageOf(rows, request);
}

/** Ranks what is indexed. Any other search is literal, and so is one that finds the store out of order. */
export async function searchRanked(store: Store, ledger: Ledger, request: Search, call: Call): Promise<object> {
  if (!isIndexed(ledger, request)) return searchItems(ledger, request);
  if (!/[\p{L}\p{N}]/u.test(request.query)) {
    throw new Error(`Ranked search needs a word or a number in the query. ${literalRoutes(ledger)}`);
  }
  try {
    const page = await awaited(rankedPage(store, ledger, request, call), call.signal);
    const hint = `No earlier user message or reply has all these words. ${literalRoutes(ledger)}`;
    return {
      ...page,
      search_mode: "ranked_earlier_context",
      ...(page.items.length === 0 && !request.offset && { hint }),
    };
  } catch (error) {
    if (call.signal?.aborted) throw new Error("The search was aborted.");
    const warning = `Ranked search is unavailable, so this search was literal. ${messageOf(error)}`;
    return { ...searchItems(ledger, request), warnings: [warning] };
  }
}
