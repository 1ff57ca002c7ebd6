import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Facts } from "../decisions/facts.ts";
import { NEW_CONTEXT } from "../events/names.ts";
import { hasEnoughHistory } from "../host/compactions.ts";
import { type FactsOf, physicalModel } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import type { Offers } from "../host/offers.ts";
import { resolveRole } from "../host/role-switch.ts";
import type { Settings } from "../host/settings.ts";
import type { AnswerTo } from "../machines/gate.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { askGate } from "../projections/session/machines.ts";
import { measure } from "../projections/session/usage.ts";
import { accepted, toolResult } from "./answers.ts";
import { argumentObject } from "./arguments.ts";

const SAVE_FIRST = "Save a non-empty checkpoint with notes write, then call new_context as your next tool call.";

const REPLIES: Record<AnswerTo<"new_context">, { message: string; refuses?: true }> = {
  accept: { message: "The new window opens after this turn." },
  reportPending: { message: "A new window is already on its way. End your reply once the checkpoint is saved." },
  reportTooSmall: { message: "There is too little history for a new window. Carry on in this one." },
  refuseUnused: {
    message: "This window has only just begun, so any request for a new one is already done. Carry on with the task.",
    refuses: true,
  },
  refuseUnsaved: { message: `No checkpoint note was saved just before this call. ${SAVE_FIRST}`, refuses: true },
  refuseFailed: { message: `A notes write just failed or did not finish. ${SAVE_FIRST}`, refuses: true },
};

export function parseRole(raw: unknown): { role?: string } {
  const { role, ...rest } = argumentObject(NEW_CONTEXT, raw);
  const unknown = Object.keys(rest).find((name) => rest[name]);
  if (unknown)
    throw new Error(
      `Unknown field ${JSON.stringify(unknown)}. new_context takes only role; put the checkpoint in notes.`,
    );
  if (role && typeof role !== "string") throw new Error("new_context: role must be the id of a role, or left out.");
  return role ? { role: role as string } : {};
}

export function requestWindow(
  { journal, factsOf, offers }: { journal: Journal; factsOf: FactsOf; offers: Offers },
  { newWindowRequests, normalCompaction }: Settings,
  raw: unknown,
  ctx: ExtensionContext,
): AgentToolResult<unknown> {
  const ledger = journal.read(ctx);
  if (!offers.hasNewWindows(ctx)) throw new Error("New windows are turned off. Carry on in this one.");
  const { role } = parseRole(raw);
  if (role !== undefined) accepted(resolveRole(offers, ctx, role));
  const enoughHistory =
    newWindowRequests === "unrestricted" || hasEnoughHistory(ledger, factsOf(ctx).limits.keepRecent);
  const answer = askGate(ledger, { type: "new_context", enoughHistory });
  const { message, refuses } = REPLIES[answer];
  if (refuses) throw new Error(message);
  const started = answer === "accept";
  const result = toolResult({ value: { started, message }, details: { started, ...(role && { role }) } });
  return started && normalCompaction ? { ...result, terminate: true } : result;
}

export function reportRemaining(ledger: Ledger, { limits }: Facts, ctx: ExtensionContext): AgentToolResult<unknown> {
  if (!physicalModel(ctx, ledger)?.contextWindow)
    return toolResult({ value: { contextWindow: null, remainingTokens: null, remainingPercent: null } });
  const contextWindow = limits.budget;
  const remainingTokens = Math.max(0, contextWindow - measure(ledger).tokens);
  const remainingPercent = Math.round((remainingTokens * 1000) / contextWindow) / 10;
  return toolResult({ value: { contextWindow, remainingTokens, remainingPercent } });
}
