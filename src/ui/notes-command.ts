import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { settingsPath } from "../host/settings.ts";
import { clip } from "../projections/text.ts";
import type { Outcome } from "./actions.ts";
import { LABEL_COLUMNS, notesFacts, prune, storageText } from "./notes-facts.ts";
import { changeSetting, SETTING_KEYS, SETTING_TEXTS, showValue } from "./setting-forms.ts";
import { printable } from "./terminal.ts";
import type { Ui } from "./ui.ts";

const HELP = "/notes KEY VALUE changes a setting. /notes prune forgets sessions whose file is gone.";

async function notesText(ui: Ui, ctx: ExtensionContext): Promise<string> {
  const facts = notesFacts(ui, ctx, await storageText(ui));
  const lines = facts.map(({ heading, text }) => heading.padEnd(LABEL_COLUMNS) + text);
  const settings = SETTING_KEYS.map((key) => `  ${key}: ${showValue(key, ui.preferences.settings[key])}`);
  return [...lines, `Settings, in ${settingsPath()}:`, ...settings, HELP].join("\n");
}

function pruneCommand(ui: Ui, ctx: ExtensionContext, confirmed: boolean): Promise<string> {
  return prune(ui, ctx, async (question, details) => {
    if (confirmed) return true;
    if (ctx.hasUI) return ctx.ui.confirm(question, printable(details));
    throw new Error(`${question}\n${details}\nNothing was pruned. To confirm: /notes prune yes`);
  });
}

export async function notesCommand(ui: Ui, ctx: ExtensionContext, word: string, rest: string): Promise<Outcome> {
  const action = word.toLowerCase();
  if (action === "" || action === "help") return { ok: true, text: await notesText(ui, ctx) };
  if (action === "prune") return { ok: true, text: await pruneCommand(ui, ctx, rest === "yes") };
  const key = SETTING_KEYS.find((each) => each.toLowerCase() === action);
  if (!key) {
    const unknown = `There is no setting ${JSON.stringify(clip(word, 40))}. Use one of: ${SETTING_KEYS.join(", ")}.`;
    return { ok: false, text: `${unknown}\n${HELP}` };
  }
  if (rest) return { ok: true, text: changeSetting(ui.preferences, ctx, key, rest) };
  return { ok: true, text: `${key}: ${showValue(key, ui.preferences.settings[key])}\n${SETTING_TEXTS[key].about}` };
}
