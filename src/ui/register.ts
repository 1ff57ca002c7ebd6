import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { LEDGER_TYPE } from "../events/names.ts";
import { isBlank } from "../host/blank.ts";
import { AFTER_START_MS, backgroundTimer, deferred, lazily } from "../host/lazily.ts";
import { IS_FULL_HOST } from "../pi.ts";
import { printable } from "../projections/terminal-text.ts";
import type * as Drawing from "./deferred.ts";
import type { CommandName, Ui } from "./ui.ts";

const drawing = deferred<typeof Drawing>(() => require("./deferred.ts"));

const COMMANDS: Record<CommandName, string> = {
  ledger: "What the model sees and has forgotten, what you saved, and the settings",
  notes: "Notes and windows: status, settings and storage",
  roles: "The model roles that a new window can take",
};

/** OMP passes a renderer other arguments than Pi does, so a limited host draws the tools in its own way. */
export function withRenderers(tool: ToolDefinition): ToolDefinition {
  if (!IS_FULL_HOST) return tool;
  const renderers = lazily(() => drawing().toolRenderers(tool.name));
  return {
    ...tool,
    renderCall: (...args) => renderers().renderCall(...args),
    renderResult: (...args) => renderers().renderResult(...args),
  };
}

/** Draws our entries and messages in the transcript. None of this adds anything to the session. */
function registerEventRenderers({ pi, preferences }: Pick<Ui, "pi" | "preferences">): void {
  pi.registerEntryRenderer?.(LEDGER_TYPE, ({ data }, { expanded }, theme) =>
    drawing().entryComponent(preferences.settings, data, expanded, theme),
  );
  pi.registerMessageRenderer(LEDGER_TYPE, (...args) => drawing().renderMessage(...args));
  // Pi itself draws an expanded brief or seal, and they quote the session. Older versions ignore the option.
  pi.registerMarkdownTransformer?.((text, { messageType }) => (messageType === "summary" ? printable(text) : text), {
    messageTypes: ["summary"],
  });
}

/** Keeps the status line current, and gives the function that redraws it. */
function watchStatus({
  pi,
  preferences,
  journal,
  factsOf,
}: Pick<Ui, "pi" | "preferences" | "journal" | "factsOf">): (ctx: ExtensionContext) => void {
  const draw = lazily(() => drawing().statusLine(journal, factsOf));
  const later = backgroundTimer(pi);
  const show = (ctx: ExtensionContext, delayMs?: number): void => {
    if (!ctx.hasUI) return;
    if (delayMs === undefined) draw()(ctx);
    else later(delayMs, () => draw()(ctx));
  };
  const onEvent = (_event: unknown, ctx: ExtensionContext): void => show(ctx);

  let starting = true;
  preferences.onReload((ctx) => {
    // A blank session's line says little, and is not worth a wait at the start.
    show(ctx, starting && isBlank(ctx) ? AFTER_START_MS : undefined);
    starting = false;
  });
  pi.on("turn_start", onEvent);
  pi.on("agent_end", onEvent);
  pi.on("model_select", onEvent);
  // Pi's terminal clears the transcript just after this event.
  pi.on("session_compact", (_event, ctx) => show(ctx, ctx.mode === "tui" ? 0 : undefined));
  return show;
}

export function registerUi(needs: Omit<Ui, "showStatus">): void {
  const ui: Ui = { ...needs, showStatus: watchStatus(needs) };
  registerEventRenderers(ui);
  const { pi, preferences, rivals } = ui;
  const register = (name: CommandName): void =>
    pi.registerCommand(name, {
      description: COMMANDS[name],
      ...(name === "ledger" && { getArgumentCompletions: (typed) => drawing().completionsOf(typed) }),
      handler: (args, ctx) => drawing().runCommand(ui, ctx, name, args),
    });
  register("ledger");

  // pi-notes-compaction has these commands too, and Pi would rename both. That it is installed shows only at the start.
  const waiting: CommandName[] = ["notes", "roles"];
  const registerWaiting = (): void => {
    for (const name of waiting.splice(0)) {
      if (!rivals.holdWindows() || !pi.getCommands().some((command) => command.name === name)) register(name);
    }
  };
  if (IS_FULL_HOST) preferences.onReload(registerWaiting);
  else registerWaiting();
}
