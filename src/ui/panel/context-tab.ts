import { matchesKey } from "../../pi.ts";
import { rangeOf } from "../../projections/recall/listing.ts";
import type { Ledger } from "../../projections/session/ledger.ts";
import type { Unit } from "../../projections/session/transcript.ts";
import { isPinned, isStandIn, type View } from "../../projections/session/view.ts";
import { printable } from "../../projections/terminal-text.ts";
import type { ManageRequest } from "../../tools/manage-context.ts";
import { act, markListed } from "../actions.ts";
import { numbersWidth, type Overview, overviewOf, rowFor } from "../context-facts.ts";
import { briefReading, NO_NOTES, noteFacts, noteReading, notesOf, unitReading } from "../readings.ts";
import { overviewLines, rowLine } from "./context-lines.ts";
import { choiceScreen } from "./dialogs.ts";
import { openEarlier, openSearch } from "./message-list.ts";
import { Pager } from "./pager.ts";
import { movementOf, type Screen, type Stage, topRowFor } from "./screen.ts";

const LOST = "The selected message has left the context. Choose with ↑↓.";

const idOf = (unit: Unit): string => unit.items[0].id;

/** The requests that take these rows out from under their rules. */
function undoing({ fates, rules }: View, units: readonly Unit[]): ManageRequest[] {
  const ruleIds = new Set(units.map((unit) => fates.get(unit)).flatMap((fate) => (isStandIn(fate) ? fate.ruleId : [])));
  const hidden = units.filter((unit) => fates.get(unit)?.kind === "hidden");
  const pinned = units.filter((unit) => !fates.has(unit) && isPinned(rules, unit));
  return [
    ...(hidden.length > 0 ? [{ action: "unhide", range: rangeOf(hidden) } as const] : []),
    ...[...ruleIds].map((range) => ({ action: "restore", range }) as const),
    ...(pinned.length > 0 ? [{ action: "unpin", range: rangeOf(pinned) } as const] : []),
  ];
}

