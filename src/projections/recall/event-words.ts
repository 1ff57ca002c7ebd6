// What the user is told of each event: in Pi's transcript, in the panel, on the command line and on the page.
import { RULE_WORDS, type RuleEffect } from "../../events/names.ts";
import type { Actor, EventOf, EventType, LedgerEvent, RuleEvent } from "../../events/schema.ts";
import { isRuleEvent } from "../../reducers/rules.ts";
import { count, oneLine } from "../text.ts";

/** How the page shows an event. */
export interface Look {
  /** By default, the name of its type. */
  title?: string;
  /** Its symbol on the chart. */
  mark?: "fold" | "rule" | "undo" | "notice" | "rollover" | "compaction";
  /** What it takes out is in no later summary of Pi's. */
  drops?: boolean;
  /** It matters only to someone who is debugging the package. */
  internal?: boolean;
}

export interface Words extends Look {
  line: string;
  /** Completes "..., because". */
  because?: string;
  /** What the user can do about it. */
  hint?: string;
  /** Pi's transcript leaves it out: it is bookkeeping, or a tool's result has said it already. */
  quiet?: boolean;
}

const DOERS: Record<Actor, string> = { user: "You ", agent: "The agent ", auto: "Auto-" };

const RULE_LOOKS: Record<RuleEffect, Look> = {
  drops: { mark: "rule", drops: true },
  summarizes: { mark: "rule" },
  folds: { mark: "fold" },
  undoes: { mark: "undo", title: "Brought back" },
  pins: {},
};

const FOLD_REASONS: Record<EventOf<"folded">["reason"], string | undefined> = {
  requested: undefined,
  saving: "a smaller context costs less than keeping the cache",
  "cold-cache": "the prompt cache had expired, so the change was free",
  pressure: "the context was filling up",
};

const ROLLOVER_REASONS: Record<EventOf<"rolled_over">["reason"], string> = {
  requested: "the agent asked for it",
  compact: "you ran /compact",
  threshold: "the last one was full",
  budget: "the context budget was reached",
  idle: "the session had been idle",
};

const REMINDERS: Record<EventOf<"reminded">["kind"], string> = {
  reminder: "Window filling up: agent asked to save a checkpoint",
  urgent: "Window almost full: agent told to save a checkpoint",
  "task-boundary": "Large window: agent asked to roll over between tasks",
};

const REFUSALS: Record<EventOf<"refused">["cause"], string> = {
  thinking: "reasoning from before a change",
  alternation: "two user turns in a row",
  bytes: "a request of this many bytes",
  images: "this many images",
  picture: "an image",
};

function ruleWords(event: RuleEvent): Words {
  const id = "id" in event ? oneLine(event.id, 12) : "";
  const amount = count(event.ids.length, event.type === "folded" ? "exchange" : "message");
  const object = event.type === "restored" ? id : amount + (id && ` (${id})`);
  const canRestore = id && event.type !== "restored";
  const { effect, done } = RULE_WORDS[event.type];
  return {
    ...RULE_LOOKS[effect],
    line: `${DOERS[event.by]}${done.toLowerCase()} ${object}`,
    because: event.type === "folded" ? FOLD_REASONS[event.reason] : undefined,
    hint: canRestore ? `To undo: /ledger restore ${id}` : "/ledger shows what the model is given.",
    quiet: event.by === "agent",
  };
}

const quiet = (line: string, title?: string): Words => ({ line, title, quiet: true });
const internal = (line: string): Words => ({ line, quiet: true, internal: true });
const notice = (line: string, title: string): Words => ({ line, title, mark: "notice" });

const WORDS: { [Type in Exclude<EventType, RuleEvent["type"]>]: (event: EventOf<Type>) => Words } = {
  trimmed: ({ ids, chars }) => ({
    title: "Shortened",
    mark: "rule",
    line: `${chars === undefined ? "Left out the images of" : "Shortened"} ${count(ids.length, "message")}`,
    because: "the request would not have fitted",
    hint: "The agent can read the originals through history.",
  }),
  forgotten: () => ({ line: "You had some text forgotten", hint: "It reads as [forgotten] from now on." }),
  altered: ({ changes }) => internal(`Another extension changed or withdrew ${count(changes.length, "message")}`),
  refused: ({ cause }) => ({ line: `The provider refused ${REFUSALS[cause]}: mended and sent again` }),
  observed: () => internal("A fact about tool work was noted, which the messages do not show"),

  noticed: ({ percent }) => notice(`Context at ${Math.round(percent)}%: agent told what it can drop`, "Notice"),
  rearmed: () => internal("The context is below every notice level again"),
  reminded: ({ kind }) => notice(REMINDERS[kind], "Reminder"),
  checkpoint_requested: () => ({ line: "/compact: checkpoint first, then a new window" }),
  checkpoint_withdrawn: () => internal("The request for a checkpoint was withdrawn"),
  roles_listed: () => internal("The agent was told the roles that a new window can take"),
  listed: () => internal("You listed the messages"),
  tools_switched: ({ off }) => quiet(off.length > 0 ? `Turned off: ${off.join(", ")}` : "Every tool is on again"),

  note_written: ({ foreign, path }) => ({
    ...quiet(`${foreign ? "Note saved by another agent" : "Checkpoint saved"}: ${oneLine(path, 200)}`, "Note saved"),
    hint: "/ledger notes shows the notes.",
  }),
  notes_cleared: () => quiet("The notes were emptied, for a saved snapshot to take their place"),
  writes_settled: ({ saved, pending }) =>
    internal(
      pending
        ? "A script that writes notes is still running"
        : `A script ${saved ? "saved" : "failed to save"} its notes`,
    ),

  window_named: ({ windowId }) => internal(`The first window is ${windowId}`),
  rolled_over: ({ role, reason }) => ({
    title: "New window",
    mark: "rollover",
    drops: true,
    line: `New window${role ? ` as ${oneLine(role, 30)}` : ""}: ${ROLLOVER_REASONS[reason]}`,
    hint: "/ledger brief shows what it starts from.",
  }),
  rollover_failed: () => ({ line: "The new window was not opened; this one stays" }),
  anchored: () => ({
    line: "Same window: Pi has now recorded its start",
    hint: "Nothing more was dropped.",
    internal: true,
  }),
  sealed: () => ({
    title: "Compacted",
    mark: "compaction",
    line: "Same window: older folds were sealed",
    because: "the conversation had outgrown the model's context window",
    hint: "They cannot be restored, but /ledger earlier shows them.",
  }),
  carried: () => quiet("Your words and the checkpoint were added after Pi's summary", "Your words kept"),
};

export function wordsOf(event: LedgerEvent): Words {
  return isRuleEvent(event) ? ruleWords(event) : (WORDS[event.type] as (event: LedgerEvent) => Words)(event);
}
