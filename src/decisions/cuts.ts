import { NEW_CONTEXT } from "../events/names.ts";
import type { EventOf } from "../events/schema.ts";
import { briefChars, writeBrief, writeCarried } from "../projections/record/brief.ts";
import { roomForTask } from "../projections/record/cut-text.ts";
import { quoteUnit, renderQuote } from "../projections/record/quotes.ts";
import { requestsOf } from "../projections/record/requests.ts";
import { injectedWith, lapsedLine } from "../projections/record/said.ts";
import { checkpointOf } from "../projections/session/checkpoint.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isNoteWrite } from "../projections/session/observations.ts";
import { callResults, type Item, type Unit } from "../projections/session/transcript.ts";
import { lastReply, measure } from "../projections/session/usage.ts";
import { CHARS_PER_TOKEN } from "../projections/text.ts";
import type { Limits, Policy } from "./facts.ts";

/** The most of the budget that a rollover keeps as its tail. */
const TAIL_SHARE = 0.1;
/** A brief grows to hold a request of up to this share of the budget. Past it, a new window would be full at once. */
const WHOLE_REQUEST_SHARE = 0.6;
/** What follows Pi's summary takes only part of the room left, so that it cannot set off the next summary. */
const CARRIED_SHARE = { ofRoom: 0.5, leastOfBrief: 0.25 };

/** A compaction that needs no model. */
export interface PlannedCut<Event = EventOf<"rolled_over" | "sealed" | "anchored">> {
  event: Event;
  text: string;
  /** The first entry that stays, or null for none. */
  firstKeptId: string | null;
}

type Rollover = Pick<EventOf<"rolled_over">, "by" | "reason" | "role" | "windowId">;

export function rolloverEvent(ledger: Ledger, rollover: Rollover): EventOf<"rolled_over"> {
  return { type: "rolled_over", ...rollover, previousWindowId: ledger.window.id };
}

/** Where the messages begin that the model has not read yet, such as a sibling call's result or a `!` command. */
export function firstUnseen(ledger: Ledger): number {
  const { branch, view } = ledger;
  const reply = lastReply(ledger);
  if (!reply?.unit) return branch.entries.length;
  const hasNews = callResults(reply.unit).some(
    ({ call, result }) => call.name !== NEW_CONTEXT && (!isNoteWrite(call) || result?.message.isError),
  );
  if (hasNews) return reply.position;
  const isNews = ({ items: [item], tokens }: Unit): boolean =>
    item.position > reply.position && tokens > 0 && branch.eventsAt(item.position).length === 0;
  return view.transcript.units.find(isNews)?.items[0].position ?? branch.entries.length;
}

/** The tail that a rollover at the budget keeps: Pi's usual amount, but a small part of a small budget. Never empty. */
export function recentTail(ledger: Ledger, limits: Limits): number {
  let left = Math.min(limits.keepRecent, limits.budget * TAIL_SHARE);
  let from = firstUnseen(ledger);
  const { units } = ledger.view.transcript;
  for (const unit of units.slice(1).toReversed()) {
    left -= unit.tokens;
    if (left < 0 && unit !== units.at(-1)) break;
    from = Math.min(from, unit.items[0].position);
  }
  return from;
}

/** Whether this window's checkpoint was saved within the kept tail, or after the agent was reminded to save one. */
export function hasRecentNote(ledger: Ledger, keptFrom: number): boolean {
  const savedAt = checkpointOf(ledger)?.savedAt ?? -1;
  if (savedAt < ledger.window.position) return false;
  // One of Pi's summaries starts the reminders afresh, and a note from before it is no longer recent.
  const since = Math.max(
    ledger.window.position,
    ledger.branch.cuts.findLast((cut) => cut.kind !== "seal")?.position ?? 0,
  );
  const reminder = ledger.branch
    .eventsAfter(since)
    .find(({ event }) => event.type === "reminded" && event.kind !== "task-boundary");
  return savedAt >= keptFrom || (reminder !== undefined && savedAt > reminder.position);
}

export function planRollover(
  ledger: Ledger,
  rollover: Rollover,
  limits: Limits,
  keptFrom = firstUnseen(ledger),
): PlannedCut<EventOf<"rolled_over">> {
  const event = rolloverEvent(ledger, rollover);
  const { ratio } = measure(ledger);
  const room = roomForTask(
    ledger,
    keptFrom,
    briefChars(limits.budget, ratio),
    (limits.budget * WHOLE_REQUEST_SHARE) / ratio,
  );
  const text = writeBrief(ledger, event, keptFrom, room);
  return { event, text, firstKeptId: ledger.branch.entries[keptFrom]?.id ?? null };
}

/** Turns a cut that only our projection applies into a compaction of Pi's. With `normalCompaction`, only a seal. */
export function planAnchor({ view, branch }: Ledger, { normalCompaction }: Policy): PlannedCut | undefined {
  const { cut, units } = view.transcript;
  if (!cut || cut.native || view.fates.has(units[0] as Unit) || (normalCompaction && cut.kind !== "seal"))
    return undefined;
  const event = { type: cut.kind === "seal" ? "sealed" : "anchored", by: "auto" } as const;
  return { event, text: cut.text, firstKeptId: branch.idAt(cut.keptFrom) };
}

/** Once a new prompt has come, a seal or a brief stops quoting what extensions injected with the prompt before it. */
export function planLapse({ view, branch }: Ledger): EventOf<"sealed"> | undefined {
  const { cut, units } = view.transcript;
  const requests = requestsOf(branch);
  if (!cut || cut.kind === "summary" || (requests.at(-1)?.position ?? -1) < cut.position) return undefined;
  const quoted = requests.findLast(({ position }) => position < cut.position);
  let { text } = cut;
  for (const position of quoted ? injectedWith(branch, quoted.position) : []) {
    const item = { id: branch.idAt(position), message: branch.messageAt(position) } as Item;
    text = text.replace(renderQuote(quoteUnit({ items: [item] }, "extension")), () => lapsedLine(item.id));
  }
  if (text === cut.text || view.fates.has(units[0] as Unit)) return undefined;
  return { type: "sealed", by: "auto", text, keptFrom: branch.idAt(cut.keptFrom) };
}

/** The user's exact words and the checkpoint, to follow one of Pi's summaries. */
export function planCarried(ledger: Ledger, limits: Limits, ratio: number): EventOf<"carried"> | undefined {
  const { cut, items, carried } = ledger.view.transcript;
  if (cut?.kind !== "summary" || carried || !items[0]) return undefined;
  const roomChars = (limits.threshold / ratio - measure(ledger).tokens) * CARRIED_SHARE.ofRoom * CHARS_PER_TOKEN;
  const usual = briefChars(limits.budget, ratio);
  const bound = roomForTask(ledger, cut.keptFrom, usual, (limits.budget * WHOLE_REQUEST_SHARE) / ratio);
  const text = writeCarried(
    ledger,
    cut.keptFrom,
    Math.floor(Math.min(bound, Math.max(roomChars, usual * CARRIED_SHARE.leastOfBrief))),
  );
  return text === undefined ? undefined : { type: "carried", by: "auto", compactionId: items[0].id, text };
}
