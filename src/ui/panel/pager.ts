import { matchesKey } from "../../pi.ts";
import { type Originals, originalsIn } from "../../projections/recall/originals.ts";
import { printable } from "../../projections/terminal-text.ts";
import { fit, wrap } from "../terminal.ts";
import type { Reading } from "../ui.ts";
import { movementOf, type Screen, type Stage } from "./screen.ts";

/** Wrapping costs by the line, and one line of tool output can be megabytes long. */
const LINE_PIECES = /^.{0,4000}|.{1,4000}/gmu;

interface Line {
  text: string;
  isHeading: boolean;
  isRecord: boolean;
}

/** An id in a record, and what it names. */
interface Link extends Originals {
  line: number;
}

/** A row on the screen: a line, and one of the rows that it wraps to. */
interface Place {
  line: number;
  row: number;
}

function linesOf(text: string, { isHeading = false, isRecord = false } = {}): Line[] {
  return (printable(text).trimEnd().match(LINE_PIECES) ?? []).map((piece) => ({ text: piece, isHeading, isRecord }));
}

/** Pages through a reading of any size: only the lines that come into view are wrapped. */
export class Pager implements Screen {
  readonly #stage: Stage;
  readonly #title: string;
  readonly #lines: Line[];
  readonly #links: Link[];
  /** The chosen link, if any is in view. */
  #link: Link | undefined;
  readonly #wrapped = new Map<number, string[]>();
  #top: Place = { line: 0, row: 0 };
  #width = 80;
  #height = 1;

  constructor(stage: Stage, { title, sections }: Reading) {
    this.#stage = stage;
    this.#title = printable(title).replaceAll("\n", " ");
    this.#lines = sections.flatMap(({ heading, text, isRecord }, index) => [
      ...(index > 0 ? linesOf("") : []),
      ...(heading ? linesOf(heading, { isHeading: true }) : []),
      ...linesOf(text, { isRecord }),
    ]);
    const ledger = stage.ui.journal.read(stage.ctx);
    this.#links = this.#lines.flatMap(({ text, isRecord }, line) =>
      isRecord ? originalsIn(ledger, text).map((originals) => ({ line, ...originals })) : [],
    );
  }

  get hints(): Screen["hints"] {
    const links = [
      ["←→", "choose an id"],
      ["enter", "read its original"],
    ] as const;
    return [
      ["↑↓", "scroll"],
      ["pgup/pgdn", "page"],
      ...(this.#links.length > 0 ? links : [["home/end", "jump"] as const]),
    ];
  }

  handleInput(data: string): void {
    if (matchesKey(data, "left")) this.#step(-1);
    else if (matchesKey(data, "right")) this.#step(1);
    else if (this.#link && this.#stage.keys.matches(data, "tui.select.confirm")) this.#stage.openOriginals(this.#link);
    else this.#scroll(data);
  }

  /** Chooses the next link or the one before, and scrolls to it. */
  #step(by: 1 | -1): void {
    const { line } = this.#top;
    const nearest =
      by > 0 ? this.#links.find((link) => link.line >= line) : this.#links.findLast((link) => link.line < line);
    this.#link = this.#link ? (this.#links[this.#links.indexOf(this.#link) + by] ?? this.#link) : nearest;
    if (!this.#link || this.#isInView(this.#link)) return;
    this.#top = this.#moved({ line: this.#link.line, row: 0 }, -Math.floor(this.#height / 2));
  }

  #isInView({ line }: Link): boolean {
    return line >= this.#top.line && line <= this.#moved(this.#top, this.#height - 1).line;
  }

  #styled(line: number, row: string): string {
    const { theme } = this.#stage;
    if (line !== this.#link?.line) return this.#lines[line]?.isHeading ? theme.fg("accent", row) : row;
    const id = this.#stage.ui.journal.read(this.#stage.ctx).branch.idAt(this.#link.from);
    return theme.fg(
      "accent",
      row.replace(id, () => theme.inverse(id)),
    );
  }

  #scroll(data: string): void {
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
    if (!this.#link || !this.#isInView(this.#link)) {
      const first = this.#links.find(({ line }) => line >= this.#top.line);
      this.#link = first && this.#isInView(first) ? first : undefined;
    }
    const rows: string[] = [];
    let { line, row } = this.#top;
    for (; line < this.#lines.length && rows.length < this.#height; line++, row = 0) {
      for (const text of this.#rowsOf(line).slice(row)) rows.push(this.#styled(line, text));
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
