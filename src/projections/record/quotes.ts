import { blocksOf, blockText, imagesOf } from "../session/messages.ts";
import type { Unit } from "../session/transcript.ts";
import { count, fence, formatNumber, sliceText, sum } from "../text.ts";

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

/** The characters that a quote takes up, with its line break. */
export function sizeOf(quote: Quote): number {
  return renderQuote(quote).length + 1;
}

/** A message or an exchange in full, less its reasoning. */
export function quoteUnit({ items }: Pick<Unit, "items">, from: string): Quote {
  const [{ id }] = items;
  const texts = items.map(({ message }) =>
    blocksOf(message)
      .flatMap((block) =>
        block.type === "thinking" || (block.type === "image" && from === "user") ? [] : blockText(block),
      )
      .join("\n"),
  );
  const images = items.flatMap((item) => {
    const amount = imagesOf(item.message).length;
    return amount > 0 ? `${count(amount, "image")} in history item ${item.id}` : [];
  });
  const attached = images.length > 0 ? ` attached="${images.join(", ")}"` : "";
  return {
    attributes: `from="${from}" id=${JSON.stringify(id)}${attached}`,
    text: texts.join("\n"),
    pointer: `history read ${id}`,
  };
}

/** Keeps both ends: a request opens with the task, and an appended note closes with the newest state. */
export function shorten(quote: Quote, maxChars: number): Quote {
  const excess = sizeOf(quote) - maxChars;
  if (excess <= 0) return quote;
  const { text } = quote;
  const gap = `\n[… shortened from ${formatNumber(text.length)} characters; all of it: ${quote.pointer} …]\n`;
  if (text.length <= gap.length) return quote;
  const kept = Math.max(0, text.length - excess - gap.length);
  const head = Math.ceil(kept * 0.6);
  return { ...quote, text: sliceText(text, 0, head) + gap + sliceText(text, text.length - (kept - head)) };
}

/** Shortens quotes that must all appear. Earlier ones come first, but each later one keeps a fair floor. */
export function shareRoom(quotes: readonly Quote[], roomChars: number): Quote[] {
  const floors = quotes.map((quote) => Math.min(sizeOf(quote), roomChars / (2 * quotes.length)));
  let left = roomChars;
  return quotes.map((quote, index) => {
    const fitted = shorten(quote, Math.floor(left - sum(floors.slice(index + 1), (floor) => floor)));
    left -= sizeOf(fitted);
    return fitted;
  });
}

/** Names what did not fit. `ids` is oldest first, and the newest are kept. */
export function nameOmitted(label: string, ids: readonly string[], maxChars: number): string {
  if (ids.length === 0) return "";
  const room = Math.floor((maxChars - label.length - 50) / (Math.max(...ids.slice(-200).map((id) => id.length)) + 1));
  const named = room > 0 ? ids.slice(-room) : [];
  const rest = ids.length > named.length ? [`(${formatNumber(ids.length - named.length)} more: history list)`] : [];
  return [`${label}, by history id:`, ...named, ...rest].join(" ");
}
