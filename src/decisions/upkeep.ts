import type { EventOf } from "../events/schema.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { decideAutoFold } from "./auto-fold.ts";
import { needsSeal, type PlannedCut, planSeal } from "./cuts.ts";
import type { Facts } from "./facts.ts";

/** At the end of a turn: folds, and gives the seal that is due, if one is. `record` must advance the ledger. */
export function foldAndSeal(
  ledger: Ledger,
  facts: Facts,
  record: (fold: EventOf<"folded">) => void,
  maySeal = true,
): PlannedCut | undefined {
  const fold = (sealing: boolean): boolean => {
    const event = decideAutoFold(ledger, facts, sealing);
    if (event) record(event);
    return event !== undefined;
  };
  fold(false);
  const seal = maySeal && needsSeal(ledger, facts.limits) ? planSeal(ledger, facts) : undefined;
  // The seal breaks the cache, so whatever else can fold goes with it.
  return seal && fold(true) ? planSeal(ledger, facts) : seal;
}
