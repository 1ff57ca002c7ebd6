import { decode } from "../events/codec.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import type { Actor, EventOf, EventType, LedgerEvent } from "../events/schema.ts";
import { type IdleObservation, idleMachine } from "../machines/idle.ts";
import { start } from "../machines/step.ts";
import { previewOf } from "../projections/recall/listing.ts";
import { timeOf } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { gateOf, noticesOf, remindersOf } from "../projections/session/machines.ts";
import { count, formatNumber, oneLine } from "../projections/text.ts";

/** State by machine, or by `machine.region` for a parallel one. */
export type MachineStates = Record<string, string>;

/** One thing that happened on a branch: an event of ours, a prompt, or a change that Pi made. */
export interface Happening {
  id: string;
  position: number;
  timeMs: number;
  type: EventType | "prompt" | "pi_summary" | "pi_edit" | "branch_summary" | "unreadable";
  by: Actor | "pi";
  why: string;
  /** The messages that a rule names. */
  ids?: string[];
}

const FOLD_REASONS: Record<EventOf<"folded">["reason"], string> = {
  requested: "on request",
  saving: "because the saving outweighs re-billing the cache",
  "cold-cache": "because the cache was lost anyway",
  pressure: "to stay clear of the limit",
};

const ROLLOVER_REASONS: Record<EventOf<"rolled_over">["reason"], string> = {
  requested: "the agent saved a checkpoint and called new_context",
  compact: "the user ran /compact",
  threshold: "the context reached Pi's threshold with a recent note",
  budget: "the context reached contextBudget with a recent note",
  idle: "the session had been idle with fresh notes",
};

const REMINDERS: Record<EventOf<"reminded">["kind"], string> = {
  reminder: "the window is nearly full",
  urgent: "the window is about to run out",
  "task-boundary": "the window passed taskBoundaryReminder",
};

const messages = ({ ids }: { ids: string[] }): string => count(ids.length, "message");

const WHY: { [Type in EventType]: (event: EventOf<Type>) => string } = {
  hidden: (event) => `${messages(event)} hidden on request`,
  unhidden: (event) => `${messages(event)} brought back on request`,
  removed: (event) => `${messages(event)} removed on request`,
  summarized: (event) => `${event.id}: ${messages(event)} summarized on request, by ${event.model}`,
  folded: (event) => `${event.id}: ${count(event.ids.length, "exchange")} folded ${FOLD_REASONS[event.reason]}`,
  restored: (event) => `${event.id} undone on request`,
  pinned: (event) => `${messages(event)} pinned on request`,
  unpinned: (event) => `${messages(event)} unpinned on request`,
  reset: (event) => `every rule on ${messages(event)} lifted on request`,
  noticed: (event) => `usage passed ${event.level}% (${formatNumber(event.tokens)} of ${formatNumber(event.cap)})`,
  rearmed: () => "usage fell below every notice level",
  reminded: (event) => `checkpoint suggested: ${REMINDERS[event.kind]}`,
  checkpoint_requested: () => "/compact needs a checkpoint first",
  roles_listed: () => "the model was told the roles for new_context",
  listed: () => "the user listed the messages",
  tools_switched: (event) => (event.off.length > 0 ? `turned off: ${event.off.join(", ")}` : "every tool is on again"),
  note_written: (event) =>
    `${count(event.text.length, "character")} ${event.mode === "append" ? "appended" : "written"} to ${event.path}`,
  notes_cleared: () => "the notes were emptied, for a saved snapshot to take their place",
  writes_settled: ({ saved, pending }) =>
    pending
      ? "a script that writes notes is still running"
      : `a script ${saved ? "saved" : "failed to save"} its notes`,
  window_named: (event) => `the first window is ${event.windowId}`,
  rolled_over: (event) => `new window${event.role ? ` as ${event.role}` : ""}: ${ROLLOVER_REASONS[event.reason]}`,
  rollover_failed: () => "the new window could not be opened, so the old one stays",
  anchored: () => "the last rollover was handed to Pi as a compaction",
  sealed: () => "what Pi holds had outgrown the window, so the folded past became a compaction",
  carried: () => "the user's words and the checkpoint were added after Pi's summary",
};

const WHY_CHARS = 200;

function whyOf(event: LedgerEvent, entry: SessionEntry): string {
  // The event needs a reason, but another package's entry holds none.
  if (event.type === "rolled_over" && !decode(entry))
    return "new window: an older package opened it, and saved no reason";
  return oneLine((WHY[event.type] as (event: LedgerEvent) => string)(event), WHY_CHARS);
}

function besidesEvents(entry: SessionEntry): Pick<Happening, "type" | "by" | "why"> | undefined {
  switch (entry.type) {
    case "message":
      return entry.message?.role === "user" ? { type: "prompt", by: "user", why: previewOf(entry.message) } : undefined;
    case "compaction": {
      const author = entry.fromHook ? "an extension's summary" : "Pi's summary";
      return { type: "pi_summary", by: "pi", why: `older messages were replaced by ${author}` };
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
  if (unread) return [{ ...place, type: "unreadable", by: "auto", why: `skipped, because ${unread.problem}` }];
  const other = besidesEvents(entry);
  return other ? [{ ...place, ...other }] : [];
}

const idle = start<IdleObservation, string>(idleMachine);

/** The machines just after the leaf. The idle machine holds only pending input, so only its rollovers leave a trace. */
export function machineStates(ledger: Ledger): MachineStates {
  const rolledWhileIdle = ledger.branch
    .eventsAt(ledger.branch.entries.length - 1)
    .some(({ event }) => event.type === "rolled_over" && event.reason === "idle");
  const steps = {
    gate: gateOf(ledger),
    notices: noticesOf(ledger),
    reminders: remindersOf(ledger),
    idle: idle.next({ type: "input", agentIdle: true, rested: rolledWhileIdle, notesFresh: true }),
  };
  const states: MachineStates = {};
  for (const [name, { snapshot }] of Object.entries(steps)) {
    if (typeof snapshot.value === "string") states[name] = snapshot.value;
    else for (const [region, state] of Object.entries(snapshot.value)) states[`${name}.${region}`] = state as string;
  }
  return states;
}
