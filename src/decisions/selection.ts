import type { Actor } from "../events/schema.ts";
import { numbersAreStale } from "../projections/recall/listing.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type { Item, Unit } from "../projections/session/transcript.ts";
import { clip } from "../projections/text.ts";
import { isRefusal, type Refusal, refuse } from "./facts.ts";

const MAX_RANGE_CHARS = 4000;

const EXAMPLE = 'Use numbers from list, such as "3", "3-10" or "3,5,7", or "all".';

export interface Selection {
  /** How many messages the range named. */
  asked: number;
  /** Those messages, grown to whole exchanges, in order. */
  units: Unit[];
  /** The range was `all`. */
  all: boolean;
}

function parse(range: string, items: readonly Item[]): Item[] | Refusal {
  const picked = new Set<Item>();
  for (const part of range.split(",")) {
    const match = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(part);
    const ends = [Number(match?.[1]), Number(match?.[2] ?? match?.[1])];
    const first = Math.min(...ends);
    if (!(first >= 1))
      return refuse("bad-range", `${JSON.stringify(clip(part, 40))} is not a valid part of a range. ${EXAMPLE}`);
    for (const item of items.slice(first - 1, Math.max(...ends))) picked.add(item);
  }
  if (picked.size > 0) return [...picked];
  return refuse("bad-range", `There is no such message: the last is ${items.length}. Call list to see the numbers.`);
}

/** Resolves numbers to messages. `all` means the messages numbered below `allBelow`. */
export function select(ledger: Ledger, by: Actor, range: string | undefined, allBelow: number): Selection | Refusal {
  const { items, units } = ledger.view.transcript;
  if (!range?.trim()) return refuse("bad-range", `This action needs a range. ${EXAMPLE}`);
  if (range.length > MAX_RANGE_CHARS) {
    return refuse("bad-range", `The range is longer than ${MAX_RANGE_CHARS} characters. Split it over several calls.`);
  }
  const all = range.trim().toLowerCase() === "all";
  const picked = all ? items.slice(0, allBelow - 1) : parse(range, items);
  if (isRefusal(picked)) return picked;
  if (!all && by === "agent" && numbersAreStale(ledger, picked)) {
    return refuse(
      "renumbered",
      "A compaction has renumbered the messages since you saw these numbers. Call list again.",
    );
  }
  const touched = new Set(picked.map((item) => item.unit));
  return { asked: picked.length, units: units.filter((unit) => touched.has(unit)), all };
}

export function idsOf(units: readonly Unit[]): string[] {
  return units.flatMap((unit) => unit.items.map((item) => item.id));
}
