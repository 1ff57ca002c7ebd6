import { escaped } from "../projections/terminal-text.ts";

/** With `warn`, the only way out to the terminal: session text can hold control sequences. */
export function print(text: string): void {
  process.stdout.write(`${escaped(text)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`pi-ledger: ${escaped(text).replaceAll("\n", " ")}\n`);
}

/** Shows how far a long job is: in place on a terminal, and as a line every few seconds elsewhere. */
export function progress(noun: string): (done: number, total: number) => void {
  const { stderr } = process;
  let shownMs = performance.now();
  return (done, total) => {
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
