import type { Actor, EventOf, RuleEvent } from "../events/schema.ts";
import { rangeOf } from "../projections/recall/listing.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isExchange, type Unit } from "../projections/session/transcript.ts";
import { measure } from "../projections/session/usage.ts";
import { isMarked, isPinned, managedTokens, type View } from "../projections/session/view.ts";
import { clip, formatNumber } from "../projections/text.ts";
import { type Facts, isRefusal, type Refusal, refuse } from "./facts.ts";
import { idsOf, type Selection, select } from "./selection.ts";
import { shownOnRequest } from "./working-set.ts";

export type RuleAction = keyof typeof DECIDERS;

export interface RuleCommand {
  action: string;
  range?: string;
  by: Actor;
}

export interface Change {
  /** Absent when things are already as asked. */
  event?: RuleEvent;
  selection?: Selection;
  /** The units that the event changes. */
  changed: readonly Unit[];
}

const MAX_NAMED_IDS = 20;

/** Adds the sizes that usage, savings and replay read. */
export function withSize<Event extends RuleEvent>(
  ledger: Ledger,
  event: Event,
): Event & { size: { before: number; after: number } } {
  return { ...event, size: { before: managedTokens(ledger.view), after: managedTokens(ledger.preview(event)) } };
}

export function foldEvent(
  ledger: Ledger,
  by: Actor,
  reason: EventOf<"folded">["reason"],
  units: readonly Unit[],
): EventOf<"folded"> {
  const id = `f${ledger.state.rules.foldCount + 1}`;
  return { type: "folded", by, id, reason, ids: units.map((unit) => unit.items[0].id) };
}

export function canFold(view: View, unit: Unit): boolean {
  return isExchange(unit) && unit.tokens > 0 && !view.fates.has(unit) && !isPinned(view.rules, unit);
}

/** The newest exchange of the active turn, whose results the model may not have seen yet. */
export function newestExchange({ transcript }: View): Unit | undefined {
  const unit = transcript.units.findLast(isExchange);
  return unit && unit.items[0].number >= transcript.activeFrom ? unit : undefined;
}

/** The selection of hide, remove and summarize: finished turns only, and nothing that a summary stands for. */
export function selectFinished(ledger: Ledger, by: Actor, range: string | undefined): Selection | Refusal {
  const { view } = ledger;
  const { activeFrom } = view.transcript;
  const selection = select(ledger, by, range, activeFrom);
  if (isRefusal(selection)) return selection;
  if (
    selection.units.length === 0 ||
    selection.units.some((unit) => unit.items.some((item) => item.number >= activeFrom))
  ) {
    const next = activeFrom > 1 ? `Choose within 1-${activeFrom - 1}.` : "There is nothing before it yet.";
    return refuse(
      "active-turn",
      `The latest user request (message ${activeFrom}) and the active turn must stay. ${next}`,
    );
  }
  const summary = selection.units.map((unit) => view.fates.get(unit)).find((fate) => fate?.kind === "summarized");
  if (summary?.kind !== "summarized") return selection;
  const covers = `The range overlaps summary ${summary.ruleId} (messages ${rangeOf(summary.units)}).`;
  return refuse("overlaps-summary", `${covers} Leave those out, or restore ${summary.ruleId} first.`);
}

function isRemovedByUser({ state }: Ledger, unit: Unit): boolean {
  return unit.items.some(({ id }) => state.rules.removedByUser.has(id));
}

function takeOut(ledger: Ledger, { action, range, by }: RuleCommand): Change | Refusal {
  const selection = selectFinished(ledger, by, range);
  if (isRefusal(selection)) return selection;
  const type = action === "hide" ? "hidden" : "removed";
  const isOut = (unit: Unit): boolean =>
    type === "removed" && by === "user"
      ? isRemovedByUser(ledger, unit)
      : [type, "removed"].includes(ledger.view.fates.get(unit)?.kind ?? "");
  const changed = selection.units.filter((unit) => !isOut(unit));
  return { selection, changed, event: { type, by, ids: idsOf(changed) } };
}

