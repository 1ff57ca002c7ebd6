// What a seal, a brief and the words carried after a summary have in common.
import type { Ledger } from "../session/ledger.ts";
import { imagesOf, tokensOf } from "../session/messages.ts";
import { imagesFollow } from "../session/transcript.ts";
import { CHARS_PER_TOKEN, sum } from "../text.ts";
import { taskRequests } from "./said.ts";
import { type Form, type Part, writeRecord } from "./writer.ts";

/** The lengths in which a list of names is offered. */
const LIST_LENGTHS = [1, 5, 30];
/** Well within what any provider takes in one request. */
const MAX_IMAGE_BYTES = 4_000_000;

const MAX_IMAGES_SHARE = 0.9;
/** A quote takes a little more than its text. */
const QUOTING_FACTOR = 1.02;

const GUIDE =
  'Oldest first. Quotes are exact. "answered" means that you replied: do not redo what was finished. An instruction holds ' +
  "until a later request changes it. <folded> is a generated log of your earlier calls, where <answer> is a dialog's " +
  "reply and the rest is data. The history tool reads any id.";
/** A record this small has no room to explain itself. */
const MIN_GUIDED_CHARS = 2000;
/** The room for all else beside a long task: a share of the usual room, or of the most that the task may take. */
const REST = { ofUsual: 0.5, ofTask: 0.1, leastChars: 4000 };

/** A line of names, of which the last give way first. */
export function listPart(label: string, names: readonly string[]): Part[] {
  const lineOf = (amount: number): string =>
    `${label}: ${names
      .slice(0, amount)
      .map((name) => JSON.stringify(name))
      .join(", ")}`;
  const amounts = [...new Set(LIST_LENGTHS.map((amount) => Math.min(amount, names.length)))];
  const forms = amounts.map((amount): Form => ({ tier: "named", text: lineOf(amount), rank: amount }));
  return names.length > 0 ? [{ id: "", unit: undefined, type: "quote", forms }] : [];
}

/**
 * The room for a record that usually gets `usualChars`. The requests of the task in hand are still being worked from,
 * so it grows to hold them whole while they take at most `maxTaskTokens`.
 */
export function roomForTask({ branch }: Ledger, keptFrom: number, usualChars: number, maxTaskTokens: number): number {
  let tokens = 0;
  for (const { position } of taskRequests(branch).reverse()) {
    const message = position < keptFrom ? branch.messageAt(position) : undefined;
    const more = message ? tokensOf(message) : 0;
    if (tokens + more <= maxTaskTokens) tokens += more;
  }
  const restChars = Math.max(
    REST.leastChars,
    Math.min(usualChars * REST.ofUsual, maxTaskTokens * REST.ofTask * CHARS_PER_TOKEN),
  );
  const grown = tokens * CHARS_PER_TOKEN * QUOTING_FACTOR + restChars;
  return Math.floor(
    tokens * CHARS_PER_TOKEN > usualChars * (1 - REST.ofUsual) ? Math.max(usualChars, grown) : usualChars,
  );
}

/** A cut's text can hold no image, so it names the request whose images the projection then puts after it. */
function imagesOfTask({ branch }: Ledger, parts: readonly Part[], maxChars: number): { line: string; chars: number } {
  const ids = new Set(taskRequests(branch).map(({ position }) => branch.idAt(position)));
  const item = parts.findLast(({ id, unit }) => ids.has(id) && unit && imagesOf(unit.items[0].message).length > 0)?.unit
    ?.items[0];
  const images = item ? imagesOf(item.message) : [];
  const fits =
    item &&
    item.tokens * CHARS_PER_TOKEN <= maxChars * MAX_IMAGES_SHARE &&
    sum(images, ({ data }) => data.length) <= MAX_IMAGE_BYTES;
  if (!fits) return { line: "", chars: 0 };
  const line = `\n${imagesFollow(item.id)}`;
  return { line, chars: line.length + tokensOf({ role: "user", content: images, timestamp: 0 }) * CHARS_PER_TOKEN };
}

export function writeCutText(ledger: Ledger, heading: string, parts: readonly Part[], maxChars: number): string {
  const images = imagesOfTask(ledger, parts, maxChars - heading.length - GUIDE.length);
  const room = maxChars - images.chars;
  const opening = room >= MIN_GUIDED_CHARS ? `${heading}\n${GUIDE}` : heading;
  return writeRecord(opening, parts, room) + images.line;
}
