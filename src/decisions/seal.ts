import type { EventOf } from "../events/schema.ts";
import { roomForTask } from "../projections/record/cut-text.ts";
import { writeSeal } from "../projections/record/seal.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type { Unit } from "../projections/session/transcript.ts";
import { measure } from "../projections/session/usage.ts";
import { managedTokens } from "../projections/session/view.ts";
import { CHARS_PER_TOKEN, sum } from "../projections/text.ts";
import { foldsUnasked } from "./auto-fold.ts";
import type { PlannedCut } from "./cuts.ts";
import type { Facts } from "./facts.ts";
import { newestExchange } from "./manage.ts";

/** A quarter of the budget, less a margin for Pi's wrapper and for escapes on the wire. */
const TEXT_SHARE = 0.235;
/** The seal and the tail after it leave a quarter of the capacity to work in. */
const FILLED_SHARE = 0.75;
const MAX_TAIL_SHARE = 0.5;
/** A request of up to this share of the capacity still leaves room to work, so the seal grows to hold it whole. */
const WHOLE_REQUEST_SHARE = 0.7;
/** A seal that frees less than this share would be needed again at once, and break the cache on every turn. */
const MIN_FREED_SHARE = 0.1;

/** A routine seal cuts at the oldest exchange still in use. One that has to make room cuts through chat as well. */
type Reach = "at-work" | "anywhere";

function firstKept(ledger: Ledger, facts: Facts, maxTailTokens: number, reach: Reach): Unit | undefined {
  const { view } = ledger;
  const { units, items, activeFrom, cut } = view.transcript;
  // The seal's text repeats pins, skills and the checkpoint, so they need not hold the cut back.
  const inUse = foldsUnasked(ledger);
  const mayOpenTail = (unit: Unit): boolean =>
    inUse(unit) || (reach === "anywhere" && unit.items[0].message.role === "user");
  const last = newestExchange(view) ?? items[activeFrom - 1]?.unit;
  let tail = sum(units, (unit) => unit.tokens);
  for (const unit of units) {
    const isHead = cut !== undefined && unit === units[0];
    const fits = tail <= maxTailTokens || !facts.historyAvailable;
    if (!isHead && (unit === last || (fits && mayOpenTail(unit)))) return unit;
    tail -= unit.tokens;
  }
  return undefined;
}

/** Where a seal would cut, the room for its text, and the most that the text may take if it is to be worth while. */
function placeSeal(
  ledger: Ledger,
  facts: Facts,
  reach: Reach,
): { position: number; roomChars: number; worthChars: number } | undefined {
  const { view, branch } = ledger;
  const { units, systemTokens } = view.transcript;
  const { ratio } = measure(ledger);
  const [capacity, budget] = [facts.limits.capacity / ratio, facts.limits.budget / ratio];
  const roomAt = (position: number): number =>
    roomForTask(ledger, position, budget * TEXT_SHARE * CHARS_PER_TOKEN, capacity * WHOLE_REQUEST_SHARE);
  const room = roomAt(branch.entries.length) / CHARS_PER_TOKEN;
  const kept = firstKept(ledger, facts, Math.min(capacity * FILLED_SHARE - room, capacity * MAX_TAIL_SHARE), reach);
  if (!kept) return undefined;
  const [{ position }] = kept.items;
  const index = units.indexOf(kept);
  const sentTail = sum(units.slice(index), (unit) => (view.fates.has(unit) ? 0 : unit.tokens));
  // A routine seal is to shrink what Pi holds, and the other kind what is sent.
  const dropped =
    reach === "at-work"
      ? sum(units.slice(0, index), (unit) => unit.tokens)
      : managedTokens(view) - systemTokens - sentTail;
  const worthChars = (dropped - capacity * MIN_FREED_SHARE) * CHARS_PER_TOKEN;
  return worthChars < 0 ? undefined : { position, roomChars: roomAt(position), worthChars };
}

export function planSeal(
  ledger: Ledger,
  facts: Facts,
  reach: Reach = "at-work",
): PlannedCut<EventOf<"sealed">> | undefined {
  const place = placeSeal(ledger, facts, reach);
  if (!place) return undefined;
  const text = writeSeal(ledger, place.position, place.roomChars);
  const firstKeptId = ledger.branch.idAt(place.position);
  return text.length > place.worthChars ? undefined : { event: { type: "sealed", by: "auto" }, text, firstKeptId };
}

/** Whether `planSeal` would give a routine seal. That is mostly known without writing it. */
export function canSeal(ledger: Ledger, facts: Facts): boolean {
  const place = placeSeal(ledger, facts, "at-work");
  return !!place && (place.roomChars <= place.worthChars || planSeal(ledger, facts) !== undefined);
}
