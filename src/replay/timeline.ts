import { decode } from "../events/codec.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import type { Actor, EventType, LedgerEvent } from "../events/schema.ts";
import { type Look, wordsOf } from "../projections/recall/event-words.ts";
import { previewOf } from "../projections/recall/listing.ts";
import { timeOf } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { gateOf, noticesOf, remindersOf } from "../projections/session/machines.ts";
import { oneLine } from "../projections/text.ts";

/** State by machine, or by `machine.region` for a parallel one. */
export type MachineStates = Record<string, string>;

/** One thing that happened on a branch: an event of ours, a prompt, or a change that Pi made. */
export interface Happening {
  id: string;
  position: number;
  timeMs: number;
  type: EventType | "prompt" | "pi_summary" | "pi_edit" | "branch_summary" | "cleared" | "unreadable";
  by: Actor | "pi";
  why: string;
  /** The messages that a rule names. */
  ids?: string[];
}

const WHY_CHARS = 200;

const OTHER_LOOKS: Record<Exclude<Happening["type"], EventType>, Look> = {
  prompt: { title: "Your prompt" },
  pi_summary: { title: "Pi's summary", mark: "compaction" },
  pi_edit: { title: "Edited by Pi", drops: true },
  branch_summary: {},
  cleared: { mark: "rule", drops: true },
  unreadable: {},
};

function whyOf(event: LedgerEvent, entry: SessionEntry): string {
  // The event needs a reason, but another package's entry holds none.
  if (event.type === "rolled_over" && !decode(entry))
    return "New window: an older package opened it, and saved no reason";
  const { line, because } = wordsOf(event);
  return oneLine(because ? `${line}, because ${because}` : line, WHY_CHARS);
}

function besidesEvents(entry: SessionEntry): Pick<Happening, "type" | "by" | "why"> | undefined {
  switch (entry.type) {
    case "message":
      return entry.message?.role === "user" ? { type: "prompt", by: "user", why: previewOf(entry.message) } : undefined;
    case "compaction": {
      const author = entry.fromHook ? "an extension's summary" : "Pi's summary";
      return { type: "pi_summary", by: "pi", why: `Older messages were replaced by ${author}` };
    }
    case "context_edit":
      return { type: "pi_edit", by: "pi", why: `${entry.targetId} was ${entry.replacement ? "rewritten" : "dropped"}` };
    case "branch_summary":
      return { type: "branch_summary", by: "user", why: "/tree left another branch, and Pi summarized it" };
    default:
      return undefined;
  }
}

export function happeningsAt({ branch }: Ledger, position: number): Happening[] {
  const entry = branch.entries[position] as SessionEntry;
  const place = { id: entry.id, position, timeMs: timeOf(entry) };
  const events = branch.eventsAt(position).map(({ event }) => ({
    ...place,
    type: event.type,
    by: event.by,
    why: whyOf(event, entry),
    ...("ids" in event && { ids: event.ids }),
  }));
  if (events.length > 0) return events;
  const unread = entry.type !== "message" && branch.problems.findLast(({ entryId }) => entryId === entry.id);
  if (unread) return [{ ...place, type: "unreadable", by: "auto", why: `Skipped, because ${unread.problem}` }];
  if (position > 0 && position === branch.clearedAt) {
    return [{ ...place, type: "cleared", by: "user", why: "You emptied the context with /clear" }];
  }
  const other = besidesEvents(entry);
  return other ? [{ ...place, ...other }] : [];
}

export function lookOf({ branch }: Ledger, { position, type }: Happening): Look {
  const event = branch.eventsAt(position).find((each) => each.event.type === type)?.event;
  const { title, mark, drops, internal } = event ? wordsOf(event) : OTHER_LOOKS[type as keyof typeof OTHER_LOOKS];
  return {
    title: title ?? type.replace(/^./, (first) => first.toUpperCase()).replaceAll("_", " "),
    mark,
    drops,
    internal,
  };
}

/** The machines just after the leaf. The others hold what is not in the session, so replay cannot know their state. */
export function machineStates(ledger: Ledger): MachineStates {
  const steps = { gate: gateOf(ledger), notices: noticesOf(ledger), reminders: remindersOf(ledger) };
  const states: MachineStates = {};
  for (const [name, { snapshot }] of Object.entries(steps)) {
    if (typeof snapshot.value === "string") states[name] = snapshot.value;
    else for (const [region, state] of Object.entries(snapshot.value)) states[`${name}.${region}`] = state as string;
  }
  return states;
}
