import { LEDGER_TYPE } from "../../events/names.ts";
import type { AgentMessage, SessionEntry } from "../../events/pi-types.ts";
import { entryWith, savedMessage } from "../session/branch.ts";
import type { Ledger } from "../session/ledger.ts";
import { invocationsOf, pathOf, textOf } from "../session/messages.ts";
import { extendTranscript, type Item, Transcript } from "../session/transcript.ts";
import { buildView, type View } from "../session/view.ts";
import { matchItems } from "./match.ts";
import { projector } from "./project.ts";

type FileOps = Record<"read" | "written" | "edited", Set<string>>;

/** The fields of a compaction's preparation that a summariser reads. OMP has a third bucket. */
export interface CompactionInput {
  previousSummary?: string;
  messagesToSummarize: AgentMessage[];
  turnPrefixMessages: AgentMessage[];
  recentMessages?: AgentMessage[];
  fileOps: FileOps;
}

const OPERATIONS: Record<string, keyof FileOps> = { read: "read", write: "written", edit: "edited" };

function fileUsesOf({ branch }: Ledger, item: Item): [keyof FileOps, string][] {
  const entry = branch.entries[item.position];
  if (entry?.type === "compaction") {
    const inherited = entry.details as { readFiles?: unknown; modifiedFiles?: unknown } | null | undefined;
    const uses = (kind: keyof FileOps, paths: unknown): [keyof FileOps, string][] =>
      Array.isArray(paths) ? paths.map((path) => [kind, path]) : [];
    return [...uses("read", inherited?.readFiles), ...uses("edited", inherited?.modifiedFiles)];
  }
  return invocationsOf(item.message).flatMap((call): [keyof FileOps, string][] => {
    const path = pathOf(call);
    return path && Object.hasOwn(OPERATIONS, call.name) ? [[OPERATIONS[call.name] as keyof FileOps, path]] : [];
  });
}

/** A path leaves the lists when only calls that are out of the context touched it. A fold's log still names its files. */
function managedFileOps(ledger: Ledger, fileOps: FileOps, items: readonly (Item | undefined)[]): FileOps {
  const copy = (paths: Set<string>): Set<string> => new Set(ledger.forgetting.scrub([...paths]));
  const managed = { read: copy(fileOps.read), written: copy(fileOps.written), edited: copy(fileOps.edited) };
  const visible = ({ unit }: Item): boolean => !!unit && (ledger.view.fates.get(unit)?.kind ?? "folded") === "folded";
  const { true: shown = [], false: out = [] } = Object.groupBy(
    items.filter((item) => item !== undefined),
    (item) => `${visible(item)}` as const,
  );
  for (const [kind, path] of out.flatMap((item) => fileUsesOf(ledger, item))) managed[kind].delete(path);
  for (const [kind, path] of shown.flatMap((item) => fileUsesOf(ledger, item)))
    if (fileOps[kind].has(path)) managed[kind].add(path);
  return managed;
}

/** What a compaction may read: the managed context, in the buckets that Pi chose. */
export function managedCompactionInput(ledger: Ledger, input: CompactionInput): CompactionInput {
  const { transcript, fates } = ledger.view;
  const buckets = [input.messagesToSummarize, input.turnPrefixMessages, input.recentMessages ?? []];
  const matched = matchItems(buckets.flat(), transcript.held);
  const project = projector(ledger.view);
  const managed: [AgentMessage[], AgentMessage[], AgentMessage[]] = [[], [], []];

  const head = transcript.cut && transcript.items[0];
  const headIsOut = !!head?.unit && fates.has(head.unit);
  if (head && headIsOut) project(head.message, head, managed[0]);
  let index = 0;
  const add = (message: AgentMessage, into: AgentMessage[]): void => {
    const item = matched[index++];
    // Pi reads its entries, which hold what other extensions keep out of the requests.
    if (item?.tokens !== 0) project(item?.message ?? message, item, into);
  };
  for (const [bucket, into] of managed.entries()) for (const message of buckets[bucket] ?? []) add(message, into);
  const oldSummary = transcript.held.find((item) => item.message.role === "compactionSummary");
  return {
    previousSummary: headIsOut ? undefined : (transcript.cut?.text ?? input.previousSummary),
    messagesToSummarize: managed[0],
    turnPrefixMessages: managed[1],
    ...(input.recentMessages && { recentMessages: managed[2] }),
    fileOps: managedFileOps(ledger, input.fileOps, [oldSummary, ...matched]),
  };
}

function entriesFor(
  view: View,
  entry: SessionEntry,
  item: Item,
  project: ReturnType<typeof projector>,
): SessionEntry[] {
  const messages: AgentMessage[] = [];
  project(item.message, item, messages);
  if (!item.unit || !view.fates.has(item.unit)) return item.tokens === 0 ? [] : [entryWith(entry, item.message)];
  const { id, parentId, timestamp } = entry;
  return messages.map((message) => ({
    type: "custom_message",
    id,
    parentId,
    timestamp,
    customType: LEDGER_TYPE,
    content: textOf(message),
    display: false,
  }));
}

/** What a `/tree` summary may read of the entries being left, which run up to the leaf. */
export function managedBranchEntries(ledger: Ledger, entries: readonly SessionEntry[]): SessionEntry[] {
  const { branch, state } = ledger;
  const from = branch.positionOf(entries[0]?.id) ?? branch.entries.length;
  // A seal, a brief or a summary stands for all that came before it, so taking one out takes that too.
  const out = branch.cuts.findLast((cut) => state.rules.marks.has(branch.idAt(cut.position)));
  const view = buildView(extendTranscript(new Transcript(), branch, Math.max(from, out?.keptFrom ?? 0)), state.rules);
  const itemOf = new Map(view.transcript.items.map((item) => [item.id, item]));
  const project = projector(view);
  return entries.flatMap((entry) => {
    const item = itemOf.get(entry.id);
    if (item) return entriesFor(view, entry, item, project);
    const position = branch.positionOf(entry.id) ?? -1;
    return position <= (out?.position ?? -1) || savedMessage(entry) ? [] : [entry];
  });
}
