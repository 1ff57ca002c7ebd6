// Everything that happens between requests.
import type {
  BeforeAgentStartEvent,
  ExtensionContext,
  SessionBoundaryDraft,
  TurnEndEvent,
  TurnEndEventResult,
} from "@earendil-works/pi-coding-agent";
import { hasRecentNote, type PlannedCut, recentTail } from "../decisions/cuts.ts";
import type { Facts } from "../decisions/facts.ts";
import { roleList } from "../decisions/notices.ts";
import { NEW_CONTEXT, NOTES } from "../events/names.ts";
import type { GateAction } from "../machines/gate.ts";
import { gateOf } from "../projections/session/machines.ts";
import { measure } from "../projections/session/usage.ts";
import { tokensOfText } from "../projections/text.ts";
import { messageOf } from "./config-file.ts";
import { compactionFor, messageFor } from "./journal.ts";
import type { Runtime } from "./runtime.ts";
import { announce, autoFold, foldAndCut, type Message, notice, reminder, roles } from "./upkeep.ts";
import type { Windows } from "./windows.ts";

/** What a turn's end adds to the session. */
interface Additions {
  cut?: PlannedCut;
  messages?: (Message | undefined)[];
}

/** What a handler adds to a run that is about to start. */
interface Opening {
  message: Message | undefined;
}

function askGate(
  runtime: Runtime,
  ctx: ExtensionContext,
  facts: Facts,
  event: TurnEndEvent,
  aborted: boolean,
): GateAction | undefined {
  const ledger = runtime.ledger(ctx);
  const { limits } = facts;
  const summarize = runtime.settings.normalCompaction;
  const overBudget =
    limits.budget < limits.capacity &&
    !summarize &&
    runtime.notesActive(ctx) &&
    measure(ledger).tokens >= limits.budget;
  return gateOf(ledger).next({
    type: "turn_ended",
    aborted,
    final: event.toolResults.length === 0 && event.outcome === "completed",
    summarize,
    overBudgetWithNote: overBudget && hasRecentNote(ledger, recentTail(ledger, limits)),
  }).actions[0];
}

function requestedRole({ toolResults }: TurnEndEvent): string | undefined {
  const details = toolResults.flatMap((result) => (result.toolName === NEW_CONTEXT ? [result.details] : []));
  return (details as ({ started?: boolean; role?: string } | undefined)[]).find((each) => each?.started)?.role;
}

async function perform(
  runtime: Runtime,
  windows: Windows,
  ctx: ExtensionContext,
  facts: Facts,
  event: TurnEndEvent,
  action: GateAction,
): Promise<Additions | undefined> {
  const requested = { by: "agent", reason: "requested", role: requestedRole(event) } as const;
  switch (action) {
    case "rollOverAndContinue":
      return { cut: await windows.plan(ctx, requested) };
    case "rollOverAndWait":
      return { cut: await windows.plan(ctx, { by: "user", reason: "compact" }) };
    case "rollOverWithTail":
      return {
        cut: await windows.plan(ctx, { by: "auto", reason: "budget" }, recentTail(runtime.ledger(ctx), facts.limits)),
      };
    case "summarizeThenContinue":
      // Our own tools end the run through their results. Any other sibling would carry it on.
      windows.summarizeWhenSettled(
        ctx,
        requested,
        event.toolResults.some((result) => result.isError || ![NOTES, NEW_CONTEXT].includes(result.toolName)),
      );
      return {};
    default:
      runtime.tell(ctx, "The agent saved no checkpoint, so the old window stays. Run /compact to ask again.");
      return undefined;
  }
}

function upkeep(
  runtime: Runtime,
  windows: Windows,
  ctx: ExtensionContext,
  facts: Facts,
  event: TurnEndEvent,
): Additions {
  const mayCut = !runtime.windowsYielded && !event.entries.some((draft) => draft.type === "compaction");
  const cut = foldAndCut(runtime, ctx, facts, mayCut);
  // After a final reply, a message waits for the next prompt: `pi -p` prints the answer only if it comes last.
  // And Pi could cut at a message of ours, and so summarise results that the model has not seen.
  if (cut || event.toolResults.length === 0 || windows.compactionIsDue(ctx, facts)) return { cut };
  const clean = event.toolResults.every((result) => !result.isError);
  return { messages: [notice(runtime, ctx, facts, false), reminder(runtime, ctx, facts, clean), roles(runtime, ctx)] };
}

async function additionsFor(
  runtime: Runtime,
  windows: Windows,
  event: TurnEndEvent,
  ctx: ExtensionContext,
): Promise<Additions> {
  // Esc during tools still reports the turn as completed.
  const aborted = event.outcome !== "completed" || ctx.signal?.aborted === true;
  windows.turnEnded(aborted);
  const facts = runtime.facts(ctx);
  const action = runtime.windowsYielded ? undefined : askGate(runtime, ctx, facts, event, aborted);
  try {
    const done = action && (await perform(runtime, windows, ctx, facts, event, action));
    const known = done?.cut && event.toolResults.length > 0 ? runtime.offeredRoles(ctx) : [];
    if (done) return { ...done, messages: known.length > 0 ? [announce(runtime, ctx, roleList(known))] : [] };
  } catch (error) {
    const why = `The new window was not opened, and the old one stays: ${messageOf(error)}`;
    runtime.tell(ctx, why);
    return { messages: [messageFor({ type: "rollover_failed", by: "auto" }, `[Context manager] ${why}`)] };
  }
  return aborted ? {} : upkeep(runtime, windows, ctx, facts, event);
}

export async function endTurn(
  runtime: Runtime,
  windows: Windows,
  event: TurnEndEvent,
  ctx: ExtensionContext,
): Promise<TurnEndEventResult> {
  const { cut, messages = [] } = await additionsFor(runtime, windows, event, ctx);
  const entries: SessionBoundaryDraft[] = [
    // The cut goes first, so that other extensions' messages land in the new window and are seen.
    ...(cut ? [{ type: "compaction" as const, ...compactionFor(cut) }] : []),
    ...event.entries,
    ...messages.flatMap((message) => (message ? [{ type: "custom_message" as const, ...message }] : [])),
  ];
  const continues = cut?.event.type === "rolled_over" && cut.event.reason === "requested";
  return continues ? { entries, continue: true } : { entries };
}

export function foldAndNotice(runtime: Runtime, event: BeforeAgentStartEvent, ctx: ExtensionContext): Opening {
  const facts = runtime.facts(ctx);
  autoFold(runtime, ctx, { ...facts, arrivingTokens: "prompt" in event ? tokensOfText(event.prompt) : 0 });
  return { message: notice(runtime, ctx, facts, true) };
}

export function remind(runtime: Runtime, ctx: ExtensionContext): Opening {
  return { message: reminder(runtime, ctx, runtime.facts(ctx)) };
}

export function listRoles(runtime: Runtime, ctx: ExtensionContext): Opening {
  return { message: roles(runtime, ctx) };
}
