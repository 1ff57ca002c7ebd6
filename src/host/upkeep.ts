import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { decideAutoFold } from "../decisions/auto-fold.ts";
import { type PlannedCut, planAnchor } from "../decisions/cuts.ts";
import type { Facts } from "../decisions/facts.ts";
import { type Announcement, decideNotice, decideReminder, decideRoleList } from "../decisions/notices.ts";
import { foldAndSeal } from "../decisions/upkeep.ts";
import { measure } from "../projections/session/usage.ts";
import { messageFor } from "./journal.ts";
import type { Runtime } from "./runtime.ts";

export type Message = ReturnType<typeof messageFor>;

/** Gives the message that carries an announcement. One with nothing to say is appended at once. */
export function announce(
  runtime: Runtime,
  ctx: ExtensionContext,
  announcement: Announcement | undefined,
): Message | undefined {
  if (announcement?.text !== undefined) return messageFor(announcement.event, announcement.text);
  if (announcement) runtime.journal.append(ctx, announcement.event);
  return undefined;
}

export function autoFold(runtime: Runtime, ctx: ExtensionContext, facts: Facts, sealing = false): void {
  const fold = runtime.settings.autoFold ? decideAutoFold(runtime.ledger(ctx), facts, sealing) : undefined;
  if (fold) runtime.journal.append(ctx, fold);
}

export function notice(
  runtime: Runtime,
  ctx: ExtensionContext,
  facts: Facts,
  promptArriving: boolean,
  /** Estimated tokens of tool results that the host has yet to save. */
  unsavedTokens = 0,
): Message | undefined {
  const ledger = runtime.ledger(ctx);
  const situation = {
    percents: runtime.canManage() ? runtime.settings.noticePercents : [],
    canFold: facts.historyAvailable,
    canSummarize: runtime.canSummarize(ctx),
    promptArriving,
  };
  const usage = measure(ledger);
  const tokens = Math.round(usage.tokens + unsavedTokens * usage.ratio);
  return announce(runtime, ctx, decideNotice(ledger, { ...usage, tokens }, facts.limits, situation));
}

export function roles(runtime: Runtime, ctx: ExtensionContext): Message | undefined {
  return runtime.canRequestWindow(ctx)
    ? announce(runtime, ctx, decideRoleList(runtime.ledger(ctx), runtime.roles(ctx)))
    : undefined;
}

export function reminder(
  runtime: Runtime,
  ctx: ExtensionContext,
  facts: Facts,
  cleanToolResults = false,
): Message | undefined {
  if (!runtime.canRequestWindow(ctx)) return undefined;
  const ledger = runtime.ledger(ctx);
  const turn = { taskBoundaryTokens: runtime.settings.taskBoundaryReminder, cleanToolResults };
  return announce(runtime, ctx, decideReminder(ledger, measure(ledger), facts.limits, turn));
}

/** Folds, and gives the cut that is due, if one is. `mayCut` is false when another extension is compacting. */
export function foldAndCut(
  runtime: Runtime,
  ctx: ExtensionContext,
  facts: Facts,
  mayCut: boolean,
): PlannedCut | undefined {
  const { settings } = runtime;
  const ledger = runtime.ledger(ctx);
  const anchor = mayCut && !settings.normalCompaction ? planAnchor(ledger) : undefined;
  if (anchor || !settings.autoFold) return anchor;
  return foldAndSeal(ledger, facts, (fold) => runtime.journal.append(ctx, fold), mayCut);
}
