import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { CompactionSettings } from "../../decisions/limits.ts";
import type { Boundaries } from "../../host/boundaries.ts";
import { verdictOf } from "../../host/compactions.ts";
import { summaryOrStop } from "../../host/fail-safe.ts";
import type { Journal } from "../../host/journal.ts";
import { filterCompaction } from "../../host/projection-hooks.ts";
import { host } from "../../pi.ts";

interface OmpCompactionSettings extends CompactionSettings {
  thresholdTokens: number;
  thresholdPercent: number;
}

/** What OMP keeps of the last compaction besides its text: images of the transcript, or a provider's own summary. */
type Preparation = SessionBeforeCompactEvent["preparation"] & { previousPreserveData?: object };

const MIN_RESERVE_SHARE = 0.15;
const DEFAULT_RESERVE_TOKENS = 16_384;

/** OMP's threshold, in Pi's terms. */
export function ompCompactionSettings(model: Model<Api> | undefined): CompactionSettings {
  const { settings } = host as unknown as { settings: { getGroup(name: string): OmpCompactionSettings } };
  const { thresholdTokens, thresholdPercent, reserveTokens, keepRecentTokens } = settings.getGroup("compaction");
  const capacity = model?.contextWindow;
  if (!capacity) return { keepRecentTokens };
  const share = Math.floor(capacity * MIN_RESERVE_SHARE);
  const reserve = Math.max(share, reserveTokens ?? DEFAULT_RESERVE_TOKENS);
  const byReserve = capacity - (reserve < capacity - share ? reserve : share);
  const byPercent = thresholdPercent > 0 ? Math.floor((capacity * thresholdPercent) / 100) : byReserve;
  return {
    reserveTokens: Math.max(1, capacity - (thresholdTokens > 0 ? thresholdTokens : byPercent)),
    keepRecentTokens,
  };
}

/** For Anthropic, OMP caches nothing after a message that an extension put in, so a fold costs more than it saves. */
export function foldsBreakCache(ctx: ExtensionContext): boolean {
  return ctx.model?.api === "anthropic-messages";
}

/** OMP measures what it holds, not what is sent, so its threshold comes although folds have kept the requests small. */
export function watchOmpCompaction(pi: ExtensionAPI, journal: Journal, boundaries: Boundaries): void {
  // OMP gives the reason in events of its own.
  const on = pi.on.bind(pi) as (name: string, handler: (event: { reason?: string }) => void) => void;
  let reason: string | undefined;
  for (const name of ["auto_compaction_start", "auto_compaction_end"]) {
    on(name, (event) => {
      reason = event.reason;
    });
  }

  pi.on("session_before_compact", (event, ctx) =>
    summaryOrStop(ctx, async () => {
      const preparation: Preparation = event.preparation;
      const fold = reason === "threshold" && !foldsBreakCache(ctx) && !preparation.previousPreserveData;
      const outcome = await boundaries.cross(ctx, { type: "host_full" }, { fold, cut: "natively" });
      filterCompaction(journal.read(ctx), event);
      // If the last summary is hidden, OMP must not read its images or the provider's copy of it either.
      if (preparation.previousSummary === undefined) preparation.previousPreserveData = undefined;
      return verdictOf(outcome, event);
    }),
  );
}
