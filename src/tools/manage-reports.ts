import { candidateLines, largestCandidates, type Situation } from "../decisions/candidates.ts";
import type { Facts } from "../decisions/facts.ts";
import type { Change } from "../decisions/manage.ts";
import { RULE_WORDS } from "../events/names.ts";
import { countRules, rangeOf, rowOf } from "../projections/recall/listing.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { savingsSoFar, savingWords } from "../projections/session/savings.ts";
import { growthOf, measure } from "../projections/session/usage.ts";
import { savedTokens, type View } from "../projections/session/view.ts";
import { clip, count, formatNumber, sum } from "../projections/text.ts";
import type { ChangeAction } from "./actions.ts";

export interface Report {
  text: string;
  details: Record<string, unknown>;
}

const MAX_RANGE_SHOWN = 200;
const MAX_RULES_SHOWN = 20;

function totals(ledger: Ledger, facts: Facts): Report {
  const { tokens } = measure(ledger);
  const cap = facts.limits.capacity;
  const pct = Math.round((tokens * 1000) / cap) / 10;
  const saved = savedTokens(ledger.view);
  const rules = countRules(ledger.view);
  const text =
    `Context: about ${formatNumber(tokens)} of ${formatNumber(cap)} tokens (${pct}%) in ${count(ledger.view.transcript.items.length, "message")}. ` +
    `Rules save about ${formatNumber(saved)} tokens a request: ${Object.entries(rules)
      .map(([kind, amount]) => `${amount} ${kind}`)
      .join(", ")}.`;
  return { text, details: { tokens, cap, pct, saved, ...rules } };
}

function restorable(view: View): string[] {
  const rules = [...Map.groupBy(view.standIns, (each) => each.ruleId)].slice(-MAX_RULES_SHOWN);
  const named = rules.map(([id, parts]) => `${id} (${clip(rangeOf(parts.flatMap((part) => part.units)), 40)})`);
  return named.length > 0 ? [`Ids for restore: ${named.join(", ")}`] : [];
}

export function listReport(ledger: Ledger, facts: Facts, situation: Situation, limit: number): Report {
  const { view } = ledger;
  const { items, activeFrom } = view.transcript;
  const shown = items.slice(-limit);
  const candidates = candidateLines(largestCandidates(ledger, situation));
  const lines = [
    totals(ledger, facts).text,
    `The active turn starts at ${activeFrom}.${shown.length < items.length ? ` Showing the last ${shown.length}; raise limit for more.` : ""}`,
    ...shown.map((item) => rowOf(view, item)),
    ...restorable(view),
    ...(candidates.length > 0 ? ["Largest that can go:", ...candidates] : ["Nothing can go yet."]),
  ];
  return { text: lines.join("\n"), details: { messageCount: items.length, ...countRules(view) } };
}

export function statsReport(ledger: Ledger, facts: Facts): Report {
  const { text, details } = totals(ledger, facts);
  const savings = savingsSoFar(ledger.branch);
  return {
    text: `${text}\nThis branch has ${savingWords(savings)}.`,
    details: { ...details, savedTotalTokens: savings.savedTokens, savedUsd: Math.round(savings.savedUsd * 1e4) / 1e4 },
  };
}

function messagesIn(units: Change["changed"]): number {
  return sum(units, (unit) => unit.items.length);
}

function detailsOf(action: ChangeAction, { event, selection, changed }: Change): object {
  if (action === "unhide" || action === "unpin") return { count: messagesIn(changed) };
  return {
    ...(selection && { count: selection.asked, closed: messagesIn(selection.units) }),
    ...(event?.type === "summarized" && { summaryId: event.id, model: event.model }),
    ...(event?.type === "folded" && { foldId: event.id }),
  };
}

function sentencesOf(action: ChangeAction, { event, selection, changed }: Change): (string | false | undefined)[] {
  if (!event) return ["Nothing needed to change."];
  const closed = messagesIn(selection?.units ?? changed);
  const growth = growthOf(event);
  const range = changed.length > 0 ? ` (${clip(rangeOf(changed), MAX_RANGE_SHOWN)})` : "";
  return [
    `${RULE_WORDS[event.type].done} ${count(messagesIn(changed), "message")}${range}.`,
    selection &&
      closed > selection.asked &&
      `The selection was extended from ${selection.asked} to ${closed} messages, to keep tool calls paired with their results.`,
    action === "summarize" && closed > messagesIn(changed) && "Hidden and removed messages were left out, and stay so.",
    growth !== 0 && `The context ${growth < 0 ? "shrinks" : "grows"} by about ${count(Math.abs(growth), "token")}.`,
    event.by === "user" &&
      event.type === "hidden" &&
      "The agent can still read them through history; /ledger remove prevents that.",
    event.by === "user" &&
      event.type === "removed" &&
      "The agent cannot read them through history either. On this branch only your /ledger reset undoes it; /ledger forget covers every branch.",
    (event.type === "summarized" || event.type === "folded") && `To undo: restore ${event.id}.`,
  ];
}

/** Describes a change that has been recorded. */
export function changeReport(ledger: Ledger, action: ChangeAction, change: Change): Report {
  const text = sentencesOf(action, change).filter(Boolean).join(" ");
  return { text, details: { ...detailsOf(action, change), saved: savedTokens(ledger.view) } };
}
