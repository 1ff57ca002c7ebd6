import { fit, printable, wrap } from "../terminal.ts";
import type { Reading } from "../ui.ts";
import { movementOf, type Screen, type Stage } from "./screen.ts";

/** Wrapping costs by the line, and one line of tool output can be megabytes long. */
const LINE_PIECES = /^.{0,4000}|.{1,4000}/gmu;

interface Line {
  text: string;
  isHeading: boolean;
}

/** A row on the screen: a line, and one of the rows that it wraps to. */
interface Place {
  line: number;
  row: number;
}

function linesOf(text: string, isHeading = false): Line[] {
  return (printable(text).trimEnd().match(LINE_PIECES) ?? []).map((piece) => ({ text: piece, isHeading }));
}

/** Pages through a reading of any size: only the lines that come into view are wrapped. */
export class Pager implements Screen {
  readonly hints = [
    ["↑↓", "scroll"],
    ["pgup/pgdn", "page"],
    ["home/end", "jump"],
  ] as const;
  readonly #stage: Stage;
  readonly #title: string;
  readonly #lines: Line[];
  readonly #wrapped = new Map<number, string[]>();
  #top: Place = { line: 0, row: 0 };
  #width = 80;
  #height = 1;

  constructor(stage: Stage, { title, sections }: Reading) {
    this.#stage = stage;
    this.#title = printable(title).replaceAll("\n", " ");
    this.#lines = sections.flatMap(({ heading, text }, index) => [
      ...(index > 0 ? linesOf("") : []),
      ...(heading ? linesOf(heading, true) : []),
      ...linesOf(text),
    ]);
  }

  handleInput(data: string): void {
    const rows = movementOf(this.#stage.keys, data, Math.max(1, this.#height - 1));
    if (Number.isFinite(rows)) this.#top = this.#moved(this.#top, rows);
    else this.#top = { line: rows < 0 ? 0 : this.#lines.length - 1, row: Math.max(0, rows) };
    this.#keepScreenFull();
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#stage;
    if (width !== this.#width) this.#wrapped.clear();
    this.#width = width;
    this.#height = Math.max(1, height - 1);
    this.#keepScreenFull();
    const rows: string[] = [];
    let { line, row } = this.#top;
    for (; line < this.#lines.length && rows.length < this.#height; line++, row = 0) {
      const wrapped = this.#rowsOf(line).slice(row);
      rows.push(...(this.#lines[line]?.isHeading ? wrapped.map((text) => theme.fg("accent", text)) : wrapped));
    }
    const atEnd = line === this.#lines.length && rows.length <= this.#height;
    const percent = Math.min(99, Math.floor((line * 100) / this.#lines.length));
    const position = atEnd ? "" : `  ↓ more (${percent}%)`;
    return [theme.bold(fit(this.#title, width - position.length)) + theme.fg("dim", position), ...rows];
  }

  #rowsOf(line: number): string[] {
    const rows = this.#wrapped.get(line) ?? wrap(this.#lines[line]?.text ?? "", this.#width);
    this.#wrapped.set(line, rows);
    return rows;
  }

  #moved(from: Place, rows: number): Place {
    let { line } = from;
    let row = Math.min(from.row, this.#rowsOf(line).length - 1) + rows;
    while (row < 0 && line > 0) row += this.#rowsOf(--line).length;
    while (row >= this.#rowsOf(line).length && line < this.#lines.length - 1) row -= this.#rowsOf(line++).length;
    return { line, row: Math.max(0, Math.min(row, this.#rowsOf(line).length - 1)) };
  }

  #keepScreenFull(): void {
    this.#top = this.#moved(this.#moved(this.#top, this.#height - 1), 1 - this.#height);
  }
}
