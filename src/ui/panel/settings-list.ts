import type { SettingItem } from "@earendil-works/pi-tui";
import type { SettingKey } from "../../host/settings.ts";
import { getSettingsListTheme, SettingsList } from "../../pi.ts";
import { printable } from "../../projections/terminal-text.ts";
import { messageOf } from "../../projections/text.ts";
import { changeSetting, choicesOf, SETTING_KEYS, SETTING_TEXTS, showValue } from "../setting-forms.ts";
import { fit } from "../terminal.ts";
import { inputScreen } from "./dialogs.ts";
import type { Screen, Stage } from "./screen.ts";

/** The list's position, its description of up to three lines, and the gaps around them. */
export const LIST_TRIMMINGS = 6;
/** The columns that Pi's list puts before a value. We shorten a long value ourselves, since Pi adds no ellipsis. */
const NAME_COLUMNS = Math.max(...SETTING_KEYS.map((key) => SETTING_TEXTS[key].label.length)) + 6;
const VALUE_COLUMNS = "unrestricted".length;

export const SETTING_HINTS = [
  ["↑↓", "move"],
  ["enter", "change (saved at once)"],
] as const;

export interface Action {
  label: string;
  description: string;
  run(): void;
}

/** Every setting with its value and what it does, and then any actions. */
export class SettingRows {
  readonly #stage: Stage;
  readonly #actions: readonly Action[];
  readonly #onSaved: () => void;
  #made: { rows: number; list: SettingsList } | undefined;

  constructor(stage: Stage, actions: readonly Action[] = [], onSaved = (): void => {}) {
    this.#stage = stage;
    this.#actions = actions;
    this.#onSaved = onSaved;
  }

  #createList(rows: number): SettingsList {
    // With one value to step through, Enter reports the row without changing it.
    const item = (id: string, label: string, description: string): SettingItem => ({
      id,
      label,
      description,
      currentValue: "…",
      values: ["…"],
    });
    const items = [
      ...SETTING_KEYS.map((key) => item(key, SETTING_TEXTS[key].label, `${SETTING_TEXTS[key].about} (${key})`)),
      ...this.#actions.map(({ label, description }) => item(label, label, description)),
    ];
    const choose = (id: string): void => {
      const action = this.#actions.find(({ label }) => label === id);
      if (action) action.run();
      else this.#change(id as SettingKey);
    };
    return new SettingsList(items, Math.max(1, rows), getSettingsListTheme(), choose, () => this.#stage.back());
  }

  render(width: number, rows: number): string[] {
    // Pi's list has a fixed number of rows, and a new one forgets the selection, so a message does not resize it.
    if (!this.#made || Math.abs(this.#made.rows - rows) > 3) this.#made = { rows, list: this.#createList(rows) };
    const { list } = this.#made;
    for (const key of SETTING_KEYS) {
      const about = this.#stage.theme.fg("dim", SETTING_TEXTS[key].gist);
      list.updateValue(key, fit(`${this.#valueOf(key).padEnd(VALUE_COLUMNS)} ${about}`, width - NAME_COLUMNS));
    }
    // The list ends with a hint of its own, which the panel's replaces.
    return list.render(width).slice(0, -2);
  }

  handleInput(data: string): void {
    this.#made?.list.handleInput(data);
  }

  #valueOf(key: SettingKey): string {
    return printable(showValue(key, this.#stage.ui.preferences.settings[key])).replaceAll("\n", " ");
  }

  #change(key: SettingKey): void {
    const stage = this.#stage;
    const current = this.#valueOf(key);
    const choices = choicesOf(key);
    if (choices) {
      this.#save(key, choices[(choices.indexOf(current) + 1) % choices.length] ?? current);
      return;
    }
    const { label: title, about } = SETTING_TEXTS[key];
    const submit = (text: string): void => {
      if (this.#save(key, text)) stage.back();
    };
    stage.open(inputScreen(stage, { title, about, verb: "save" }, current.replace(/^(off|none)$/, ""), submit));
  }

  #save(key: SettingKey, typed: string): boolean {
    const stage = this.#stage;
    try {
      stage.say({ ok: true, text: changeSetting(stage.ui.preferences, stage.ctx, key, typed) });
      this.#onSaved();
      return true;
    } catch (error) {
      stage.say({ ok: false, text: messageOf(error) });
      return false;
    }
  }
}

export function settingsTab(stage: Stage): Screen {
  const rows = new SettingRows(stage);
  const about = "The first few matter most. The defaults suit most people.";
  return {
    hints: SETTING_HINTS,
    render: (width, height) => [stage.theme.fg("muted", about), "", ...rows.render(width, height - LIST_TRIMMINGS - 1)],
    handleInput: (data) => rows.handleInput(data),
  };
}
