import type { Message } from "@earendil-works/pi-ai";
import { LEDGER_TYPE } from "../../events/names.ts";
import type { AgentMessage, SessionEntry } from "../../events/pi-types.ts";
import { ai } from "../../pi.ts";
import { projector } from "../../projections/request/project.ts";
import { entryWith, savedMessage } from "../../projections/session/branch.ts";
import type { Ledger } from "../../projections/session/ledger.ts";
import { isPrivate, textOf } from "../../projections/session/messages.ts";
import type { Item } from "../../projections/session/transcript.ts";

type Project = (item: Item) => AgentMessage[];

function entryOf(id: string, message: AgentMessage): SessionEntry {
  const timestamp = new Date(message.timestamp).toISOString();
  const content = textOf(message);
  return { type: "custom_message", id, parentId: null, timestamp, customType: LEDGER_TYPE, content, display: false };
}

/** Gives the cut as a compaction entry, even if Pi has none. A hidden cut has no text, but keeps the system prompt. */
function headOf(
  { branch, view }: Ledger,
  head: Item,
  project: Project,
): { cut: SessionEntry; carried: SessionEntry[] } {
  const entry = branch.entries[head.position] as SessionEntry;
  const [text, carried] = project(head);
  const earlier = view.transcript.held.filter((item) => item.position <= head.position).map((item) => item.message);
  const { id, parentId, timestamp } = entry;
  return {
    cut: {
      ...(entry.type === "compaction" ? entry : { type: "compaction", id, parentId, timestamp, tokensBefore: 0 }),
      summary: text ? textOf(text) : "",
      firstKeptEntryId: id,
      systemMessage: ai.getCurrentSystemMessage(earlier as Message[]),
    },
    carried: carried ? [entryOf(`${id}-carried`, carried)] : [],
  };
}

/** Makes each entry the child of the one before, so that Pi's own helpers can walk the result as a branch. */
function relinked(entries: readonly SessionEntry[]): SessionEntry[] {
  return entries.map((entry, index) => {
    const parentId = entries[index - 1]?.id ?? null;
    if (entry.type === "compaction") return { ...entry, parentId, firstKeptEntryId: entries[0]?.id ?? entry.id };
    return entry.parentId === parentId ? entry : { ...entry, parentId };
  });
}

/** The entries that the model still sees, with the rules applied: the projection, for code that reads entries. */
export function liveEntries(ledger: Ledger): SessionEntry[] {
  const { branch, view } = ledger;
  const { held, items, cut } = view.transcript;
  const projectInto = projector(view);
  const project: Project = (item) => {
    const messages: AgentMessage[] = [];
    projectInto(item.message, item, messages);
    return messages;
  };
  const head = cut && items[0] && headOf(ledger, items[0], project);
  const itemAt = new Map(held.map((item) => [item.position, item]));
  const isShown = (id: string): boolean => {
    const unit = itemAt.get(branch.positionOf(id) ?? -1)?.unit;
    return !!unit && !view.fates.has(unit);
  };

  const standingFor = (entry: SessionEntry, position: number): SessionEntry[] => {
    if (entry.type === "compaction") return [];
    if (entry.type === "context_edit") return isShown(entry.targetId) ? [entry] : [];
    const item = itemAt.get(position);
    if (!item) return savedMessage(entry) ? [] : [entry];
    if (isPrivate(item.message)) return [];
    return project(item).map((message) =>
      message === item.message ? entryWith(entry, message) : entryOf(entry.id, message),
    );
  };
  const from = cut?.keptFrom ?? 0;
  const live = branch.entries
    .slice(from)
    .flatMap((entry, offset) => (entry.id === head?.cut.id ? [head.cut] : standingFor(entry, from + offset)));
  return relinked([...(head?.carried ?? []), ...live]);
}