/** Undefined when all of the messages are still in the context. */
function refuseCompacted(ledger: Ledger, subject: string, ids: readonly string[]): Refusal | undefined {
  const held = new Set(ledger.view.transcript.items.map((item) => item.id));
  const gone = ids.filter((id) => !held.has(id));
  if (gone.length === 0) return undefined;
  const more = gone.length > MAX_NAMED_IDS ? ` and ${gone.length - MAX_NAMED_IDS} more` : "";
  const named = gone.slice(0, MAX_NAMED_IDS).join(" ") + more;
  return refuse(
    "compacted",
    `${subject} lies before a compaction and cannot come back. Use history read with: ${named}`,
  );
}

function unhide(ledger: Ledger, { range, by }: RuleCommand): Change | Refusal {
  const selection = select(ledger, by, range, Number.POSITIVE_INFINITY);
  if (isRefusal(selection)) return selection;
  const { fates } = ledger.view;
  const changed = selection.units.filter((unit) => fates.get(unit)?.kind === "hidden");
  const other = selection.units.map((unit) => fates.get(unit)).find((fate) => fate && fate.kind !== "outdated");
  if (changed.length === 0 && other && !selection.all) {
    const whose = selection.units.some((unit) => isRemovedByUser(ledger, unit)) ? "the user's /ledger reset" : "reset";
    const next = "ruleId" in other ? `Use restore with ${other.ruleId}.` : `Only ${whose} brings them back.`;
    return refuse("not-hidden", `Those messages are ${other.kind}, not hidden. ${next}`);
  }
  const hidden = [...ledger.state.rules.marks].flatMap(([id, mark]) => (mark === "hidden" ? id : []));
  const compacted = changed.length === 0 && refuseCompacted(ledger, "What was hidden", hidden);
  return compacted || { selection, changed, event: { type: "unhidden", by, ids: idsOf(changed) } };
}

function fold(ledger: Ledger, { range, by }: RuleCommand, facts: Facts): Change | Refusal {
  if (!facts.historyAvailable) {
    return refuse("no-history", "Folding needs the history tool, which is not active. Use hide or summarize instead.");
  }
  const { view } = ledger;
  const newest = newestExchange(view);
  // The agent's own call is the newest exchange, so `all` also spares the output that it has only just fetched.
  const fetched =
    by === "agent" && newest
      ? view.transcript.units.findLast((unit) => isExchange(unit) && unit !== newest)
      : undefined;
  const spared = fetched && fetched.items[0].number >= view.transcript.activeFrom ? fetched : newest;
  const selection = select(ledger, by, range, spared?.items[0].number ?? Number.POSITIVE_INFINITY);
  if (isRefusal(selection)) return selection;
  if (newest && selection.units.includes(newest)) {
    return refuse("newest-exchange", `The newest exchange (${rangeOf([newest])}) must stay. End the range before it.`);
  }
  const changed = selection.units.filter((unit) => canFold(view, unit));
  if (changed.length === 0) {
    return refuse(
      "nothing-to-fold",
      "Only tool exchanges fold, and any in that range are pinned or already out. Call list.",
    );
  }
  const shown = shownOnRequest(ledger, changed);
  return { selection, changed, event: { ...foldEvent(ledger, by, "requested", changed), ...(shown && { shown }) } };
}

function pin(ledger: Ledger, { action, range, by }: RuleCommand): Change | Refusal {
  const selection = select(ledger, by, range, Number.POSITIVE_INFINITY);
  if (isRefusal(selection)) return selection;
  const { fates, rules } = ledger.view;
  if (action === "unpin") {
    const changed = selection.units.filter((unit) => isPinned(rules, unit));
    return { selection, changed, event: { type: "unpinned", by, ids: idsOf(changed) } };
  }
  const present = selection.units.filter(
    (unit) => !isMarked(fates.get(unit)) && fates.get(unit)?.kind !== "summarized",
  );
  if (present.length === 0)
    return refuse("not-in-context", "Those messages are out of the context. Bring them back, then pin them.");
  const changed = present.filter((unit) => !isPinned(rules, unit));
  return { selection, changed, event: { type: "pinned", by, ids: idsOf(changed) } };
}

