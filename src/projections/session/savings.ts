import type { SessionEntry } from "../../events/pi-types.ts";
import { formatNumber, percent, sum } from "../text.ts";
import type { Branch } from "./branch.ts";
import { chargesOf, Meter } from "./meter.ts";
import type { Charge } from "./stock-pi.ts";

/**
 * The one meaning of "saved": what stock Pi would have paid for input and summaries, less what was paid. Cache
 * rewrites, our tool declarations and the agent's calls to our tools all count against the package.
 */
export interface Savings {
  requests: number;
  /** Input, summed over every call. */
  tokens: number;
  stockTokens: number;
  savedTokens: number;
  usd: number;
  stockUsd: number;
  savedUsd: number;
  /** The largest request. */
  peakTokens: number;
  stockPeakTokens: number;
  /** Requests with no price, as on a subscription plan. They count in the tokens only. */
  unpricedRequests: number;
}

export function addUp(charges: readonly Charge[]): Savings {
  const requests = charges.filter((charge) => charge.isRequest);
  const total = (field: "tokens" | "stockTokens" | "usd" | "stockUsd"): number => sum(charges, (each) => each[field]);
  const peak = (field: "tokens" | "stockTokens"): number =>
    requests.reduce((largest, each) => Math.max(largest, each[field]), 0);
  return {
    requests: requests.length,
    tokens: total("tokens"),
    stockTokens: total("stockTokens"),
    savedTokens: total("stockTokens") - total("tokens"),
    usd: total("usd"),
    stockUsd: total("stockUsd"),
    savedUsd: total("stockUsd") - total("usd"),
    peakTokens: peak("tokens"),
    stockPeakTokens: peak("stockTokens"),
    unpricedRequests: requests.filter((charge) => charge.usd === 0).length,
  };
}

/** Of a branch, or of a whole file. It has no requests if the package never ran there. */
export function savingsOf(entries: readonly SessionEntry[]): Savings {
  return addUp(chargesOf(entries));
}

const meters = new WeakMap<Branch, { meter: Meter; entries: number }>();

/** The same for a branch that is still growing. Each entry is read only once. */
export function savingsSoFar(branch: Branch): Savings {
  const { meter, entries } = meters.get(branch) ?? { meter: new Meter(), entries: 0 };
  for (const entry of branch.entries.slice(entries)) meter.add(entry);
  meters.set(branch, { meter, entries: branch.entries.length });
  return addUp(meter.charges);
}

export function dollars(usd: number): string {
  const cents = Math.round(Math.abs(usd) * 100);
  const sign = usd < 0 && cents > 0 ? "-" : "";
  return `${sign}$${formatNumber(Math.floor(cents / 100))}.${String(cents % 100).padStart(2, "0")}`;
}

/** Completes "The package has ...": in dollars where there are prices, and else in tokens. */
export function savingWords({ savedUsd, stockUsd, savedTokens, stockTokens }: Savings): string {
  const [saved, whole] = stockUsd > 0 ? [savedUsd, stockUsd] : [savedTokens, stockTokens];
  const amount = stockUsd > 0 ? dollars(Math.abs(saved)) : `${formatNumber(Math.abs(saved))} tokens`;
  const share = percent(Math.abs(saved), whole);
  if (whole === 0 || share === "0%" || amount === dollars(0)) return "saved nothing yet";
  return saved > 0 ? `saved ${amount} (${share}) against stock Pi` : `cost ${amount} (${share}) more than stock Pi`;
}
