import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NOTES } from "../../events/names.ts";
import type { Parts } from "../../parts.ts";
import { historyTool, notesTool } from "../../tools/declarations.ts";
import { Cells, EXEC } from "./cells.ts";
import type { CodeModeApi } from "./module.ts";

/** Offers `notes` and `history` to the cells of PCC's Code Mode and Notebook. `current` gives the latest context. */
export function offerToCodeMode(parts: Parts, api: CodeModeApi, current: () => ExtensionContext): void {
  const { runtime } = parts;
  const { pi } = runtime;
  const cells = new Cells(runtime);
  const adapted = [notesTool(parts), historyTool(parts)].map((tool) => ({
    name: tool.name,
    forCells: api.adaptToolForCodeMode(cells.watched(tool), {
      discovery: "help",
      usage: `await tools.${tool.name}({ action: "help" })`,
      deferLoading: true,
      opaqueResult: tool.name === NOTES,
      resultValue: (result) => result.structuredContent,
    }),
  }));
  // A tool that the command line leaves out is not registered at all.
  const registered = adapted.filter(({ name }) => pi.getAllTools().some((tool) => tool.name === name));
  const offered = (ctx: ExtensionContext): typeof adapted =>
    registered.filter(({ name }) => !runtime.ledger(ctx).state.toolsOff.includes(name));
  const isActive = (ctx = current()): boolean => runtime.allowsNotes(ctx.model);

  const provider = (ctx = current()): unknown[] => offered(ctx).map((tool) => tool.forCells);
  const registration = api.registerCodeModeExtensionTools(pi, provider, { isActive });
  cells.register();
  runtime.servedToScripts = (ctx, tool) =>
    pi.getActiveTools().includes(EXEC) && offered(ctx).some(({ name }) => name === tool);

  const offer = (ctx: ExtensionContext): string => (isActive(ctx) ? offered(ctx).map(({ name }) => name) : []).join();
  let announced = offer(current());
  const refresh = (ctx: ExtensionContext): void => {
    if (offer(ctx) === announced) return;
    announced = offer(ctx);
    registration.refresh();
  };
  runtime.settingsListeners.push(refresh);
  pi.on("model_select", (_event, ctx) => refresh(ctx));
  pi.on("session_shutdown", () => registration.unregister());
}
