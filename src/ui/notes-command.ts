import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Preferences } from "../host/preferences.ts";
import { type SettingKey, settingsPath } from "../host/settings.ts";
import { printable } from "../projections/terminal-text.ts";
import { clip } from "../projections/text.ts";
import type { Outcome } from "./actions.ts";
import { LABEL_COLUMNS, notesFacts, prune, storageText } from "./notes-facts.ts";
import { changeSetting, SETTING_KEYS, SETTING_TEXTS, showValue } from "./setting-forms.ts";
import type { Ui } from "./ui.ts";

const HELP = "/notes KEY VALUE changes a setting. /notes prune forgets sessions whose file is gone.";

async function notesText(ui: Ui, ctx: ExtensionContext): Promise<string> {
  const facts = notesFacts(ui, ctx, await storageText(ui));
  const lines = facts.map(({ heading, text }) => heading.padEnd(LABEL_COLUMNS) + text);
  const settings = SETTING_KEYS.map((key) => `  ${key}: ${showValue(key, ui.preferences.settings[key])}`);
  return [...lines, `Settings, in ${settingsPath()}:`, ...settings, HELP].join("\n");
}

function pruneCommand(ui: Pick<Ui, "store">, ctx: ExtensionContext, confirmed: boolean): Promise<string> {
  return prune(ui, ctx, async (question, details) => {
    if (confirmed) return true;
    if (ctx.hasUI) return ctx.ui.confirm(question, printable(details));
    throw new Error(`${question}\n${details}\nNothing was pruned. To confirm: /notes prune yes`);
  });
}

/** With no key it lists them all. With a key it shows that one, or changes it to `value`. */
export function settingCommand(
  preferences: Preferences,
  ctx: ExtensionContext,
  typedKey: string,
  value: string,
): string {
  const describe = (key: SettingKey): string => `${key}: ${showValue(key, preferences.settings[key])}`;
  if (!typedKey) {
    const lines = SETTING_KEYS.map((key) => `${describe(key)}\n  ${SETTING_TEXTS[key].about}`);
    return [...lines, `/ledger settings KEY VALUE changes one. They are saved in ${settingsPath()}`].join("\n");
  }
  const key = SETTING_KEYS.find((each) => each.toLowerCase() === typedKey.toLowerCase());
  if (!key) {
    throw new Error(
      `There is no setting ${JSON.stringify(clip(typedKey, 40))}. Use one of: ${SETTING_KEYS.join(", ")}.`,
    );
  }
  return value ? changeSetting(preferences, ctx, key, value) : `${describe(key)}\n${SETTING_TEXTS[key].about}`;
}

export async function notesCommand(ui: Ui, ctx: ExtensionContext, word: string, rest: string): Promise<Outcome> {
  const action = word.toLowerCase();
  if (action === "" || action === "help") return { ok: true, text: await notesText(ui, ctx) };
  if (action === "prune") return { ok: true, text: await pruneCommand(ui, ctx, rest === "yes") };
  return { ok: true, text: settingCommand(ui.preferences, ctx, word, rest) };
}
