import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Policy } from "../decisions/facts.ts";
import { HISTORY, MANAGE_CONTEXT, NEW_CONTEXT, NOTES, OUR_TOOLS } from "../events/names.ts";
import { IS_FULL_HOST } from "../pi.ts";
import type { Peers, Rivals } from "./ports.ts";
import type { Preferences } from "./preferences.ts";

/** Which of our tools the agent has, by the settings, the model and the other packages. */
export class Offers {
  readonly #pi: ExtensionAPI;
  readonly #preferences: Preferences;
  readonly #rivals: Rivals;
  readonly #peers: Pick<Peers, "serveToScripts">;

  constructor(pi: ExtensionAPI, preferences: Preferences, rivals: Rivals, peers: Pick<Peers, "serveToScripts">) {
    this.#pi = pi;
    this.#preferences = preferences;
    this.#rivals = rivals;
    this.#peers = peers;
  }

  /** Our tools, less those whose names another package holds. */
  get tools(): string[] {
    const rivals = this.#rivals;
    return OUR_TOOLS.filter((tool) => !(tool === MANAGE_CONTEXT ? rivals.holdRules() : rivals.holdWindows()));
  }

  /** Whether the settings give this model notes, history and windows. */
  allowsNotes(model: Model<Api> | undefined): boolean {
    const { active, modelWhitelist } = this.#preferences.settings;
    return !this.#rivals.holdWindows() && (active === "all" || modelWhitelist.includes(model?.id ?? ""));
  }

  /** Whether the settings give the present model this tool. */
  allows(ctx: ExtensionContext, tool: string): boolean {
    if (tool === MANAGE_CONTEXT) return !this.#rivals.holdRules();
    const { newWindowRequests } = this.#preferences.settings;
    return this.allowsNotes(ctx.model) && (tool !== NEW_CONTEXT || (IS_FULL_HOST && newWindowRequests !== "off"));
  }

  /** Whether the agent can call it, itself or from a script. */
  isCallable(ctx: ExtensionContext, tool: string): boolean {
    return this.#pi.getActiveTools().includes(tool) || this.#peers.serveToScripts(ctx, tool);
  }

  has(ctx: ExtensionContext, tool: string): boolean {
    return this.allows(ctx, tool) && this.isCallable(ctx, tool);
  }

  hasHistory(ctx: ExtensionContext): boolean {
    return this.has(ctx, HISTORY);
  }

  hasNewWindows(ctx: ExtensionContext): boolean {
    return this.has(ctx, NOTES) && this.has(ctx, NEW_CONTEXT);
  }

  policy(ctx: ExtensionContext): Policy {
    const preferences = this.#preferences;
    const { autoFold, normalCompaction, noticePercents, taskBoundaryReminder } = preferences.settings;
    const newWindows = this.hasNewWindows(ctx);
    return {
      autoFold: autoFold && !this.#rivals.holdWindows(),
      normalCompaction,
      noticePercents: this.has(ctx, MANAGE_CONTEXT) ? noticePercents : [],
      taskBoundaryTokens: taskBoundaryReminder,
      notes: this.has(ctx, NOTES),
      newWindows,
      // A getter, so that the file of roles is read only when a decision needs it.
      get roles() {
        return newWindows ? preferences.roles(ctx) : [];
      },
    };
  }
}
