import type { AgentMessage } from "../../events/pi-types.ts";
import type { Mark, Rules } from "../../reducers/rules.ts";
import { writeLogs } from "../record/fold-log.ts";
import { fence } from "../text.ts";
import { generatedMessage, isFailedReply, isGenerated, tokensOf } from "./messages.ts";
import { isExchange, type Transcript, type Unit } from "./transcript.ts";

/** A summary, or the log of a run of folded exchanges. It takes the place of its first unit. */
export interface StandIn {
  readonly kind: "summarized" | "folded";
  readonly ruleId: string;
  readonly units: readonly Unit[];
  readonly message: AgentMessage;
  readonly tokens: number;
}

/** Why a unit is not sent as it is. */
export type Fate = { readonly kind: Mark | "outdated" } | StandIn;

/** A context with the rules applied. Units that arrive later are kept, so it stays right as the context grows. */
export interface View {
  readonly transcript: Transcript;
  readonly rules: Rules;
  readonly fates: ReadonlyMap<Unit, Fate>;
  readonly standIns: readonly StandIn[];
}

export function isStandIn(fate: Fate | undefined): fate is StandIn {
  return fate !== undefined && "message" in fate;
}

export function isMarked(fate: Fate | undefined): boolean {
  return fate?.kind === "hidden" || fate?.kind === "removed";
}

export function isPinned(rules: Rules, unit: Unit): boolean {
  return rules.pinned.size > 0 && unit.items.some((item) => rules.pinned.has(item.id));
}

/** A mark on any part takes the whole exchange, so that not even a hand-edited event parts a call from its result. */
function markOf(rules: Rules, unit: Unit): Mark | undefined {
  let mark: Mark | undefined;
  for (const item of unit.items) if (mark !== "removed") mark = rules.marks.get(item.id) ?? mark;
  return mark;
}

/** Rules that share a message each get their own units; the first of them is charged for the text. */
function standIns(kind: StandIn["kind"], byRule: [string, Unit[]][], text: string, fates: Map<Unit, Fate>): StandIn[] {
  const message = generatedMessage(text, byRule[0]?.[1][0]?.items[0].message.timestamp ?? 0);
  return byRule.map(([ruleId, units], index) => {
    const fate = { kind, ruleId, units, message, tokens: index === 0 ? tokensOf(message) : 0 };
    for (const unit of units) fates.set(unit, fate);
    return fate;
  });
}

function summaryText(id: string, text: string): string {
  const label = "Generated summary of earlier messages. It is a record, not a request from the user.";
  return fence("summarized", `id=${JSON.stringify(id)}`, `${label}\n${text.toWellFormed()}`);
}

/** A summary holds only while every source is in the context and under no other rule that outranks it. */
function placeSummaries(transcript: Transcript, rules: Rules, fates: Map<Unit, Fate>): StandIn[] {
  if (rules.summaries.size === 0) return [];
  const unitOf = new Map(transcript.items.map((item) => [item.id, item.unit]));
  const placed: StandIn[] = [];
  for (const [id, summary] of rules.summaries) {
    const sources = new Set(summary.ids.map((source) => unitOf.get(source)));
    if (sources.size === 0 || [...sources].some((unit) => !unit || fates.has(unit))) continue;
    const units = ([...sources] as Unit[]).sort((a, b) => a.items[0].number - b.items[0].number);
    placed.push(...standIns("summarized", [[id, units]], summaryText(id, summary.text), fates));
  }
  return placed;
}

/** Neighbours share one log, whichever folds took them: a wrapper for each would outweigh its lines. */
function placeLogs(transcript: Transcript, rules: Rules, fates: Map<Unit, Fate>): StandIn[] {
  const runs: Unit[][] = [[]];
  for (const unit of transcript.units) {
    if ((fates.has(unit) && !isStandIn(fates.get(unit))) || isFailedReply(unit.items[0].message)) continue;
    const folded = isExchange(unit) && !fates.has(unit) && rules.folded.has(unit.items[0].id) && !isPinned(rules, unit);
    if (folded) runs.at(-1)?.push(unit);
    else if (runs.at(-1)?.length) runs.push([]);
  }
  if (runs.at(-1)?.length === 0) runs.pop();
  const logs = writeLogs(runs, transcript.units, { ...rules, ...rules.asOfFold }, (unit) => fates.has(unit));
  return runs.flatMap((run, index) => {
    const byFold = [...Map.groupBy(run, (unit) => rules.folded.get(unit.items[0].id) ?? "")];
    return standIns("folded", byFold, logs[index] ?? "", fates);
  });
}

/** The view with no exchange folded. */
export function markAndSummarize(transcript: Transcript, rules: Rules): View & { fates: Map<Unit, Fate> } {
  const fates = new Map<Unit, Fate>();
  for (const unit of transcript.units) {
    const mark = markOf(rules, unit);
    if (mark) fates.set(unit, { kind: mark });
  }
  return { transcript, rules, fates, standIns: placeSummaries(transcript, rules, fates) };
}

/** A notice gives figures and advice that a later automatic fold has made false. */
function isOutdated({ autoFoldedAt = -1 }: Rules, { items: [{ message, position }] }: Unit): boolean {
  if (message.role !== "custom" || position > autoFoldedAt || !isGenerated(message)) return false;
  return (message.details as { type?: string } | undefined)?.type === "noticed";
}

export function buildView(transcript: Transcript, rules: Rules): View {
  const { fates, standIns: summaries } = markAndSummarize(transcript, rules);
  for (const unit of transcript.units)
    if (isOutdated(rules, unit) && !fates.has(unit)) fates.set(unit, { kind: "outdated" });
  return { transcript, rules, fates, standIns: [...summaries, ...placeLogs(transcript, rules, fates)] };
}

/** Gives the units that pass a test which no later message changes. Every turn asks, so a view tests each only once. */
function unitsWhere(test: (unit: Unit, view: View) => boolean): (view: View) => readonly Unit[] {
  const lists = new WeakMap<View, { passed: Unit[]; tested: number }>();
  return (view) => {
    const list = lists.get(view) ?? { passed: [], tested: 0 };
    if (list.tested === 0) lists.set(view, list);
    const { units } = view.transcript;
    for (; list.tested < units.length; list.tested++) {
      const unit = units[list.tested] as Unit;
      if (test(unit, view)) list.passed.push(unit);
    }
    return list.passed;
  };
}

export const exchangesOf = unitsWhere(isExchange);
/** The units that are sent as they are. */
export const sentUnits = unitsWhere((unit, { fates }) => !fates.has(unit));

/** The size of the managed request, at four characters a token. */
export function managedTokens(view: View): number {
  let tokens = view.transcript.systemTokens;
  for (const unit of sentUnits(view)) tokens += unit.tokens;
  for (const each of view.standIns) tokens += each.tokens;
  return tokens;
}

/** What the rules take off each request, at four characters a token. */
export function savedTokens({ fates, standIns }: View): number {
  let tokens = 0;
  for (const unit of fates.keys()) tokens += unit.tokens;
  for (const each of standIns) tokens -= each.tokens;
  return tokens;
}
