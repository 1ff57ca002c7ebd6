import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { LEDGER_TYPE } from "../events/names.ts";
import { AFTER_START_MS, backgroundTimer, deferred, lazily } from "../host/lazily.ts";
import type { Runtime } from "../host/runtime.ts";
import type { Parts } from "../parts.ts";
import { IS_FULL_HOST } from "../pi.ts";
import type * as Commands from "./commands.ts";
import type * as EventRenderers from "./event-renderers.ts";
import type * as Status from "./status.ts";
import type * as Terminal from "./terminal.ts";
import type * as ToolRenderers from "./tool-renderers.ts";
import type { Ui } from "./ui.ts";

const status = deferred<typeof Status>(() => require("./status.ts"));
const toolRenderers = deferred<typeof ToolRenderers>(() => require("./tool-renderers.ts"));
const eventRenderers = deferred<typeof EventRenderers>(() => require("./event-renderers.ts"));
const terminal = deferred<typeof Terminal>(() => require("./terminal.ts"));
const commands = deferred<typeof Commands>(() => require("./commands.ts"));

const COMMANDS = {
  ledger: "See and steer what the model is given (try: /ledger help)",
  notes: "Notes and windows: status, settings and storage",
  roles: "The model roles that a new window can take",
};

export type CommandName = keyof typeof COMMANDS;

/** OMP passes a renderer other arguments than Pi does, so a limited host draws the tools in its own way. */
export function withRenderers(tool: ToolDefinition): ToolDefinition {
  if (!IS_FULL_HOST) return tool;
  const renderers = lazily(() => toolRenderers().toolRenderers(tool.name));
  return {
    ...tool,
    renderCall: (...args) => renderers().renderCall(...args),
    renderResult: (...args) => renderers().renderResult(...args),
  };
}

/** Draws our entries and messages in the transcript. None of this adds anything to the session. */
function registerEventRenderers(runtime: Runtime): void {
  const { pi } = runtime;
  pi.registerEntryRenderer?.(LEDGER_TYPE, ({ data }, { expanded }, theme) =>
    eventRenderers().entryComponent(runtime, data, expanded, theme),
  );
  pi.registerMessageRenderer(LEDGER_TYPE, (...args) => eventRenderers().renderMessage(...args));
  // Pi itself draws an expanded brief or seal, and they quote the session. Older versions ignore the option.
  pi.registerMarkdownTransformer?.(
    (text, { messageType }) => (messageType === "summary" ? terminal().printable(text) : text),
    { messageTypes: ["summary"] },
  );
}

/** Keeps the status line current, and gives the function that redraws it. */
function watchStatus(runtime: Runtime): (ctx: ExtensionContext) => void {
  const { pi } = runtime;
  const draw = lazily(() => status().statusLine(runtime));
  const later = backgroundTimer(pi);
  const show = (ctx: ExtensionContext, delayMs?: number): void => {
    if (!ctx.hasUI) return;
    if (delayMs === undefined) draw()(ctx);
    else later(delayMs, () => draw()(ctx));
  };
  const onEvent = (_event: unknown, ctx: ExtensionContext): void => show(ctx);

  let starting = true;
  runtime.settingsListeners.push((ctx) => {
    // A blank session's line says little, and is not worth a wait at the start.
    show(ctx, starting && runtime.isBlank(ctx) ? AFTER_START_MS : undefined);
    starting = false;
  });
  pi.on("turn_start", onEvent);
  pi.on("agent_end", onEvent);
  pi.on("model_select", onEvent);
  // Pi's terminal clears the transcript just after this event.
  pi.on("session_compact", (_event, ctx) => show(ctx, ctx.mode === "tui" ? 0 : undefined));
  return show;
}

export function registerUi({ runtime, store }: Parts): void {
  const ui: Ui = { runtime, store, showStatus: watchStatus(runtime) };
  registerEventRenderers(runtime);
  const { pi } = runtime;
  const register = (name: CommandName): void =>
    pi.registerCommand(name, {
      description: COMMANDS[name],
      handler: (args, ctx) => commands().runCommand(ui, ctx, name, args),
    });
  register("ledger");

  // pi-notes-compaction has these too, and Pi would rename both of each pair. It shows only once the session starts.
  const waiting: CommandName[] = ["notes", "roles"];
  const registerWaiting = (): void => {
    for (const name of waiting.splice(0)) {
      if (!runtime.windowsYielded || !pi.getCommands().some((command) => command.name === name)) register(name);
    }
  };
  if (IS_FULL_HOST) runtime.settingsListeners.push(registerWaiting);
  else registerWaiting();
}
