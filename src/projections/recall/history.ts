import { HISTORY, NOTES } from "../../events/names.ts";
import type { AgentMessage, ImageContent } from "../../events/pi-types.ts";
import { Ledger } from "../session/ledger.ts";
import type { Block } from "../session/messages.ts";
import * as messages from "../session/messages.ts";
import { characterStart, sliceText } from "../text.ts";
import { type CaseChoice, type Finder, finderOf, OTHER_CASE } from "./matching.ts";

// Pi's loader sends each use of an import through a proxy, which would be a third of the time of a long scan.
const { blocksOf, blockText, callsOf, contentOf, imagesOf, isPrivate, nestedCallsOf } = messages;

/** The most JSON that one list or search returns. */
const PAGE_CHARS = 8000;
const EXCERPT_MARGIN_CHARS = 150;

export interface HistoryFilter {
  window_id?: string;
  role?: string;
  tool_name?: string;
  tool_namespace?: string;
  recent_first?: boolean;
  limit: number;
  /** How many items to skip. */
  offset?: number;
}

export interface HistoryItem {
  window_id: string;
  item_id: string;
  role: string;
  tool_name?: string;
  tool_namespace?: string;
}

export interface HistoryPage {
  items: (HistoryItem & { truncated_content: string; content_chars: number; match_offset?: number })[];
  truncated: boolean;
  next_offset?: number;
}

const merged = new WeakMap<Ledger, { whole: Ledger; archives: number; entries: number }>();

/** The ledger that history reads: this one, unless its branch names archived entries. Positions are its own. */
export function withArchives(ledger: Ledger): Ledger {
  const { archives, entries, translators } = ledger.branch;
  if (archives.length === 0) return ledger;
  let known = merged.get(ledger);
  if (known?.archives !== archives.length) {
    known = {
      whole: new Ledger(ledger.sessionId, translators, ledger.forgetting),
      archives: archives.length,
      entries: 0,
    };
    merged.set(ledger, known);
  }
  const { whole, entries: from } = known;
  const archivesAt = Map.groupBy(archives, (archive) => archive.position);
  const added = entries.slice(from).flatMap((entry, index) => {
    const archived = archivesAt.get(from + index)?.flatMap((archive) => archive.entries()) ?? [];
    return [...archived.filter(({ id }) => ledger.branch.positionOf(id) === undefined), entry];
  });
  known.entries = entries.length;
  return whole.advance([...new Set(added)]);
}

/** History is the session itself: its messages as they were saved, less what the user kept from the model. */
export function historyMessage({ branch }: Ledger, position: number): AgentMessage | undefined {
  const entry = branch.entries[position];
  const message = entry?.type === "branch_summary" ? undefined : branch.originalAt(position);
  if (message?.role === "custom" && branch.historyRoles.get(branch.idAt(position)) === "none") return undefined;
  return message && !isPrivate(message) ? message : undefined;
}

/** The agent's history also lacks what the user removed. */
export function recallableMessage(ledger: Ledger, position: number): AgentMessage | undefined {
  const { removedByUser } = ledger.state.rules;
  return removedByUser.size > 0 && removedByUser.has(ledger.branch.idAt(position))
    ? undefined
    : historyMessage(ledger, position);
}

function roleOf({ branch }: Ledger, position: number, message: AgentMessage): string {
  if (message.role === "custom") return branch.historyRoles.get(branch.idAt(position)) ?? "user";
  if (message.role === "toolResult") return "tool";
  return ["assistant", "system", "developer"].includes(message.role) ? message.role : "user";
}

function toolNamesOf(message: AgentMessage): string[] {
  return message.role === "toolResult" ? [message.toolName] : callsOf(message).map((call) => call.name);
}

