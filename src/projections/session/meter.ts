import type { SessionEntry } from "../../events/pi-types.ts";
import { timeOf } from "./branch.ts";
import { PriceList } from "./recorded-prices.ts";
import { type Charge, START, step, type Walk } from "./stock-pi.ts";

/** The entries from which a second branch starts. */
function forksIn(entries: readonly SessionEntry[]): Set<string | null> {
  return new Set(entries.flatMap(({ parentId }, index) => (parentId === entries[index - 1]?.id ? [] : parentId)));
}

/** Prices a session's calls as its entries come. */
export class Meter {
  #walk: Walk = { ...START };
  readonly #prices = new PriceList();
  readonly #all: Charge[] = [];
  readonly #withPackage: Charge[] = [];
  #savesTools = false;
  #packageSeen = false;

  add(entry: SessionEntry): void {
    const amounts = step(this.#walk, entry, this.#prices);
    this.#savesTools ||= this.#walk.system > 0;
    this.#packageSeen ||= this.#walk.packageSeen;
    if (!amounts) return;
    const charge = { id: entry.id, timeMs: timeOf(entry), ...amounts };
    this.#all.push(charge);
    if (this.#walk.packageSeen) this.#withPackage.push(charge);
  }

  /** Gives a function that brings the meter back to this point, for another branch. The charges stay. */
  mark(): () => void {
    const walk = { ...this.#walk };
    return () => {
      this.#walk = { ...walk };
    };
  }

  /** The calls made while the package ran. OMP and old versions of Pi save no tools, so there any event shows that. */
  get charges(): readonly Charge[] {
    return this.#savesTools || !this.#packageSeen ? this.#withPackage : this.#all;
  }
}

/**
 * `entries` is a branch, or a whole file with all its branches. After a lost line it goes on from the line above, since
 * what came before was paid for too.
 */
export function chargesOf(entries: readonly SessionEntry[]): readonly Charge[] {
  const meter = new Meter();
  const forks = forksIn(entries);
  const waysBack = new Map<string | null, () => void>([[null, meter.mark()]]);
  for (const [index, entry] of entries.entries()) {
    if (entry.parentId !== entries[index - 1]?.id) waysBack.get(entry.parentId)?.();
    meter.add(entry);
    if (forks.has(entry.id)) waysBack.set(entry.id, meter.mark());
  }
  return meter.charges;
}
