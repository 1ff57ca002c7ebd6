import { printable } from "../../projections/terminal-text.ts";
import { wrapAtMost } from "../terminal.ts";
import type { Listing } from "../ui.ts";
import { inputScreen } from "./dialogs.ts";
import { movementOf, type Screen, type Stage, topRowFor } from "./screen.ts";

/** Below this, the time gives its columns to the text. */
const TIME_FROM_COLUMNS = 70;

/** Messages from anywhere on the branch, oldest first. Only the rows in view are worked out. */
export class MessageList implements Screen {
  readonly hints = [
    ["↑↓", "move"],
    ["enter", "read the original"],
  ] as const;
  readonly #stage: Stage;
  readonly #listing: Listing;
  #selected: number;
  #top = Number.POSITIVE_INFINITY;
  #page = 1;

  constructor(stage: Stage, listing: Listing) {
    this.#stage = stage;
    this.#listing = listing;
    this.#selected = listing.length - 1;
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#stage;
    const { title, length } = this.#listing;
    const head = wrapAtMost(printable(title), width, 3).map((row) => theme.bold(row));
    this.#page = Math.max(1, height - head.length - 1);
    this.#top = topRowFor(this.#selected, this.#top, this.#page, length);
    const rows = Array.from({ length: Math.min(this.#page, length) }, (_, row) => this.#line(this.#top + row, width));
    return [...head, length > 0 ? theme.fg("dim", `${this.#selected + 1} of ${length}`) : "", ...rows];
  }

  handleInput(data: string): void {
    const stage = this.#stage;
    const { length } = this.#listing;
    if (length === 0) return;
    this.#selected = Math.max(0, Math.min(length - 1, this.#selected + movementOf(stage.keys, data, this.#page)));
    if (!stage.keys.matches(data, "tui.select.confirm")) return;
    const { position } = this.#listing.rowAt(this.#selected);
    stage.openOriginals({ from: position, to: position });
  }

  #line(index: number, width: number): string {
    const { theme } = this.#stage;
    const { time, from, now, inContext, preview } = this.#listing.rowAt(index);
    const selected = index === this.#selected;
    const text = printable(preview);
    return [
      theme.fg("accent", selected ? "→" : " "),
      ...(width >= TIME_FROM_COLUMNS ? [theme.fg("dim", time)] : []),
      theme.fg(inContext ? "success" : "muted", now.padEnd(10)),
      theme.fg("muted", printable(from).padEnd(5)),
      selected ? theme.bold(theme.fg("accent", text)) : text,
    ].join(" ");
  }
}

export function openMatches(stage: Stage, phrase: string): void {
  const { ui, ctx } = stage;
  stage.open(new MessageList(stage, ui.inquiries().search(ui.journal.read(ctx), phrase)));
}

export function openEarlier(stage: Stage): void {
  const { ui, ctx } = stage;
  stage.open(new MessageList(stage, ui.inquiries().earlier(ui.journal.read(ctx))));
}

export function openSearch(stage: Stage): void {
  const question = {
    title: "Search this session",
    about: "A word, a phrase or a file name, in any case. It also finds what the model no longer sees.",
    verb: "search",
  };
  stage.open(inputScreen(stage, question, "", (text) => text.trim() && openMatches(stage, text.trim())));
}
