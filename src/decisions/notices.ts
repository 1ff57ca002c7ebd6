import type { LedgerEvent } from "../events/schema.ts";
import type { ReminderKind } from "../machines/reminders.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { notesAreFresh, noticesOf, remindersOf } from "../projections/session/machines.ts";
import { textOf } from "../projections/session/messages.ts";
import type { Usage } from "../projections/session/usage.ts";
import { formatNumber } from "../projections/text.ts";
import { candidateLines, candidatesOf, largestCandidates, type Situation } from "./candidates.ts";
import type { Limits } from "./facts.ts";
import { reminderLevels } from "./limits.ts";
import { idsOf } from "./selection.ts";
import { toolWorkTokens } from "./working-set.ts";

/** An event and, when the model is to be told, the message that it rides in. */
export interface Announcement {
  event: LedgerEvent;
  text?: string;
}

/** `taskBoundaryReminder` is for models so large that the other reminders come too late to matter. */
const LARGE_CAPACITY = 272_000;

export function decideNotice(
  ledger: Ledger,
  usage: Usage,
  limits: Limits,
  situation: Situation & { percents: readonly number[] },
): Announcement | undefined {
  if (!usage.fresh) return undefined;
  const { view } = ledger;
  const { tokens } = usage;
  const percent = (tokens * 100) / limits.capacity;
  // What folding takes by itself is no reason to trouble the agent.
  const reachesAny = situation.percents.some((each) => each <= percent);
  const lasting = situation.autoFolds && reachesAny ? tokens - toolWorkTokens(view) * usage.ratio : tokens;
  const level = Math.max(0, ...situation.percents.filter((each) => each <= (lasting * 100) / limits.capacity));
  const hasCandidates = level > 0 && !candidatesOf(ledger, situation).next().done;
  const [action] = noticesOf(ledger).next({ type: "measured", level, hasCandidates }).actions;
  if (action === undefined) return undefined;
  if (action === "rearm") return { event: { type: "rearmed", by: "auto" } };

  const candidates = largestCandidates(ledger, situation);
  const advice =
    level === Math.max(...situation.percents)
      ? "Use manage_context now on what you no longer need, then go on with the task."
      : "When convenient, inspect old messages with manage_context list.";
  const used = `Context has reached ${level}% (${formatNumber(tokens)} of ${formatNumber(limits.capacity)} tokens).`;
  const ids = idsOf(candidates.map(({ unit }) => unit));
  return {
    event: {
      type: "noticed",
      by: "auto",
      level,
      tokens,
      cap: limits.capacity,
      percent: Math.round(percent * 10) / 10,
      ids,
    },
    text: [`[Context manager] ${used} ${advice} Largest:`, ...candidateLines(candidates)].join("\n"),
  };
}

function reminderText(kind: ReminderKind, tokens: number, budget: number): string {
  const left = `${Math.max(0, Math.round(100 - (tokens * 100) / budget))}% of this context window is left.`;
  switch (kind) {
    case "reminder":
      return `${left} At a good stopping point, save a checkpoint with notes, then call new_context.`;
    case "urgent":
      return `Urgent: only ${left} Save a checkpoint with notes now, then call new_context.`;
    case "task-boundary":
      return `This window holds ${formatNumber(tokens)} tokens. Between tasks, save a checkpoint with notes, then call new_context.`;
  }
}

export function decideReminder(
  ledger: Ledger,
  usage: Usage,
  limits: Limits,
  turn: { taskBoundaryTokens: number; cleanToolResults: boolean },
): Announcement | undefined {
  if (!usage.fresh) return undefined;
  const { tokens } = usage;
  const levels = reminderLevels(limits);
  const reached = (["urgent", "reminder"] as const).find((kind) => tokens >= levels[kind]) ?? "none";
  const pastTaskBoundary =
    turn.cleanToolResults &&
    limits.capacity > LARGE_CAPACITY &&
    turn.taskBoundaryTokens > 0 &&
    tokens >= turn.taskBoundaryTokens;
  const notesFresh = notesAreFresh(ledger);
  const [kind] = remindersOf(ledger).next({ type: "measured", reached, pastTaskBoundary, notesFresh }).actions;
  if (kind === undefined) return undefined;
  return {
    event: { type: "reminded", by: "auto", kind },
    text: `[Context manager] ${reminderText(kind, tokens, levels.base)}`,
  };
}

export function checkpointRequest(instructions: string | undefined): Required<Announcement> {
  const focus = instructions ? ` The user's instructions for it:\n${instructions}` : "";
  return {
    event: { type: "checkpoint_requested", by: "user" },
    text:
      "[Context manager] The user asked for a fresh context window. Save a checkpoint with notes: the task, its state, " +
      `decisions and next steps. Then end your reply; the window opens by itself.${focus}`,
  };
}

type Roles = readonly { id: string; description: string }[];

/** Roles ride in a message, not in the tool's description, so that editing them leaves the cached prefix alone. */
export function roleList(roles: Roles): Required<Announcement> {
  const lines = roles.map((role) => `- ${role.id}: ${JSON.stringify(role.description)}`);
  const heading =
    roles.length > 0
      ? "Roles for new_context, for a lasting change in the kind of work:"
      : "new_context has no roles now.";
  return { event: { type: "roles_listed", by: "auto" }, text: [`[Context manager] ${heading}`, ...lines].join("\n") };
}

export function decideRoleList({ view, branch }: Ledger, roles: Roles): Announcement | undefined {
  const lastAt = branch.lastEvent("roles_listed", (view.transcript.cut?.keptFrom ?? 0) - 1)?.position;
  const last = lastAt === undefined ? undefined : view.transcript.items.findLast((item) => item.position === lastAt);
  const shown = last?.unit && !view.fates.has(last.unit) ? textOf(last.message) : undefined;
  if (roles.length === 0 && shown === undefined) return undefined;
  const list = roleList(roles);
  return list.text === shown ? undefined : list;
}
