// Text from a session or a file passes through one of these on its way to a terminal, so that it cannot drive it.

/** Control characters but newline and tab, and the marks that reorder or break a line unseen. */
const UNSAFE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
/** A whole colour, cursor or title sequence. Without its first character, the rest would show as noise. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it removes
const SEQUENCE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\]\P{Cc}*(?:\x07|\x1b\\|\x9c)|\x1b[()][0-B]/gu;

/** For a screen, where columns must line up: what is unsafe is left out. */
export function printable(text: string): string {
  return text.replace(SEQUENCE, "").replaceAll("\t", "  ").replace(UNSAFE, "").toWellFormed();
}

/** For output that may be saved or parsed: what is unsafe shows as JSON's escape, so JSON keeps its meaning. */
export function escaped(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
