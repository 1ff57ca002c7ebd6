import type { SettingItem } from "@earendil-works/pi-tui";
import { type SettingKey, settingsPath } from "../../host/settings.ts";
import { getSettingsListTheme, SettingsList } from "../../pi.ts";
import { messageOf } from "../../projections/text.ts";
import { LABEL_COLUMNS, notesFacts, prune, storageText } from "../notes-facts.ts";
import { changeSetting, choicesOf, SETTING_KEYS, SETTING_TEXTS, showValue } from "../setting-forms.ts";
import { fit, printable, wrapAtMost } from "../terminal.ts";
import type { Section } from "../ui.ts";
import { confirm, inputScreen } from "./dialogs.ts";
import { Pager } from "./pager.ts";
import { flow, type Screen, type Stage } from "./screen.ts";

const PRUNE = "prune";
const DETAILS = "details";
/** The list's position, its description of up to two lines, and the gaps around them. */
const LIST_TRIMMINGS = 5;
const MIN_LIST_ROWS = 3;
/** What Pi's list takes besides a value, which it would cut off with no ellipsis. */
const NAME_COLUMNS = Math.max(...SETTING_KEYS.map((key) => SETTING_TEXTS[key].label.length)) + 6;

const ACTIONS: SettingItem[] = [
  { id: PRUNE, label: "Prune missing sessions", description: "Forgets sessions whose file is gone. Asks first." },
  { id: DETAILS, label: "Status in full", description: "Everything above, and where the settings are saved." },
].map((item) => ({ ...item, currentValue: "…", values: ["…"] }));

export class NotesTab implements Screen {
  readonly hints = [
    ["↑↓", "move"],
    ["enter", "change (saved at once)"],
  ] as const;
  readonly #stage: Stage;
  #storage = "counting…";
  #facts: Required<Section>[] = [];
  #factsAt = 0;
  #list: { height: number; factRows: number; component: SettingsList } | undefined;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#readFacts();
    void this.#countStorage();
  }

  render(width: number, height: number): string[] {
    const { ui, ctx } = this.#stage;
    if (ui.journal.read(ctx).branch.entries.length !== this.#factsAt) this.#readFacts();
    // Pi's list has a fixed number of rows, and a new one forgets the selection, so messages do not resize it.
    if (!this.#list || Math.abs(this.#list.height - height) > 3) this.#list = this.#createList(height);
    const { factRows, component } = this.#list;
    for (const key of SETTING_KEYS) component.updateValue(key, fit(this.#valueOf(key), width - NAME_COLUMNS));
    // The list ends with a hint of its own, which the panel's replaces.
    return [...this.#factLines(width, factRows), "", ...component.render(width).slice(0, -2)];
  }

  handleInput(data: string): void {
    this.#list?.component.handleInput(data);
  }

  #valueOf(key: SettingKey): string {
    return printable(showValue(key, this.#stage.ui.preferences.settings[key])).replaceAll("\n", " ");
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

  #createList(height: number): { height: number; factRows: number; component: SettingsList } {
    const settings = SETTING_KEYS.map((key) => ({
      id: key,
      label: SETTING_TEXTS[key].label,
      description: SETTING_TEXTS[key].about,
      currentValue: "",
      // With one value to step through, Enter reports the setting without changing it.
      values: choicesOf(key) ?? [""],
    }));
    const room = height - LIST_TRIMMINGS;
    const factRows = Math.max(1, Math.min(this.#facts.length + 3, room - MIN_LIST_ROWS));
    const component = new SettingsList(
      [...settings, ...ACTIONS.map((action) => ({ ...action }))],
      Math.max(1, room - factRows),
      getSettingsListTheme(),
      (id, value) => this.#choose(id, value),
      () => this.#stage.back(),
    );
    return { height, factRows, component };
  }

  #choose(id: string, value: string): void {
    const stage = this.#stage;
    const key = id as SettingKey;
    if (id === PRUNE) void this.#prune();
    else if (id === DETAILS) {
      const sections = [...this.#facts, { heading: "Settings", text: settingsPath() }];
      stage.open(new Pager(stage, { title: "Status", sections }));
    } else if (choicesOf(key)) this.#save(key, value);
    else {
      const { label: title, about } = SETTING_TEXTS[key];
      const current = this.#valueOf(key).replace(/^(off|none)$/, "");
      const submit = (text: string): void => {
        if (this.#save(key, text)) stage.back();
      };
      stage.open(inputScreen(stage, { title, about }, current, submit));
    }
  }

  #save(key: SettingKey, typed: string): boolean {
    const stage = this.#stage;
    try {
      stage.say({ ok: true, text: changeSetting(stage.ui.preferences, stage.ctx, key, typed) });
      this.#readFacts();
      return true;
    } catch (error) {
      stage.say({ ok: false, text: messageOf(error) });
      return false;
    }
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
