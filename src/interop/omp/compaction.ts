import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { type PlannedCut, planSeal } from "../../decisions/cuts.ts";
import type { Facts } from "../../decisions/facts.ts";
import type { CompactionSettings } from "../../decisions/limits.ts";
import { compactionFor } from "../../host/journal.ts";
import { filterCompaction } from "../../host/projection-hooks.ts";
import type { Runtime } from "../../host/runtime.ts";
import { autoFold } from "../../host/upkeep.ts";
import type { CompactionVerdict } from "../../host/windows.ts";
import { host } from "../../pi.ts";
import { measure } from "../../projections/session/usage.ts";

interface OmpCompactionSettings extends CompactionSettings {
  thresholdTokens: number;
  thresholdPercent: number;
}

/** What OMP keeps of the last compaction besides its text: images of the transcript, or a provider's own summary. */
type Preparation = SessionBeforeCompactEvent["preparation"] & { previousPreserveData?: object };

const MIN_RESERVE_SHARE = 0.15;
const DEFAULT_RESERVE_TOKENS = 16_384;
/** OMP takes a compaction as failed unless it ends well under the threshold. A seal fills three quarters of this share. */
const SEAL_SHARE = 0.7;

/** OMP's threshold, in Pi's terms. */
export function ompCompactionSettings(model: Model<Api> | undefined): CompactionSettings {
  const { settings } = host as unknown as { settings: { getGroup(name: string): OmpCompactionSettings } };
  const { thresholdTokens, thresholdPercent, reserveTokens, keepRecentTokens } = settings.getGroup("compaction");
  const window = model?.contextWindow;
  if (!window) return { keepRecentTokens };
  const share = Math.floor(window * MIN_RESERVE_SHARE);
  const reserve = Math.max(share, reserveTokens ?? DEFAULT_RESERVE_TOKENS);
  const byReserve = window - (reserve < window - share ? reserve : share);
  const byPercent = thresholdPercent > 0 ? Math.floor((window * thresholdPercent) / 100) : byReserve;
  return { reserveTokens: Math.max(1, window - (thresholdTokens > 0 ? thresholdTokens : byPercent)), keepRecentTokens };
}

/** OMP sets no cache breakpoint after a message that an extension put in, so there a fold's log costs more than it saves. */
export function foldsBreakCache(ctx: ExtensionContext): boolean {
  return ctx.model?.api === "anthropic-messages";
}

/** With no history on offer, nothing folds by itself and no notice suggests a fold. */
export function upkeepFacts(runtime: Runtime, ctx: ExtensionContext): Facts {
  return { ...runtime.facts(ctx), ...(foldsBreakCache(ctx) && { historyAvailable: false }) };
}

/** OMP measures what it holds, not what is sent, so its threshold comes although folds have kept the requests small. */
function sealInstead(runtime: Runtime, ctx: ExtensionContext, preparation: Preparation): PlannedCut | undefined {
  if (!runtime.settings.autoFold || foldsBreakCache(ctx) || preparation.previousPreserveData) return undefined;
  const { branch } = runtime.ledger(ctx);
  // A seal repeats what came since the last summary, and would bring back what the user has cleared.
  if (branch.clearedAt > (branch.cuts.findLast((cut) => cut.kind !== "seal")?.position ?? 0)) return undefined;
  const facts = runtime.facts(ctx);
  autoFold(runtime, ctx, facts, true);
  const ledger = runtime.ledger(ctx);
  const window = facts.limits.threshold * SEAL_SHARE;
  if (!ledger.view.standIns.some(({ kind }) => kind === "folded") || measure(ledger).tokens > window) return undefined;
  return planSeal(ledger, {
    ...facts,
    limits: { ...facts.limits, capacity: window, budget: Math.min(window, facts.limits.budget) },
  });
}

export function watchOmpCompaction(runtime: Runtime): void {
  const { pi } = runtime;
  // OMP gives the reason in events of its own.
  const on = pi.on.bind(pi) as (name: string, handler: (event: { reason?: string }) => void) => void;
  let reason: string | undefined;
  for (const name of ["auto_compaction_start", "auto_compaction_end"]) {
    on(name, (event) => {
      reason = event.reason;
    });
  }

  pi.on("session_before_compact", (event, ctx): CompactionVerdict => {
    const preparation: Preparation = event.preparation;
    try {
      const seal = reason === "threshold" ? sealInstead(runtime, ctx, preparation) : undefined;
      return (
        seal &&
        ({ compaction: { ...compactionFor(seal), tokensBefore: preparation.tokensBefore } } as CompactionVerdict)
      );
    } finally {
      filterCompaction(runtime, event, ctx);
      // The last summary is hidden, so its other forms must not be read either.
      if (preparation.previousSummary === undefined) preparation.previousPreserveData = undefined;
    }
  });
}
