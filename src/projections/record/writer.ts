// The one writer behind a fold's log, a seal, a brief, and the words carried after a summary.
import type { Unit } from "../session/transcript.ts";
import { clip, count, fence, sum } from "../text.ts";
import { nameOmitted } from "./quotes.ts";

/**
 * What a record holds, in order of priority. `share` is the most of the room that a tier may take. `chars` bounds
 * the tiers that would otherwise grow for ever, since a record is paid for again in every request.
 */
const TIERS = {
  /** A little room is set aside, so that no long request can crowd out the last answer, list and acts altogether. */
  latest: { share: 0.4, chars: 1500 },
  request: { share: 1 },
  checkpoint: { share: 1 },
  opening: { share: 0.2 },
  plan: { share: 0.5 },
  since: { share: 0.4, chars: 16_000 },
  named: { share: 0.1 },
  instructions: { share: 0.6 },
  progress: { share: 0.2, chars: 1500 },
  lately: { share: 0.2 },
  words: { share: 1 },
  pinned: { share: 1 },
  standing: { share: 1 },
  happened: { share: 0.4, chars: 5000 },
  findings: { share: 0.4, chars: 6000 },
  replies: { share: 1 },
  outcomes: { share: 0.3, chars: 2500 },
  remarks: { share: 0.3, chars: 1500 },
} satisfies Record<string, { share: number; chars?: number }>;

export type Tier = keyof typeof TIERS;

/** The tiers that may be shortened but never left out. */
const ESSENTIAL: readonly Tier[] = ["request", "checkpoint"];

/** One way to show a part. Of two that both fit, the longer is shown. */
export interface Form {
  tier: Tier;
  text: string;
  /** For text that is better shortened than left out. */
  shortened?: (maxChars: number) => string;
  /** Within a tier the lowest goes first, and then the newest. */
  rank?: number;
}

/** One thing that a record may hold. */
export interface Part {
  id: string;
  unit: Unit | undefined;
  /** A `call` that is left out is counted, a `quote` is named, and an `aside` goes unmentioned. */
  type: "call" | "aside" | "quote";
  forms: Form[];
}

export type Chosen = Map<Part, string>;

/** The forms of each tier, in the order in which they get room. */
type Offers = Map<Tier, { part: Part; form: Form }[]>;

/** A tier's text may be shortened to no less than this, unless it is essential. */
const MIN_SHORTENED_CHARS = 300;

/** Text that cannot be whole in any case leaves some of the room to what follows it. */
const SHORTENED_SHARE = 0.7;
/** Less room than this is too little to share. */
const UNSHARED_CHARS = 600;
/** All floors together take at most `total` of the room. Within that, one takes `each` of it, or `chars` if that is more. */
const FLOORS = { total: 0.5, each: 0.05, chars: 1000 };
/** The room for the ids of quotes that were left out. */
const OMITTED = { share: 0.05, chars: 2000 };
/** A record that came out too long loses this share of the excess, counted as at least `leastExcess` of its room. */
const SHRINKING = { share: 0.5, leastExcess: 0.01 };

export function offersOf(parts: readonly Part[]): Offers {
  const offers = parts.flatMap((part) => part.forms.map((form) => ({ part, form }))).reverse();
  offers.sort((a, b) => (a.form.rank ?? 0) - (b.form.rank ?? 0));
  return Map.groupBy(offers, ({ form }) => form.tier);
}

/** Each essential, and the opening request, keeps a floor that the ones ahead of it must leave. */
function floorsOf(offers: Offers, roomChars: number): Map<Form, number> {
  const forms = [...ESSENTIAL, "opening" as const].flatMap((tier) => offers.get(tier) ?? []).map(({ form }) => form);
  const floor = Math.min((roomChars * FLOORS.total) / forms.length, Math.max(roomChars * FLOORS.each, FLOORS.chars));
  return new Map(forms.map((form) => [form, Math.min(form.text.length + 1, floor)]));
}

function fit(form: Form, maxChars: number): string | undefined {
  if (form.text.length <= maxChars) return form.text;
  const text =
    (maxChars >= MIN_SHORTENED_CHARS || ESSENTIAL.includes(form.tier)) &&
    form.shortened?.(Math.floor(Math.max(maxChars * SHORTENED_SHARE, Math.min(maxChars, UNSHARED_CHARS))));
  return text && text.length <= maxChars ? text : undefined;
}

export function choose(offers: Offers, roomChars: number): Chosen {
  const chosen: Chosen = new Map();
  const floors = floorsOf(offers, roomChars);
  let reserved = sum([...floors.values()], (floor) => floor);
  let left = roomChars;
  for (const [tier, limit] of Object.entries(TIERS) as [Tier, { share: number; chars?: number }][]) {
    let allowed = Math.min(roomChars * limit.share, limit.chars ?? roomChars);
    for (const { part, form } of offers.get(tier) ?? []) {
      reserved -= floors.get(form) ?? 0;
      const paid = chosen.get(part)?.length ?? -1;
      const text = fit(form, Math.min(allowed, left - reserved) + paid);
      if (text === undefined || text.length <= paid) continue;
      chosen.set(part, text);
      allowed -= text.length - paid;
      left -= text.length - paid;
    }
  }
  return chosen;
}

/** The body of a log: the parts that were chosen, after a count of the calls that were not. */
export function logBody(parts: readonly Part[], chosen: Chosen): string {
  const out = parts.filter((part) => part.type === "call" && !chosen.has(part));
  const range = out.length > 1 ? `${out[0]?.id} to ${out.at(-1)?.id}` : out[0]?.id;
  const lines = parts.flatMap((part) => chosen.get(part) ?? []);
  return (range ? [`${range}: ${count(out.length, "call")} not listed`, ...lines] : lines).join("\n");
}

function render(parts: readonly Part[], chosen: Chosen, namesChars: number): string[] {
  const blocks: string[] = [];
  const work: Part[] = [];
  const closeLog = (): void => {
    const body = logBody(work.splice(0), chosen);
    if (body) blocks.push(fence("folded", "", body));
  };
  for (const part of parts) {
    if (part.type !== "quote") work.push(part);
    else if (chosen.has(part)) {
      closeLog();
      blocks.push(chosen.get(part) as string);
    }
  }
  closeLog();
  const omitted = parts.filter((part) => part.type === "quote" && part.id && !chosen.has(part)).map(({ id }) => id);
  return [nameOmitted("Not shown", omitted, namesChars), ...blocks];
}

/** A record that stands by itself, in at most `maxChars`. */
export function writeRecord(heading: string, parts: readonly Part[], maxChars: number): string {
  const namesChars = Math.min(OMITTED.chars, maxChars * OMITTED.share);
  const offers = offersOf(parts);
  // What the wrappers and the counts take depends on what is chosen, so the room shrinks until all of it fits.
  for (let room = maxChars - heading.length; room > 0; ) {
    const text = [heading, ...render(parts, choose(offers, room), namesChars)].filter(Boolean).join("\n");
    room -= Math.max(text.length - maxChars, maxChars * SHRINKING.leastExcess) * SHRINKING.share + 1;
    if (text.length <= maxChars) return text.toWellFormed();
  }
  return clip(heading, maxChars);
}
