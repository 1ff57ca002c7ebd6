import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { printable } from "../projections/terminal-text.ts";
import { messageOf, unquoted } from "../projections/text.ts";
import type { Outcome } from "./actions.ts";
import { ledgerCommand } from "./ledger-command.ts";
import { notesCommand } from "./notes-command.ts";
import { openEarlier, openMatches, openSearch } from "./panel/message-list.ts";
import { openPanel } from "./panel/panel.ts";
import { readingText } from "./readings.ts";
import { rolesReading } from "./roles-facts.ts";
import type { CommandName, Ui } from "./ui.ts";

type Handler = (ui: Ui, ctx: ExtensionContext, word: string, rest: string) => Promise<Outcome>;

const HANDLERS: Record<CommandName, Handler> = {
  ledger: ledgerCommand,
  notes: notesCommand,
  roles: async ({ offers }, ctx, word) =>
    word
      ? { ok: false, text: "/roles takes no arguments. Roles are edited in their file, and picked by the agent." }
      : { ok: true, text: readingText(rolesReading(offers, ctx)) },
};

/** Undefined for a command that answers in text, also in the terminal. */
function showInPanel(
  ui: Ui,
  ctx: ExtensionContext,
  name: CommandName,
  word: string,
  rest: string,
): Promise<void> | undefined {
  if (!word) return openPanel(ui, ctx, name);
  if (name !== "ledger") return undefined;
  if (word === "settings" && !rest) return openPanel(ui, ctx, word);
  if (word === "earlier" && !rest) return openPanel(ui, ctx, name, openEarlier);
  if (word !== "search") return undefined;
  return openPanel(ui, ctx, name, (stage) => (rest ? openMatches(stage, unquoted(rest)) : openSearch(stage)));
}

/** What is for browsing opens the panel. Anything else, and everything without a TUI, answers in text. */
export async function runCommand(ui: Ui, ctx: ExtensionContext, name: CommandName, args: string): Promise<void> {
  ui.preferences.reload(ctx);
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? [];
  const shown = ctx.mode === "tui" && showInPanel(ui, ctx, name, word.toLowerCase(), rest);
  if (shown) return shown;
  const { ok, text } = await HANDLERS[name](ui, ctx, word, rest).catch((error) => ({
    ok: false,
    text: messageOf(error),
  }));
  if (ctx.hasUI) ctx.ui.notify(printable(text), ok ? "info" : "error");
  // Pi keeps standard output for the model's answer and its own JSON.
  else console.error(printable(text));
}
