import { formatNumber, unquoted } from "../projections/text.ts";
import { type Refusal, refuse } from "./facts.ts";

/** Shorter text would also match ordinary words and code, and this cannot be undone. */
const MIN_CHARS = 8;
const MAX_CHARS = 20_000;

/** The text that the user means. People paste it with a line end, or in quotes. */
export function textToForget(typed: string, marker: string): { text: string } | Refusal {
  const text = unquoted(typed.trim()).trim();
  if (text.length < MIN_CHARS) {
    const why = "it could match ordinary words, and forgetting cannot be undone";
    return refuse("too-short", `Nothing changed: give at least ${MIN_CHARS} characters. With fewer, ${why}.`);
  }
  if (text.length > MAX_CHARS) {
    const next = "Forget its secret parts, or take the message out with /ledger remove.";
    return refuse("too-long", `Nothing changed: give at most ${formatNumber(MAX_CHARS)} characters. ${next}`);
  }
  if (marker.includes(text)) return refuse("is-marker", `Nothing changed: that is part of the marker ${marker}.`);
  return { text };
}
