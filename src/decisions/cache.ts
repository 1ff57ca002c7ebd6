import { timeOf } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { lastReply, measure } from "../projections/session/usage.ts";
import type { Facts } from "./facts.ts";

/** True when the next request pays for its whole input whether or not we fold. */
export function cacheIsLost(ledger: Ledger, facts: Facts): boolean {
  const reply = lastReply(ledger);
  if (!reply || !measure(ledger).fresh) return true;
  const { provider, model, timestamp } = reply.message;
  if (facts.model !== undefined && facts.model !== `${provider}/${model}`) return true;
  const warming = ledger.branch.entries
    .slice(reply.position + 1)
    .findLast((entry) => entry.type === "usage" && entry.kind === "cache_warm");
  return facts.nowMs - (warming ? timeOf(warming) : timestamp) > facts.cacheLifeMs;
}
