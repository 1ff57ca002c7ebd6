import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Component, Focusable, TUI } from "@earendil-works/pi-tui";
import { tell } from "../../host/tell.ts";
import { DynamicBorder, matchesKey, visibleWidth } from "../../pi.ts";
import type { Originals } from "../../projections/recall/originals.ts";
import { printable } from "../../projections/terminal-text.ts";
import { messageOf } from "../../projections/text.ts";
import type { Outcome } from "../actions.ts";
import { rivalWarnings } from "../notes-facts.ts";
import { originalReading } from "../readings.ts";
import { rolesReading } from "../roles-facts.ts";
import { fit, wrapAtMost } from "../terminal.ts";
import type { CommandName, Ui } from "../ui.ts";
import { ContextTab } from "./context-tab.ts";
import { MessageList } from "./message-list.ts";
import { NotesTab } from "./notes-tab.ts";
import { Pager } from "./pager.ts";
import { flow, type Screen, type Stage } from "./screen.ts";
import { settingsTab } from "./settings-list.ts";

type TabName = CommandName | "settings";

const TABS: readonly { name: TabName; title: string; create(stage: Stage): Screen }[] = [
  { name: "ledger", title: "Context", create: (stage) => new ContextTab(stage) },
  { name: "settings", title: "Settings", create: settingsTab },
  { name: "notes", title: "Notes", create: (stage) => new NotesTab(stage) },
  { name: "roles", title: "Roles", create: (stage) => new Pager(stage, rolesReading(stage.ui.offers, stage.ctx)) },
];

/** Pi's footer with our status line, its spacer, and a line of the transcript. */
const ROWS_LEFT_TO_PI = 5;
const MIN_ROWS = 12;
const MAX_ROWS = 30;
const MAX_MESSAGE_ROWS = 4;

class Panel implements Component, Focusable, Stage {
  /** In Pi's fullscreen mode, the paging keys would otherwise scroll the transcript. */
  readonly capturesViewportInput = true;
  readonly ui: Ui;
  readonly ctx: ExtensionContext;
  readonly theme: Stage["theme"];
  readonly keys: Stage["keys"];
  focused = false;
  readonly #tui: TUI;
  readonly #close: (fault?: string) => void;
  #tab = 0;
  /** The tab, then whatever was opened from it. */
  #stack: { screen: Screen; onClose?: () => void }[] = [];
  #message: Outcome | undefined;

  constructor(world: Pick<Stage, "ui" | "ctx" | "theme" | "keys">, tui: TUI, close: (fault?: string) => void) {
    this.ui = world.ui;
    this.ctx = world.ctx;
    this.theme = world.theme;
    this.keys = world.keys;
    this.#tui = tui;
    this.#close = close;
    this.#message = { ok: false, text: rivalWarnings(this.ui, this.ctx).join("\n") };
  }

  showTab(index: number): this {
    while (this.#stack.length > 1) this.back();
    this.#tab = (index + TABS.length) % TABS.length;
    this.#stack = TABS.slice(this.#tab, this.#tab + 1).map((tab) => ({ screen: tab.create(this) }));
    return this;
  }

  open(screen: Screen, onClose?: () => void): void {
    this.#stack.push({ screen, onClose });
    this.redraw();
  }

  openOriginals(originals: Originals): void {
    const { ui } = this;
    const ledger = ui.journal.read(this.ctx);
    if (originals.to > originals.from) this.open(new MessageList(this, ui.inquiries().between(ledger, originals)));
    else this.open(new Pager(this, originalReading(ui, ledger, originals.from)));
  }

  back(): void {
    if (this.#stack.length > 1) this.#stack.pop()?.onClose?.();
    else this.#close();
  }

  say(outcome: Outcome): void {
    this.#message = outcome;
    this.redraw();
  }

  redraw(): void {
    this.#tui.requestRender();
  }

  handleInput(data: string): void {
    this.#safely(() => this.#handle(data));
  }

  render(width: number): string[] {
    return this.#safely(() => this.#draw(width)) ?? [];
  }

  /** Nothing styled is kept between frames. */
  invalidate(): void {}

  /** Pi does not catch what a component throws, so it would end the user's session. */
  #safely<Value>(work: () => Value): Value | undefined {
    try {
      return work();
    } catch (error) {
      queueMicrotask(() => this.#close(`The panel was closed: ${messageOf(error)}`));
      return undefined;
    }
  }

  #handle(data: string): void {
    this.#message = undefined;
    if (matchesKey(data, "tab")) this.showTab(this.#tab + 1);
    else if (matchesKey(data, "shift+tab")) this.showTab(this.#tab - 1);
    else if (this.keys.matches(data, "tui.select.cancel")) this.back();
    else this.#stack.at(-1)?.screen.handleInput(data);
    this.redraw();
  }

  #draw(width: number): string[] {
    const { screen } = this.#stack.at(-1) as { screen: Screen };
    const inner = Math.max(1, width - 2);
    const rows = Math.max(MIN_ROWS, Math.min(MAX_ROWS, this.#tui.terminal.rows - ROWS_LEFT_TO_PI));
    const border = new DynamicBorder((line) => this.theme.fg("border", line)).render(width);
    const foot = this.#foot(screen, inner);
    const height = Math.max(1, rows - foot.length - 4);
    const body = screen.render(inner, height);
    const padded = Array.from({ length: height }, (_, row) => body[row] ?? "");
    const lines = [this.#tabBar(inner), "", ...padded, ...foot];
    return [...border, ...lines.map((line) => fit(` ${fit(line, inner)}`, width)), ...border];
  }

  #hint([key, action]: readonly [string, string]): string {
    return `${this.theme.fg("accent", key)} ${this.theme.fg("muted", action)}`;
  }

  #tabBar(width: number): string {
    const { theme } = this;
    const tabs = TABS.map(({ title }, index) =>
      index === this.#tab ? theme.fg("accent", theme.bold(`[${title}]`)) : theme.fg("muted", ` ${title} `),
    ).join("");
    const keys = `${this.#hint(["tab", "switch"])}  ${this.#hint(["esc", this.#stack.length > 1 ? "back" : "close"])}`;
    return tabs + " ".repeat(Math.max(2, width - visibleWidth(tabs + keys))) + keys;
  }

  /** A message takes the blank line above the hints, so that a short one moves nothing. */
  #foot(screen: Screen, width: number): string[] {
    const { ok = true, text = "" } = this.#message ?? {};
    const message = wrapAtMost(printable(text), width, MAX_MESSAGE_ROWS);
    const hints = screen.hints.map((hint) => this.#hint(hint));
    return [...message.map((row) => this.theme.fg(ok ? "success" : "warning", row)), ...flow(hints, width)];
  }
}

/** `then` may open a screen on top of the tab. */
export async function openPanel(
  ui: Ui,
  ctx: ExtensionContext,
  name: TabName,
  then?: (stage: Stage) => void,
): Promise<void> {
  const tab = TABS.findIndex((each) => each.name === name);
  const fault = await ctx.ui.custom<string | undefined>((tui, theme, keys, done) => {
    const panel = new Panel({ ui, ctx, theme, keys }, tui, done).showTab(tab);
    then?.(panel);
    return panel;
  });
  if (fault) tell(ctx, fault, "error");
}
