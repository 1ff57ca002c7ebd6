import type { BeforeAgentStartEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { MANAGE_CONTEXT } from "../events/names.ts";
import { parseArgs } from "../pi.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isBlank } from "./blank.ts";
import type { Journal } from "./journal.ts";
import type { Offers } from "./offers.ts";

const SKILL = "context-management";

/** Whether the last system message that names this tool removes it. */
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
 * Turns our tools on and off with the model and the settings. After a prompt without this package, Pi keeps them off
 * as if the user had chosen that. So the user's real choice is recorded, and any other tool is turned on again.
 */
export class Loadout {
  readonly #pi: ExtensionAPI;
  readonly #offers: Offers;
  readonly #journal: Journal;
  /** The tools that are off without the user's choice, and that we may turn on again. */
  readonly #withheld = new Set<string>();

  constructor(pi: ExtensionAPI, offers: Offers, journal: Journal) {
    this.#pi = pi;
    this.#offers = offers;
    this.#journal = journal;
  }

  /** Turns off the tools that the settings deny this model, and turns on those that they now allow. Async on OMP. */
  apply(ctx: ExtensionContext): void | Promise<void> {
    const offers = this.#offers;
    const active = this.#pi.getActiveTools();
    const leaving = offers.tools.filter((tool) => active.includes(tool) && !offers.allows(ctx, tool));
    const returning = offers.tools.filter((tool) => this.#withheld.has(tool) && offers.allows(ctx, tool));
    for (const tool of leaving) this.#withheld.add(tool);
    for (const tool of returning) this.#withheld.delete(tool);
    return this.#switch(returning, leaving);
  }

  /** Pi turns on every tool that registers at the start, as ours do. This restores the user's choice. */
  start(ctx: ExtensionContext): void {
    this.#switch([], this.#turnedOffByUser(ctx));
    this.reclaim(ctx);
  }

  /** Turns on again the tools that Pi dropped while this package was absent. */
  reclaim(ctx: ExtensionContext): void {
    for (const tool of this.#inactive(ctx)) {
      if (!this.#turnedOffByUser(ctx).includes(tool) && removedInTranscript(this.#journal.read(ctx), tool))
        this.#withheld.add(tool);
    }
    this.apply(ctx);
  }

  recordUserChoice(ctx: ExtensionContext): void {
    // A tool that the command line leaves out is not registered at all, and that choice lasts for one start.
    const off = this.#inactive(ctx).filter((tool) => this.#pi.getAllTools().some(({ name }) => name === tool));
    if (off.join() !== this.#recordedOff(ctx).join())
      this.#journal.append(ctx, { type: "tools_switched", by: "user", off });
  }

  /** The skill teaches `manage_context` and new windows, so it is not advertised to an agent that has neither. */
  dropUselessSkill({ systemPromptOptions: options }: BeforeAgentStartEvent, ctx: ExtensionContext): void {
    if (this.#offers.has(ctx, MANAGE_CONTEXT) || this.#offers.hasNewWindows(ctx)) return;
    options.skills = options.skills.filter(({ name }) => name !== SKILL);
  }

  #switch(on: readonly string[], off: readonly string[]): void | Promise<void> {
    if (on.length + off.length === 0) return;
    const pi = this.#pi;
    return pi.setActiveTools([...new Set([...pi.getActiveTools().filter((tool) => !off.includes(tool)), ...on])]);
  }

  #inactive(ctx: ExtensionContext): string[] {
    return this.#offers.tools.filter((tool) => !this.#withheld.has(tool) && !this.#offers.isCallable(ctx, tool));
  }

  #recordedOff(ctx: ExtensionContext): string[] {
    return isBlank(ctx) ? [] : this.#journal.read(ctx).state.toolsOff;
  }

  /** The command line outranks `defaultTools`, and both outrank what the session recorded. */
  #turnedOffByUser(ctx: ExtensionContext): string[] {
    const toolsOff = this.#recordedOff(ctx);
    const choices = [...(this.#pi.getSettings().defaultTools ?? []), ...(parseArgs(process.argv.slice(2)).tools ?? [])];
    return this.#offers.tools.filter((tool) => {
      const choice = choices.findLast((each) => [tool, `+${tool}`, `-${tool}`].includes(each));
      return choice === undefined ? toolsOff.includes(tool) : choice.startsWith("-");
    });
  }
}
