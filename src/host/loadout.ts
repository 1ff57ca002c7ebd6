import { type ExtensionContext, parseArgs } from "@earendil-works/pi-coding-agent";
import { MANAGE_CONTEXT, NEW_CONTEXT, OUR_TOOLS } from "../events/tool-names.ts";
import type { Ledger } from "../projections/ledger.ts";
import type { Runtime } from "./runtime.ts";

/** Whether the last word of the transcript on this tool is that it was taken away. */
function removedInTranscript({ branch }: Ledger, tool: string): boolean {
  const names = (tools: readonly { name: string }[] | undefined): boolean => !!tools?.some(({ name }) => name === tool);
  const last = branch.messageAt(
    branch.lastMessage(
      (message) => message.role === "system" && (names(message.toolsAdded) || names(message.toolsRemoved)),
    ),
  );
  return last?.role === "system" && !names(last.toolsAdded);
}

/**
 * Switches our tools with the model and the settings. Pi also keeps them off after a prompt without the package, which
 * looks the same in the transcript as the user's choice; so the user's choice is recorded, and the rest is undone.
 */
export function manageLoadout(runtime: Runtime): void {
  const { pi } = runtime;
  /** Off by our doing, and so ours to turn on again. */
  const withheld = new Set<string>();

  const wanted = (ctx: ExtensionContext, tool: string): boolean =>
    tool === MANAGE_CONTEXT ||
    (runtime.allowsNotes(ctx.model) && (tool !== NEW_CONTEXT || runtime.settings.newWindowRequests !== "off"));

  const apply = (ctx: ExtensionContext): void => {
    const active = pi.getActiveTools();
    const leaving = OUR_TOOLS.filter((tool) => active.includes(tool) && !wanted(ctx, tool) && !runtime.windowsYielded);
    const returning = OUR_TOOLS.filter((tool) => withheld.has(tool) && wanted(ctx, tool));
    for (const tool of leaving) withheld.add(tool);
    for (const tool of returning) withheld.delete(tool);
    if (leaving.length + returning.length === 0) return;
    pi.setActiveTools([...new Set([...active.filter((tool) => !leaving.includes(tool)), ...returning])]);
  };

  const inactive = (ctx: ExtensionContext): string[] => {
    const active = pi.getActiveTools();
    return OUR_TOOLS.filter(
      (tool) => !active.includes(tool) && !withheld.has(tool) && !runtime.servedToScripts(ctx, tool),
    );
  };

  const reclaim = (_event: unknown, ctx: ExtensionContext): void => {
    const ledger = runtime.ledger(ctx);
    for (const tool of inactive(ctx)) {
      const modifiers = [...(pi.getSettings().defaultTools ?? []), ...(parseArgs(process.argv.slice(2)).tools ?? [])];
      const userChose = ledger.state.toolsOff.includes(tool) || modifiers.includes(`-${tool}`);
      if (!userChose && removedInTranscript(ledger, tool)) withheld.add(tool);
    }
    apply(ctx);
  };

  const recordUserChoice = (_event: unknown, ctx: ExtensionContext): void => {
    const missing = inactive(ctx);
    // A tool that the command line leaves out is not registered at all, and that choice lasts for one start.
    const off = missing.length > 0 ? missing.filter((tool) => pi.getAllTools().some(({ name }) => name === tool)) : [];
    if (off.join() === runtime.ledger(ctx).state.toolsOff.join()) return;
    runtime.journal.append(ctx, { type: "tools_switched", by: "user", off });
  };

  runtime.settingsListeners.push(apply);
  pi.on("session_start", reclaim);
  pi.on("session_tree", reclaim);
  pi.on("model_select", (_event, ctx) => apply(ctx));
  pi.on("turn_start", recordUserChoice);
  // A reload starts a new instance, which could not tell these from the user's choice before a prompt has recorded it.
  pi.on("session_shutdown", ({ reason }) => {
    if (reason === "reload" && withheld.size > 0) pi.setActiveTools([...pi.getActiveTools(), ...withheld]);
  });
}