/** Rows are held by entry id and numbered only at the moment of a key: the agent may compact while this is open. */
export class ContextTab implements Screen {
  readonly hints = [
    ["enter", "read"],
    ["/", "search"],
    ["e", "earlier"],
    ["h", "hide"],
    ["f", "fold"],
    ["p", "pin"],
    ["u", "undo"],
    ["space", "mark"],
    ["n", "notes"],
    ["b", "brief"],
  ] as const;
  readonly #stage: Stage;
  readonly #marked = new Set<string>();
  #selected: string | undefined;
  #overview: { ledger: Ledger; entries: number; value: Overview } | undefined;
  #top = Number.POSITIVE_INFINITY;
  #page = 1;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#move(Number.POSITIVE_INFINITY);
  }

  get #ledger(): Ledger {
    return this.#stage.ui.journal.read(this.#stage.ctx);
  }

  render(width: number, height: number): string[] {
    const { theme, ui, ctx } = this.#stage;
    const { view } = this.#ledger;
    const { units } = view.transcript;
    const head = overviewLines(theme, this.#currentOverview(), width);
    if (units.length === 0) return [...head, "", theme.fg("muted", "No messages yet.")];
    markListed(ui.journal, ctx);

    const index = this.#indexIn(units);
    this.#page = Math.max(1, height - head.length - 1);
    this.#top = topRowFor(index, this.#top, this.#page, units.length);
    const rows = units.slice(this.#top, this.#top + this.#page).map((unit) =>
      rowLine(theme, rowFor(view, unit), {
        numbersWidth: numbersWidth(view),
        selected: idOf(unit) === this.#selected,
        marked: this.#marked.has(idOf(unit)),
        isOut: view.fates.has(unit),
      }),
    );
    return [...head, this.#whereabouts(units.length, index), ...rows];
  }

  handleInput(data: string): void {
    const stage = this.#stage;
    const rows = movementOf(stage.keys, data, this.#page);
    if (rows !== 0) this.#move(rows);
    else if (matchesKey(data, "/")) openSearch(stage);
    else if (matchesKey(data, "e")) openEarlier(stage);
    else if (matchesKey(data, "n")) this.#openNotes();
    else if (matchesKey(data, "b")) stage.open(new Pager(stage, briefReading(this.#ledger)));
    else if (matchesKey(data, "h")) this.#apply("hide");
    else if (matchesKey(data, "f")) this.#apply("fold");
    else if (matchesKey(data, "p")) this.#apply("pin");
    else if (matchesKey(data, "u")) this.#apply("undo");
    else if (matchesKey(data, "space")) this.#mark();
    else if (stage.keys.matches(data, "tui.select.confirm")) this.#preview();
  }

  #currentOverview(): Overview {
    const ledger = this.#ledger;
    const entries = ledger.branch.entries.length;
    if (this.#overview?.ledger !== ledger || this.#overview.entries !== entries) {
      this.#overview = { ledger, entries, value: overviewOf(this.#stage.ui, this.#stage.ctx) };
    }
    return this.#overview.value;
  }

  #whereabouts(total: number, index: number): string {
    const { theme } = this.#stage;
    if (index < 0 && this.#selected) return theme.fg("warning", LOST);
    const below = total - this.#top - this.#page;
    const notes = [
      this.#top > 0 ? `↑ ${this.#top} more` : this.#ledger.view.transcript.cut && "e shows what came before",
      below > 0 && `↓ ${below} more`,
      this.#marked.size > 0 && `${this.#marked.size} marked`,
    ];
    return theme.fg("dim", notes.filter(Boolean).join(" · "));
  }

  #indexIn(units: readonly Unit[]): number {
    return units.findLastIndex((unit) => idOf(unit) === this.#selected);
  }

  #move(rows: number): void {
    const { units } = this.#ledger.view.transcript;
    const index = this.#indexIn(units);
    const from = index < 0 ? units.length : index;
    const unit = units[Math.max(0, Math.min(units.length - 1, from + rows))];
    this.#selected = unit && idOf(unit);
  }

  #mark(): void {
    if (this.#selected && !this.#marked.delete(this.#selected)) this.#marked.add(this.#selected);
  }

  #preview(): void {
    const { view } = this.#ledger;
    const unit = view.transcript.units[this.#indexIn(view.transcript.units)];
    if (unit) this.#stage.open(new Pager(this.#stage, unitReading(this.#ledger, unit)));
  }

  #openNotes(): void {
    const stage = this.#stage;
    const notes = new Map(notesOf(this.#ledger));
    const read = (path: string): void => {
      const note = notes.get(path);
      if (note) stage.open(new Pager(stage, noteReading(path, note)));
    };
    const items = [...notes].map(([path, note]) => ({
      value: path,
      label: printable(path).replaceAll("\n", " "),
      description: noteFacts(note),
    }));
    if (items.length > 1) stage.open(choiceScreen(stage, { title: "Notes, newest first" }, items, read));
    else if (items[0]) read(items[0].value);
    else stage.say({ ok: false, text: NO_NOTES });
  }

  /** Acts on the marked rows, or else on the selected one. */
  async #apply(action: "hide" | "fold" | "pin" | "undo"): Promise<void> {
    const { ui, ctx } = this.#stage;
    const { view } = this.#ledger;
    const wanted = this.#marked.size > 0 ? new Set(this.#marked) : new Set([this.#selected]);
    const units = view.transcript.units.filter((unit) => wanted.has(idOf(unit)));
    const refuse = (text: string): void => this.#stage.say({ ok: false, text });
    if (units.length < wanted.size) {
      this.#marked.clear();
      return refuse(
        this.#selected ? "Nothing changed: that message has left the context." : "Choose a message with ↑↓.",
      );
    }
    const requests = action === "undo" ? undoing(view, units) : [{ action, range: rangeOf(units) }];
    if (requests.length === 0) {
      const removed = units.some((unit) => view.fates.get(unit)?.kind === "removed");
      return refuse(removed ? "Only /ledger reset brings back what was removed." : "There is no rule to undo here.");
    }
    const outcomes = await Promise.all(requests.map((request) => act(ui, ctx, request)));
    const ok = outcomes.every((outcome) => outcome.ok);
    if (ok) this.#marked.clear();
    this.#stage.say({ ok, text: outcomes.map(({ text }) => text.replace(/ To undo: .*/, "")).join(" ") });
  }
}
