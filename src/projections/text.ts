export const CHARS_PER_TOKEN = 4;

export function tokensOfText(text: string): number {
  return Math.ceil(text.length / CHARS_PER_TOKEN);
}

/** Moves an offset off the middle of a surrogate pair: half a character makes providers reject a request. */
export function characterStart(text: string, offset: number): number {
  return offset > 0 && (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}

/** `slice` that never splits a character. */
export function sliceText(text: string, start: number, end = text.length): string {
  return text.slice(characterStart(text, start), characterStart(text, end)).toWellFormed();
}

export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text.toWellFormed() : `${sliceText(text, 0, Math.max(0, maxChars - 1))}…`;
}

/** One line with no control characters, for a row or a log. */
export function oneLine(text: string, maxChars: number): string {
  // Only the start can show, and the text may be megabytes long.
  const start = sliceText(text.trimStart(), 0, maxChars * 8);
  return clip(start.replace(/[\s\p{Cc}]+/gu, " ").trim(), maxChars);
}

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** Wraps text, unchanged, in a tag that the text itself does not contain and so cannot close. */
export function fence(name: string, attributes: string, text: string): string {
  let tag = name;
  const closes = (): boolean => text.includes("</") && new RegExp(`</\\s*${tag}`, "i").test(text);
  for (let suffix = 2; closes(); suffix *= 7) tag = `${name}-${suffix}`;
  return `<${tag}${attributes && ` ${attributes}`}>\n${text}\n</${tag}>`;
}

export function count(amount: number, noun: string): string {
  return `${formatNumber(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function formatNumber(amount: number): string {
  return String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function sum<Each>(list: readonly Each[], amountOf: (each: Each) => number): number {
  let total = 0;
  for (const each of list) total += amountOf(each);
  return total;
}

export function percent(part: number, whole: number, digits = 0): string {
  return whole > 0 ? `${((part * 100) / whole).toFixed(digits).replace(/^-(?=[0.]+$)/, "")}%` : "-";
}

export function shortTokens(tokens: number): string {
  const amount = Math.round(tokens);
  if (amount < 1000) return String(amount);
  if (amount < 9950) return `${(amount / 1000).toFixed(1)}k`;
  return amount < 999_500 ? `${Math.round(amount / 1000)}k` : `${(amount / 1e6).toFixed(1)}M`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** What a user typed after a command, less the quotes that a shell would have needed. */
export function unquoted(typed: string): string {
  return typed.replace(/^(?:(["'`])(.+)\1|[“‘](.+)[”’])$/s, "$2$3");
}
