import { MANAGE_CONTEXT } from "../../events/names.ts";
import type { AgentMessage } from "../../events/pi-types.ts";
import { targetOf } from "../record/fold-log.ts";
import type { Ledger } from "../session/ledger.ts";
import { blocksOf, blockText, isFailedReply, isPrivate, nestedCallsOf } from "../session/messages.ts";
import { callResults, type Item, isExchange, type Unit } from "../session/transcript.ts";
import { type Fate, isMarked, isPinned, isStandIn, type View } from "../session/view.ts";
import { formatNumber, oneLine } from "../text.ts";

const PREVIEW_CHARS = 120;

export function previewOf(message: AgentMessage): string {
  if (isPrivate(message)) return "(kept from the model)";
  if (isFailedReply(message)) return "(failed reply, not sent)";
  const parts = blocksOf(message).flatMap((block) => {
    if (block.type === "thinking") return [];
    return block.type === "toolCall"
      ? `${block.name}(${targetOf(block)})`
      : oneLine(blockText(block), PREVIEW_CHARS + 1);
  });
  return oneLine((message.role === "toolResult" ? [`${message.toolName}:`, ...parts] : parts).join(" "), PREVIEW_CHARS);
}

export function tagsOf(view: View, unit: Unit | undefined): string[] {
  const fate = unit && view.fates.get(unit);
  const tags = fate ? [fate.kind.toUpperCase() + (isStandIn(fate) ? ` ${fate.ruleId}` : "")] : [];
  return unit && isPinned(view.rules, unit) ? [...tags, "PINNED"] : tags;
}

export function rowOf(view: View, item: Item): string {
  if (!item.unit) return `[${item.number}] ${item.message.role} (outdated notice, not sent)`;
  // A preview would put the start of a hidden message straight back into the context.
  const preview = isMarked(view.fates.get(item.unit)) ? [] : [previewOf(item.message)];
  const tags = tagsOf(view, item.unit).map((tag) => `[${tag}]`);
  return [`[${item.number}] ${item.message.role} (~${formatNumber(item.tokens)} tokens)`, ...preview, ...tags].join(
    " ",
  );
}

/** Message numbers as a range that manage_context accepts, such as `2-5,9`. */
export function rangeOf(units: readonly Unit[]): string {
  const runs: [number, number][] = [];
  for (const number of units.flatMap((unit) => unit.items.map((item) => item.number)).sort((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/** What the user types to bring back a unit that a rule keeps out. */
export function undoCommand(unit: Unit, fate: Fate): string {
  if (isStandIn(fate)) return `/ledger restore ${fate.ruleId}`;
  return fate.kind === "hidden" ? `/ledger unhide ${rangeOf([unit])}` : "/ledger reset";
}

/** Says what a unit is and quotes none of it, so the words can stay in the context after the unit has gone. */
export function kindOf(unit: Unit): string {
  const names = new Set(callResults(unit).map(({ call }) => oneLine(String(call.name), 40)));
  return isExchange(unit) ? [...names].join("+") : `${unit.items[0].message.role} message`;
}

export function countRules(view: View): Record<"hidden" | "removed" | "summaries" | "folded" | "pinned", number> {
  const messages = { hidden: 0, removed: 0, summarized: 0, folded: 0, outdated: 0 };
  for (const [unit, fate] of view.fates) messages[fate.kind] += unit.items.length;
  return {
    hidden: messages.hidden,
    removed: messages.removed,
    summaries: view.standIns.filter((each) => each.kind === "summarized").length,
    folded: messages.folded,
    pinned: view.transcript.items.filter((item) => view.rules.pinned.has(item.id)).length,
  };
}

function isListing(message: AgentMessage): boolean {
  if (message.role !== "toolResult" || message.isError) return false;
  if (message.toolName === MANAGE_CONTEXT)
    return (message.details as { action?: unknown } | undefined)?.action === "list";
  return nestedCallsOf(message).some((call) => call.name === MANAGE_CONTEXT && call.arguments?.action === "list");
}

/** Whether these numbers may have meant other messages when the model last saw them. */
export function numbersAreStale(ledger: Ledger, items: readonly Item[]): boolean {
  const { branch } = ledger;
  if (branch.rewrittenAt < 0) return false;
  // A listing in the model's current batch of calls has not been read yet.
  const seenUpTo = branch.lastOfRole("assistant");
  const listedAt = branch.lastMessage(isListing, seenUpTo);
  const notice = branch.lastEvent("noticed");
  const renumberedSince = (position: number): boolean =>
    (branch.cuts.at(-1)?.position ?? -1) > position ||
    [...branch.edits].some(
      ([id, edit]) => !edit.replacement && edit.position > position && (branch.positionOf(id) ?? position) < position,
    );
  if (!notice || notice.position < listedAt) return listedAt >= 0 && renumberedSince(listedAt);
  if (renumberedSince(notice.position)) return true;
  return listedAt >= 0 && renumberedSince(listedAt) && !items.every((item) => notice.event.ids.includes(item.id));
}
