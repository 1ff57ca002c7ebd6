/** Control characters but newline and tab, and the marks that reorder a line. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** The escape is JSON's, so JSON that passes through here still means the same. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** With `warn`, the only way out to the terminal: session text can hold control sequences. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`pi-ledger: ${printable(text).replaceAll("\n", " ")}\n`);
}

/** Shows how far a long job is: in place on a terminal, and as a line every few seconds elsewhere. */
export function progress(total: number, noun: string): (done: number) => void {
  const { stderr } = process;
  let shownMs = performance.now();
  return (done) => {
    const line = `${done} of ${total} ${noun}`;
    if (stderr.isTTY) stderr.write(`\x1b[K${done < total ? line : ""}\r`);
    else if (done < total && performance.now() - shownMs > 2000) {
      shownMs = performance.now();
      warn(line);
    }
  };
}

/** Aligns columns; those in `numeric` go to the right. The last column, where free text goes, is not padded. */
export function table(rows: readonly (readonly string[])[], numeric: readonly number[] = []): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const pad = (cell: string, at: number, row: readonly string[]): string => {
    if (numeric.includes(at)) return cell.padStart(widths[at] as number);
    return at === row.length - 1 ? cell : cell.padEnd(widths[at] as number);
  };
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}

/** In the user's time zone, as `2026-03-14 09:26:53`. */
export function localTime(timeMs: number): string {
  const date = new Date(timeMs - new Date(timeMs).getTimezoneOffset() * 60_000);
  return date.toISOString().slice(0, 19).replace("T", " ");
}
