import { type Block, blocksOf, blockText, imagesOf } from "../session/messages.ts";
import type { Unit } from "../session/transcript.ts";
import { count, fence, formatNumber, sliceText } from "../text.ts";

/** Of a shortened text, this share is its start, and the rest its end. */
const HEAD_SHARE = 0.4;
/** The words around a list of ids, and how many ids tell how long one is. */
const WORDING_CHARS = 50;
const SAMPLED_IDS = 200;

/** Text from the session, to be repeated inside a brief or a seal. */
export interface Quote {
  /** Shown in the tag: whose words these are, and where they are kept. */
  attributes: string;
  text: string;
  /** The call that returns all of it. */
  pointer: string;
}

export function renderQuote(quote: Quote): string {
  return fence("quote", quote.attributes, quote.text.toWellFormed());
}

/** A message or an exchange in full, less its reasoning. */
export function quoteUnit({ items }: Pick<Unit, "items">, from: string): Quote {
  const [{ id }] = items;
  const isQuoted = ({ type }: Block): boolean => type !== "thinking" && (type !== "image" || from !== "user");
  const images = items
    .filter(({ message }) => imagesOf(message).length > 0)
    .map((item) => `${count(imagesOf(item.message).length, "image")} in history item ${item.id}`);
  const attached = images.length > 0 ? ` attached="${images.join(", ")}"` : "";
  return {
    attributes: `from="${from}" id=${JSON.stringify(id)}${attached}`,
    text: items.map(({ message }) => blocksOf(message).filter(isQuoted).map(blockText).join("\n")).join("\n"),
    pointer: `history read ${id}`,
  };
}

/** Keeps both ends: a request opens with the task, and a report or an appended note closes with what counts. */
export function bothEnds(text: string, maxChars: number, gap: string): string {
  if (text.length <= Math.max(maxChars, gap.length)) return text;
  const kept = Math.max(0, maxChars - gap.length - 1);
  const head = Math.ceil(kept * HEAD_SHARE);
  return sliceText(text, 0, head) + gap + sliceText(text, text.length - (kept - head));
}

/** Gives fenced text in any size, with a pointer to the rest. */
export function shortenedBy(
  label: string,
  tag: string,
  { attributes, text, pointer }: Quote,
): (maxChars: number) => string {
  const gap = `\n[… shortened from ${formatNumber(text.length)} characters; all of it: ${pointer} …]\n`;
  return (maxChars) => {
    const wrapper = label.length + fence(tag, attributes, text).length - text.length;
    return label + fence(tag, attributes, bothEnds(text, maxChars - wrapper, gap).toWellFormed());
  };
}

/** Names what did not fit. `ids` is oldest first, and the newest are kept. */
export function nameOmitted(label: string, ids: readonly string[], maxChars: number): string {
  if (ids.length === 0) return "";
  const room = Math.floor(
    (maxChars - label.length - WORDING_CHARS) / (Math.max(...ids.slice(-SAMPLED_IDS).map((id) => id.length)) + 1),
  );
  const named = room > 0 ? ids.slice(-room) : [];
  const rest = ids.length > named.length ? [`(${formatNumber(ids.length - named.length)} more: history list)`] : [];
  return [`${label}, by history id:`, ...named, ...rest].join(" ");
}