export function describeItem(ledger: Ledger, position: number, message: AgentMessage): HistoryItem {
  const [tool] = toolNamesOf(message);
  return {
    window_id: (ledger.windows.findLast((window) => window.position <= position) ?? ledger.window).id,
    item_id: ledger.branch.idAt(position),
    role: roleOf(ledger, position, message),
    ...(tool !== undefined && { tool_name: tool }),
    ...((tool === NOTES || tool === HISTORY) && { tool_namespace: tool }),
  };
}

/** The positions that a window covers, end exclusive; with no id, the whole branch. */
export function windowSpan(ledger: Ledger, windowId: string | undefined): [number, number] {
  const { windows, branch } = ledger;
  if (windowId === undefined) return [0, branch.entries.length];
  const index = windows.findIndex((window) => window.id === windowId);
  return index < 0 ? [0, 0] : [windows[index]?.position ?? 0, windows[index + 1]?.position ?? branch.entries.length];
}

function passes(message: AgentMessage, role: string, filter: HistoryFilter): boolean {
  // Pi keeps the system prompt and tool declarations as messages; they are not part of the conversation.
  if (filter.role === undefined ? role === "system" : role !== filter.role) return false;
  const { tool_name: name, tool_namespace: namespace } = filter;
  if (name !== undefined && !toolNamesOf(message).includes(name)) return false;
  return (
    namespace === undefined ||
    ((namespace === NOTES || namespace === HISTORY) && toolNamesOf(message).includes(namespace))
  );
}

type Row = HistoryPage["items"][number];

/** One page from the rows that start at the filter's offset. A row beyond the limit shows that there are more. */
export function pageOf(rows: readonly Row[], { limit, offset = 0 }: HistoryFilter): HistoryPage {
  let chars = 200;
  const end = rows.findIndex((row, index) => {
    chars += JSON.stringify(row).length + 1;
    return index === limit || (index > 0 && chars > PAGE_CHARS);
  });
  if (end < 0) return { items: [...rows], truncated: false };
  return { items: rows.slice(0, end), truncated: true, next_offset: offset + end };
}

/** Walks the filtered items until a page is full. */
function page(
  ledger: Ledger,
  filter: HistoryFilter,
  matches: (message: AgentMessage) => boolean,
  rowOf: (position: number, message: AgentMessage) => Row,
): HistoryPage {
  const [from, to] = windowSpan(ledger, filter.window_id);
  const skipped = filter.offset ?? 0;
  const rows: Row[] = [];
  let seen = 0;
  for (let step = 0; step < to - from && rows.length <= filter.limit; step++) {
    const position = filter.recent_first ? to - 1 - step : from + step;
    const message = recallableMessage(ledger, position);
    if (!message || !passes(message, roleOf(ledger, position, message), filter)) continue;
    if (!matches(message) || seen++ < skipped) continue;
    rows.push(rowOf(position, message));
  }
  return pageOf(rows, filter);
}

export function listWindows(source: Ledger, query: { limit: number; recent_first?: boolean }): object {
  const ledger = withArchives(source);
  const windows = ledger.windows.flatMap(({ id, position: from }, index) => {
    const to = ledger.windows[index + 1]?.position ?? ledger.branch.entries.length;
    let items = 0;
    for (let position = from; position < to; position++) {
      if ((recallableMessage(ledger, position)?.role ?? "system") !== "system") items++;
    }
    return items > 0 ? [{ window_id: id, item_count: items }] : [];
  });
  if (query.recent_first) windows.reverse();
  return { windows: windows.slice(0, query.limit), truncated: windows.length > query.limit };
}

export function listItems(source: Ledger, query: HistoryFilter & { max_chars_per_item: number }): HistoryPage {
  const ledger = withArchives(source);
  return page(
    ledger,
    query,
    () => true,
    (position, message) => {
      const content = contentOf(message);
      const shown = sliceText(content, 0, query.max_chars_per_item);
      return { ...describeItem(ledger, position, message), truncated_content: shown, content_chars: content.length };
    },
  );
}

