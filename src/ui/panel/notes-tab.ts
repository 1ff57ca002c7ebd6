import { settingsPath } from "../../host/settings.ts";
import { printable } from "../../projections/terminal-text.ts";
import { messageOf } from "../../projections/text.ts";
import { type Fact, LABEL_COLUMNS, notesFacts, prune, storageText } from "../notes-facts.ts";
import { wrapAtMost } from "../terminal.ts";
import { confirm } from "./dialogs.ts";
import { Pager } from "./pager.ts";
import { flow, type Screen, type Stage } from "./screen.ts";
import { type Action, LIST_TRIMMINGS, SETTING_HINTS, SettingRows } from "./settings-list.ts";

const MIN_LIST_ROWS = 3;

export class NotesTab implements Screen {
  readonly hints = SETTING_HINTS;
  readonly #stage: Stage;
  #storage = "counting…";
  #facts: Fact[] = [];
  #factsAt = 0;
  readonly #rows: SettingRows;

  constructor(stage: Stage) {
    this.#stage = stage;
    const actions: Action[] = [
      {
        label: "Prune missing sessions",
        description: "Forgets sessions whose file is gone. Asks first.",
        run: () => void this.#prune(),
      },
      {
        label: "Status in full",
        description: "Everything above, and where the settings are saved.",
        run: () => this.#showStatus(),
      },
    ];
    this.#rows = new SettingRows(stage, actions, () => this.#readFacts());
    this.#readFacts();
    void this.#countStorage();
  }

  render(width: number, height: number): string[] {
    const { ui, ctx } = this.#stage;
    if (ui.journal.read(ctx).branch.entries.length !== this.#factsAt) this.#readFacts();
    const room = height - LIST_TRIMMINGS;
    const factRows = Math.max(1, Math.min(this.#facts.length + 3, room - MIN_LIST_ROWS));
    return [...this.#factLines(width, factRows), "", ...this.#rows.render(width, room - factRows)];
  }

  handleInput(data: string): void {
    this.#rows.handleInput(data);
  }

  #readFacts(): void {
    const { ui, ctx } = this.#stage;
    this.#facts = notesFacts(ui, ctx, this.#storage);
    this.#factsAt = ui.journal.read(ctx).branch.entries.length;
  }

  async #countStorage(): Promise<void> {
    this.#storage = await storageText(this.#stage.ui);
    this.#factsAt = -1;
    this.#stage.redraw();
  }

  /** Wraps the facts as far as the rows allow. "Status in full" has the rest. */
  #factLines(width: number, rows: number): string[] {
    const lines: string[] = [];
    for (const [index, { heading, text }] of this.#facts.entries()) {
      const room = Math.max(1, rows - lines.length - (this.#facts.length - index - 1));
      const flowed = flow(printable(text).split(" · "), width - LABEL_COLUMNS, " · ").join("\n");
      for (const [row, line] of wrapAtMost(flowed, width - LABEL_COLUMNS, room).entries()) {
        lines.push(this.#stage.theme.fg("muted", (row === 0 ? heading : "").padEnd(LABEL_COLUMNS)) + line);
      }
    }
    return lines.slice(0, rows);
  }

  #showStatus(): void {
    const sections = [...this.#facts, { heading: "Settings", text: settingsPath() }];
    this.#stage.open(new Pager(this.#stage, { title: "Status", sections }));
  }

  async #prune(): Promise<void> {
    const stage = this.#stage;
    try {
      stage.say({ ok: true, text: await prune(stage.ui, stage.ctx, (title, about) => confirm(stage, title, about)) });
    } catch (error) {
      stage.say({ ok: false, text: `Nothing was pruned: ${messageOf(error)}` });
    }
    await this.#countStorage();
  }
}
