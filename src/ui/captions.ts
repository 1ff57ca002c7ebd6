import type { EventOf, LedgerEvent, RuleEvent } from "../events/schema.ts";
import { growthOf } from "../projections/session/usage.ts";
import { count, oneLine } from "../projections/text.ts";
import { shortTokens } from "./terminal.ts";

/** What the transcript says of an event: one line, and what to add when it is expanded. */
export interface Caption {
  line: string;
  more: string;
}

const RULE_VERBS: Record<RuleEvent["type"], string> = {
  hidden: "hid",
  unhidden: "unhid",
  removed: "removed",
  summarized: "summarized",
  folded: "folded",
  restored: "restored",
  pinned: "pinned",
  unpinned: "unpinned",
  reset: "cleared the rules on",
};

const FOLD_REASONS: Record<EventOf<"folded">["reason"], string> = {
  requested: "",
  saving: "A smaller context now costs less than keeping the cache. ",
  "cold-cache": "The prompt cache had expired, so the change was free. ",
  pressure: "The window was filling up. ",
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

function isRule(event: LedgerEvent): event is RuleEvent {
  return Object.hasOwn(RULE_VERBS, event.type);
}

function ruleCaption(event: RuleEvent): Caption {
  const id = "id" in event ? oneLine(event.id, 12) : "";
  const amount = count(event.ids.length, event.type === "folded" ? "exchange" : "message");
  const object = event.type === "restored" ? id : amount + (id && ` (${id})`);
  const growth = growthOf(event);
  const change = growth === 0 ? "" : ` · ${growth < 0 ? "-" : "+"}${shortTokens(Math.abs(growth))} tokens`;
  const why = event.type === "folded" ? FOLD_REASONS[event.reason] : "";
  const canRestore = event.type === "folded" || event.type === "summarized";
  return {
    line: `${event.by === "user" ? "You " : "Auto-"}${RULE_VERBS[event.type]} ${object}${change}`,
    more: why + (canRestore ? `To undo: /ledger restore ${id}` : "/ledger shows what the model is given."),
  };
}

/** Undefined for bookkeeping, and for what a tool's own result has already said. */
export function captionOf(event: LedgerEvent): Caption | undefined {
  if (isRule(event)) return event.by === "agent" ? undefined : ruleCaption(event);
  switch (event.type) {
    case "noticed":
      return { line: `Context at ${Math.round(event.percent)}%: agent told what it can drop`, more: "" };
    case "reminded":
      return { line: REMINDERS[event.kind], more: "" };
    case "checkpoint_requested":
      return { line: "/compact: checkpoint first, then a new window", more: "" };
    case "rollover_failed":
      return { line: "The new window was not opened; this one stays", more: "" };
    case "rolled_over":
      return {
        line: `New window${event.role ? ` as ${oneLine(event.role, 30)}` : ""}: ${ROLLOVER_REASONS[event.reason]}`,
        more: "/ledger brief shows what it starts from.",
      };
    case "anchored":
      return { line: "Same window: Pi has now recorded its start", more: "Nothing more was dropped." };
    case "sealed":
      return { line: "Same window: older folds were sealed", more: "They stay in history, but cannot be restored." };
    default:
      return undefined;
  }
}