function cannotRestore(ledger: Ledger, id: string): Refusal {
  const made = ledger.branch.events.findLast(({ event }) => "id" in event && event.id === id)?.event;
  const compacted = made && "ids" in made && refuseCompacted(ledger, `What ${id} covers`, made.ids);
  if (compacted) return compacted;
  const ids = [...new Set(ledger.view.standIns.map((each) => each.ruleId))];
  const next = ids.length > 0 ? `Set range to one of: ${ids.join(", ")}.` : "There is none to restore.";
  return refuse("unknown-id", `No summary or fold in effect has the id ${JSON.stringify(clip(id, 40))}. ${next}`);
}

function restore(ledger: Ledger, { range, by }: RuleCommand): Change | Refusal {
  const id = range?.trim() ?? "";
  const { transcript, rules, standIns } = ledger.view;
  const changed =
    standIns.find((each) => each.kind === "summarized" && each.ruleId === id)?.units ??
    transcript.units.filter((unit) => rules.folded.get(unit.items[0].id) === id);
  if (changed.length === 0) return cannotRestore(ledger, id);
  return { changed, event: { type: "restored", by, id, ids: changed.map((unit) => unit.items[0].id) } };
}

/**
 * What was hidden before a compaction stays hidden: it cannot come back, and must not surface in a later brief. What
 * the user removed comes back only for the user: to the context, or after a compaction to history.
 */
function reset(ledger: Ledger, { by }: RuleCommand): Change {
  const { transcript, rules, fates } = ledger.view;
  const ruled = transcript.units.filter(
    (unit) => (fates.get(unit)?.kind ?? "outdated") !== "outdated" || isPinned(rules, unit),
  );
  const changed = by === "user" ? ruled : ruled.filter((unit) => !isRemovedByUser(ledger, unit));
  const pinned = [...rules.pinned].filter((id) => !rules.removedByUser.has(id));
  const ids = [...new Set([...idsOf(changed), ...pinned, ...(by === "user" ? rules.removedByUser : [])])];
  return { changed, event: { type: "reset", by, ids } };
}

const DECIDERS = {
  hide: takeOut,
  remove: takeOut,
  unhide,
  fold,
  pin,
  unpin: pin,
  restore,
  reset,
} satisfies Record<string, (ledger: Ledger, command: RuleCommand, facts: Facts) => Change | Refusal>;

/** The one decision behind the agent's tool and the user's commands. */
export function decideRule(
  ledger: Ledger,
  command: RuleCommand & { action: RuleAction },
  facts: Facts,
): Change | Refusal {
  const change = DECIDERS[command.action](ledger, command, facts);
  if (isRefusal(change)) return change;
  if (!change.event?.ids.length) return { ...change, event: undefined };
  const event = withSize(ledger, change.event);
  const growth = event.size.after - event.size.before;
  if (event.type === "folded" && growth >= 0) {
    return refuse("not-smaller", "The log would be no smaller than those exchanges. Choose larger ones.");
  }
  const { tokens, ratio } = measure(ledger);
  const after = tokens + growth * ratio;
  const takesOut = event.type === "hidden" || event.type === "removed";
  if (growth > 0 && !takesOut && after > facts.limits.threshold) {
    const sizes = `from ${formatNumber(tokens)} to about ${formatNumber(after)} tokens, past Pi's compaction threshold of ${formatNumber(facts.limits.threshold)}`;
    const next = facts.historyAvailable ? "Bring back less, or use history read." : "Bring back less.";
    return refuse("too-large", `That would take the context ${sizes}. ${next}`);
  }
  return { ...change, event };
}
