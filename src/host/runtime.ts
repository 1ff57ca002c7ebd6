import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Facts } from "../decisions/facts.ts";
import { type CompactionSettings, cacheFactsOf, limitsOf } from "../decisions/limits.ts";
import { HISTORY, MANAGE_CONTEXT, NEW_CONTEXT, NOTES } from "../events/tool-names.ts";
import type { Ledger } from "../projections/ledger.ts";
import { IS_FULL_HOST } from "./capabilities.ts";
import { Journal } from "./journal.ts";
import { loadRoles, type Role } from "./roles.ts";
import { loadSettings, type Settings, saveSettings } from "./settings.ts";

/** What the tools and hooks of one loaded extension share. */
export class Runtime {
  readonly pi: ExtensionAPI;
  readonly journal: Journal;
  /** Called after the settings are read again: at a session's start, before each run, and after a save. */
  readonly settingsListeners: ((ctx: ExtensionContext) => void)[] = [];
  /** Each is awaited before a window is left behind. */
  readonly beforeRollover: ((ctx: ExtensionContext) => Promise<void>)[] = [];
  /** Each gives lines for `/notes` on what this host and its other extensions can and cannot do. */
  readonly capabilityReports: ((ctx: ExtensionContext) => string[])[] = [];
  settings: Settings = loadSettings().settings;
  /** Another package manages windows here, so ours stay out of its way. */
  windowsYielded = false;
  /** Another package's `manage_context` is in use here, so our notices must not speak for it. */
  rulesYielded = false;
  /** Where the host starts to compact. A host without `getSettings` replaces this. */
  compactionSettings: (model: Model<Api> | undefined) => CompactionSettings | undefined = () =>
    IS_FULL_HOST ? this.pi.getSettings().compaction : undefined;
  /** Whether another extension's scripts can call a tool that Pi does not list as active. */
  servedToScripts: (ctx: ExtensionContext, tool: string) => boolean = () => false;
  readonly #reported = new Set<string>();

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
    this.journal = new Journal(pi);
  }

  ledger(ctx: ExtensionContext): Ledger {
    return this.journal.read(ctx);
  }

  /** Tells the user, also where there is no UI. Session text can reach this, so control characters do not. */
  tell(ctx: ExtensionContext, message: string, level: "info" | "warning" | "error" = "warning"): void {
    const text = `context-ledger: ${message}`.replace(/(?!\n)\p{Cc}/gu, " ");
    if (ctx.hasUI) ctx.ui.notify(text, level);
    else console.error(text);
  }

  tellOnce(ctx: ExtensionContext, messages: readonly string[]): void {
    const fresh = messages.filter((message) => !this.#reported.has(message));
    for (const message of fresh) this.#reported.add(message);
    if (fresh.length > 0) this.tell(ctx, fresh.join("\n"));
  }

  reloadSettings(ctx: ExtensionContext): void {
    const { settings, problems } = loadSettings();
    this.settings = settings;
    this.tellOnce(ctx, problems);
    for (const listener of this.settingsListeners) listener(ctx);
  }

  /** Saves and applies at once. Throws, changing nothing, on a bad value or file. */
  changeSettings(ctx: ExtensionContext, changes: Partial<Settings>): void {
    saveSettings(changes);
    this.reloadSettings(ctx);
  }

  roles(ctx: ExtensionContext): Role[] {
    const { roles, problems } = loadRoles();
    this.tellOnce(ctx, problems);
    return roles;
  }

  /** Whether the settings give this model notes, history and windows. */
  allowsNotes(model: Model<Api> | undefined): boolean {
    const { active, modelWhitelist } = this.settings;
    return !this.windowsYielded && (active === "all" || modelWhitelist.includes(model?.id ?? ""));
  }

  /** Without the notes tool nothing can stand in for a window, so compaction is then Pi's alone. */
  notesActive(ctx: ExtensionContext): boolean {
    return this.#offers(ctx, NOTES);
  }

  canManage(): boolean {
    return !this.rulesYielded && this.pi.getActiveTools().includes(MANAGE_CONTEXT);
  }

  canSummarize(ctx: ExtensionContext): boolean {
    return typeof ctx.modelRegistry.complete === "function";
  }

  canRequestWindow(ctx: ExtensionContext): boolean {
    return this.settings.newWindowRequests !== "off" && this.notesActive(ctx) && this.#offers(ctx, NEW_CONTEXT);
  }

  facts(ctx: ExtensionContext, model = ctx.model): Facts {
    return {
      limits: limitsOf(model, this.compactionSettings(model), this.settings.contextBudget),
      ...cacheFactsOf(model, process.env.PI_CACHE_RETENTION === "long" ? "long" : "short"),
      nowMs: Date.now(),
      historyAvailable: this.#offers(ctx, HISTORY),
    };
  }

  #offers(ctx: ExtensionContext, tool: string): boolean {
    return this.allowsNotes(ctx.model) && (this.pi.getActiveTools().includes(tool) || this.servedToScripts(ctx, tool));
  }
}
