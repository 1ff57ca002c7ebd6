import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { MANAGE_CONTEXT, NEW_CONTEXT, OUR_TOOLS } from "../events/names.ts";
import { parseArgs } from "../pi.ts";
import type { Ledger } from "../projections/session/ledger.ts";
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
export class Loadout {
  readonly #runtime: Runtime;
  /** Off by our doing, and so ours to turn on again. */
  readonly #withheld = new Set<string>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  register(): void {
    const { pi, settingsListeners } = this.#runtime;
    settingsListeners.push((ctx) => this.#apply(ctx));
    pi.on("session_start", (_event, ctx) => {
      // Pi turns on every tool that is registered as the session starts, as ours are.
      this.#switch([], this.#turnedOffByUser(ctx));
      this.#reclaim(ctx);
    });
    pi.on("session_tree", (_event, ctx) => this.#reclaim(ctx));
    pi.on("model_select", (_event, ctx) => this.#apply(ctx));
    pi.on("turn_start", (_event, ctx) => this.#recordUserChoice(ctx));
  }

  /** Less those whose names another package holds. */
  get #tools(): string[] {
    const { rulesYielded, windowsYielded } = this.#runtime;
    return OUR_TOOLS.filter((tool) => !(tool === MANAGE_CONTEXT ? rulesYielded : windowsYielded));
  }

  #switch(on: readonly string[], off: readonly string[]): void {
    if (on.length + off.length === 0) return;
    const { pi } = this.#runtime;
    pi.setActiveTools([...new Set([...pi.getActiveTools().filter((tool) => !off.includes(tool)), ...on])]);
  }

  #apply(ctx: ExtensionContext): void {
    const runtime = this.#runtime;
    const wanted = (tool: string): boolean =>
      tool === MANAGE_CONTEXT ||
      (runtime.allowsNotes(ctx.model) && (tool !== NEW_CONTEXT || runtime.settings.newWindowRequests !== "off"));
    const active = runtime.pi.getActiveTools();
    const leaving = this.#tools.filter((tool) => active.includes(tool) && !wanted(tool));
    const returning = this.#tools.filter((tool) => this.#withheld.has(tool) && wanted(tool));
    for (const tool of leaving) this.#withheld.add(tool);
    for (const tool of returning) this.#withheld.delete(tool);
    this.#switch(returning, leaving);
  }

  #inactive(ctx: ExtensionContext): string[] {
    const runtime = this.#runtime;
    const active = runtime.pi.getActiveTools();
    return this.#tools.filter(
      (tool) => !active.includes(tool) && !this.#withheld.has(tool) && !runtime.servedToScripts(ctx, tool),
    );
  }

  #recordedOff(ctx: ExtensionContext): string[] {
    return this.#runtime.isBlank(ctx) ? [] : this.#runtime.ledger(ctx).state.toolsOff;
  }

  /** The command line outranks `defaultTools`, and both outrank what the session recorded. */
  #turnedOffByUser(ctx: ExtensionContext): string[] {
    const toolsOff = this.#recordedOff(ctx);
    const choices = [
      ...(this.#runtime.pi.getSettings().defaultTools ?? []),
      ...(parseArgs(process.argv.slice(2)).tools ?? []),
    ];
    return this.#tools.filter((tool) => {
      const choice = choices.findLast((each) => [tool, `+${tool}`, `-${tool}`].includes(each));
      return choice === undefined ? toolsOff.includes(tool) : choice.startsWith("-");
    });
  }

  #reclaim(ctx: ExtensionContext): void {
    for (const tool of this.#inactive(ctx)) {
      if (!this.#turnedOffByUser(ctx).includes(tool) && removedInTranscript(this.#runtime.ledger(ctx), tool))
        this.#withheld.add(tool);
    }
    this.#apply(ctx);
  }

  #recordUserChoice(ctx: ExtensionContext): void {
    const { pi } = this.#runtime;
    // A tool that the command line leaves out is not registered at all, and that choice lasts for one start.
    const off = this.#inactive(ctx).filter((tool) => pi.getAllTools().some(({ name }) => name === tool));
    if (off.join() !== this.#recordedOff(ctx).join())
      this.#runtime.journal.append(ctx, { type: "tools_switched", by: "user", off });
  }
}
