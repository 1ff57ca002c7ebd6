import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { IS_FULL_HOST } from "../host/capabilities.ts";
import type { Parts } from "../parts.ts";
import { registerEventRenderers } from "./event-renderers.ts";
import { watchStatus } from "./status.ts";
import { toolRenderers } from "./tool-renderers.ts";
import type { Ui } from "./ui.ts";

const COMMANDS = {
  ledger: "See and steer what the model is given (try: /ledger help)",
  notes: "Notes and windows: status, settings and storage",
  roles: "The model roles that a new window can take",
};

export type CommandName = keyof typeof COMMANDS;

/** OMP passes a renderer other arguments than Pi does, so a limited host draws the tools in its own way. */
export function withRenderers(tool: ToolDefinition): ToolDefinition {
  return IS_FULL_HOST ? { ...tool, ...toolRenderers(tool.name) } : tool;
}

export function registerUi({ runtime, store }: Parts): void {
  const ui: Ui = { runtime, store, showStatus: watchStatus(runtime) };
  registerEventRenderers(runtime);
  const { pi } = runtime;
  const register = (name: CommandName): void =>
    pi.registerCommand(name, {
      description: COMMANDS[name],
      handler: async (args, ctx) => (await import("./commands.ts")).runCommand(ui, ctx, name, args),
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