function holds(value: unknown, find: Finder): boolean {
  if (typeof value !== "object" || value === null) return !!find(String(value));
  for (const key in value) if (find(key) || holds((value as Record<string, unknown>)[key], find)) return true;
  return false;
}

/** Arguments are searched as they were typed, and as the JSON that `read` shows when the query looks like that. */
function blockMatcher(query: string, find: Finder): (block: Block) => boolean {
  const likeJson = /["\\]/.test(query);
  return (block) => {
    if (block.type !== "toolCall") return block.type !== "image" && !!find(blockText(block));
    if (block.name === HISTORY) return false;
    return holds(block.name, find) || holds(block.arguments, find) || (likeJson && !!find(blockText(block)));
  };
}

function isOwnResult(message: AgentMessage): boolean {
  if (message.role !== "toolResult") return false;
  const nested = nestedCallsOf(message);
  return message.toolName === HISTORY || (nested.length > 0 && nested.every((call) => call.name === HISTORY));
}

/** The text around a match, with an offset that `read` takes. */
export function excerptRow(item: HistoryItem, content: string, offset: number, length: number): Row {
  const excerpt = sliceText(
    content,
    Math.max(0, offset - EXCERPT_MARGIN_CHARS),
    offset + length + EXCERPT_MARGIN_CHARS,
  );
  return { ...item, truncated_content: excerpt, content_chars: content.length, match_offset: offset };
}

type Search = HistoryFilter & CaseChoice & { query: string };

function searchOnce(ledger: Ledger, query: Search): HistoryPage {
  const find = finderOf(query.query, query.anyCase);
  const findInJson = finderOf(JSON.stringify(query.query).slice(1, -1), query.anyCase);
  const inBlock = blockMatcher(query.query, find);
  return page(
    ledger,
    query,
    (message) => blocksOf(message).some(inBlock) && !isOwnResult(message),
    (position, message) => {
      const blocks = blocksOf(message);
      const texts = blocks.map(blockText);
      const index = blocks.findIndex(inBlock);
      const text = texts[index] ?? "";
      const { offset = 0, length = 0 } = find(text) ?? findInJson(text) ?? {};
      const blockStart = [...texts.slice(0, index), ""].join("\n").length;
      return excerptRow(describeItem(ledger, position, message), texts.join("\n"), blockStart + offset, length);
    },
  );
}

export function searchItems(source: Ledger, query: Search): HistoryPage & { search_mode: string } {
  const ledger = withArchives(source);
  const found = { ...searchOnce(ledger, query), search_mode: "literal" };
  if (found.items.length > 0 || query.anyCase !== undefined) return found;
  // An empty page may only be past the last exact match.
  if (query.offset && searchOnce(ledger, { ...query, offset: 0, limit: 0 }).truncated) return found;
  const others = searchOnce(ledger, { ...query, anyCase: true });
  return others.items.length > 0 ? { ...found, ...others, ...OTHER_CASE } : found;
}

export function readItem(
  source: Ledger,
  query: { item_id: string; offset_chars?: number; limit_chars: number },
): { item: object | null; images: ImageContent[] } {
  const ledger = withArchives(source);
  const position = ledger.branch.positionOf(query.item_id) ?? -1;
  const message = recallableMessage(ledger, position);
  if (!message) return { item: null, images: [] };
  const content = contentOf(message);
  const start = characterStart(content, query.offset_chars ?? 0);
  const limit = characterStart(content, start + query.limit_chars);
  // A limit of one unit still has to get past a two-unit character.
  const end = limit > start ? limit : start + 2;
  const callAt = message.role === "toolResult" ? ledger.branch.lastOfRole("assistant", position) : -1;
  const item = {
    ...describeItem(ledger, position, message),
    ...(callAt >= 0 && { call_item_id: ledger.branch.idAt(callAt) }),
    content: content.slice(start, end),
    total_chars: content.length,
    ...(end < content.length && { next_offset_chars: end }),
  };
  return { item, images: start === 0 ? imagesOf(message) : [] };
}
