// Other extensions redact and withdraw messages in their `context` hook, and the session keeps the originals. What they
// took out is recorded, so that no log, seal, brief, summary or search brings it back, also after a restart.

import type { AgentMessage } from "../events/pi-types.ts";
import type { EventOf } from "../events/schema.ts";
import { matchItems } from "../projections/request/match.ts";
import { type Branch, savedMessage } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { blocksOf, blockText, contentOf, opensWith } from "../projections/session/messages.ts";
import type { Item } from "../projections/session/transcript.ts";

type Fields = EventOf<"altered">["changes"][number]["fields"];

/** A shorter run of characters could be in the original by chance. */
const WORD = /\S{4,}/g;

function lacksBlock(text: string, known: AgentMessage): boolean {
  return blocksOf(known).some((block) => block.type !== "image" && !text.includes(blockText(block)));
}

/** A change that only adds, such as a time stamp, hides nothing, and may differ in every request. */
function losesText(known: AgentMessage, given: AgentMessage): boolean {
  return !opensWith(given, known) && lacksBlock(contentOf(given), known);
}

/** Whether the hook has taken out more than is on record. */
function hidesMore(branch: Branch, { id, position, message }: Item, given: AgentMessage): boolean {
  if (!losesText(message, given)) return false;
  const known = branch.isShortened(id) ? branch.unshortenedAt(position) : message;
  const saved = savedMessage(branch.entries[position]);
  if (!known || !saved || !losesText(known, given)) return false;
  if (branch.originalAt(position) === saved || saved.role === "custom") return true;
  // A placeholder may be worded afresh for every request, and holds nothing of the original.
  const [original, text] = [contentOf(saved), contentOf(given)];
  return (contentOf(known).match(WORD) ?? []).some((word) => !text.includes(word) && original.includes(word));
}

function fieldsOf(message: AgentMessage, withdrawn: boolean): Fields {
  if (message.role === "bashExecution")
    return withdrawn ? { command: "", output: "" } : { command: message.command, output: message.output };
  if ("summary" in message) return { summary: withdrawn ? "" : message.summary };
  return { content: withdrawn ? [] : structuredClone([...blocksOf(message)]) };
}

function isWatched({ unit, message }: Item): boolean {
  return !!unit && message.role !== "compactionSummary";
}

function withdrawn({ view }: Ledger, given: readonly AgentMessage[], matched: readonly (Item | undefined)[]): Item[] {
  const { held } = view.transcript;
  if (matched === held) return [];
  const present = new Set(matched);
  const strangers = given.filter((_message, index) => !matched[index]);
  // What a rule has taken out may be missing because another extension had our projection applied already.
  const isSent = (item: Item): boolean => item.tokens > 0 && !!item.unit && !view.fates.has(item.unit);
  return held.filter(
    (item) => !present.has(item) && isSent(item) && strangers.every((message) => losesText(item.message, message)),
  );
}

/** `seesWithdrawals` is false on a host whose live messages can differ from its entries by themselves. */
export function decideAlterations(
  ledger: Ledger,
  given: readonly AgentMessage[],
  seesWithdrawals: boolean,
): EventOf<"altered"> | undefined {
  const { view, branch } = ledger;
  const matched = matchItems(given, view.transcript.held);
  const changes: EventOf<"altered">["changes"] = [];
  matched.forEach((item, index) => {
    const message = given[index] as AgentMessage;
    if (item && hidesMore(branch, item, message) && isWatched(item))
      changes.push({ id: item.id, fields: fieldsOf(message, false) });
  });
  for (const item of seesWithdrawals ? withdrawn(ledger, given, matched) : [])
    if (isWatched(item)) changes.push({ id: item.id, fields: fieldsOf(item.message, true) });
  return changes.length > 0 ? { type: "altered", by: "auto", changes } : undefined;
}
