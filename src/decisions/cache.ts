import { timeOf } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { growthOf, lastReply } from "../projections/session/usage.ts";
import type { Facts } from "./facts.ts";

/** True when the next request pays for its whole input whether or not we fold. */
export function cacheIsLost(ledger: Ledger, facts: Facts): boolean {
  const { branch } = ledger;
  const reply = lastReply(ledger);
  if (!reply) return true;
  let usedMs = reply.message.timestamp;
  for (const entry of branch.entries.slice(reply.position + 1)) {
    if (entry.type === "model_change") return true;
    if (entry.type === "usage" && entry.kind === "cache_warm") usedMs = timeOf(entry);
  }
  return (
    facts.nowMs - usedMs > facts.cacheLifeMs ||
    branch.eventsAfter(reply.position).some(({ event }) => growthOf(event) !== 0)
  );
}
