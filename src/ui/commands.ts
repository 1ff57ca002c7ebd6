import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../projections/text.ts";
import type { Outcome } from "./actions.ts";
import { ledgerCommand } from "./ledger-command.ts";
import { notesCommand } from "./notes-command.ts";
import { openPanel } from "./panel/panel.ts";
import { readingText } from "./readings.ts";
import { rolesReading } from "./roles-facts.ts";
import { printable } from "./terminal.ts";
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

/** A bare command opens its tab of the panel. With arguments, or without a TUI, it answers in text. */
export async function runCommand(ui: Ui, ctx: ExtensionContext, name: CommandName, args: string): Promise<void> {
  ui.preferences.reload(ctx);
  const [, word = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? [];
  if (!word && ctx.mode === "tui") return openPanel(ui, ctx, name);
  const { ok, text } = await HANDLERS[name](ui, ctx, word, rest).catch((error) => ({
    ok: false,
    text: messageOf(error),
  }));
  if (ctx.hasUI) ctx.ui.notify(printable(text), ok ? "info" : "error");
  // Pi keeps standard output for the model's answer and its own JSON.
  else console.error(printable(text));
}
