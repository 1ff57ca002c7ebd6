import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Facts } from "../decisions/facts.ts";
import type * as Limits from "../decisions/limits.ts";
import type { CompactionSettings } from "../decisions/limits.ts";
import { HISTORY, MANAGE_CONTEXT, NEW_CONTEXT, NOTES } from "../events/names.ts";
import { IS_FULL_HOST } from "../pi.ts";
import type { Translator } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type * as Journaling from "./journal.ts";
import type { Journal } from "./journal.ts";
import { deferred, lazily } from "./lazily.ts";
import type * as RoleFile from "./roles.ts";
import type { Role } from "./roles.ts";
import { loadSettings, type Settings, saveSettings } from "./settings.ts";

const journaling = deferred<typeof Journaling>(() => require("./journal.ts"));
const limits = deferred<typeof Limits>(() => require("../decisions/limits.ts"));
const roleFile = deferred<typeof RoleFile>(() => require("./roles.ts"));

/** What Pi writes to a new session up to its first request. */
function isOpening(entry: SessionEntry): boolean {
  if (entry.type === "message") return entry.message?.role === "system" || entry.message?.role === "user";
  return ["model_change", "thinking_level_change", "session_info"].includes(entry.type);
}

/** What the tools and hooks of one loaded extension share. */
export class Runtime {
  readonly pi: ExtensionAPI;
  /** Readers of other packages' entries. Add them before the session is first read. */
  readonly translators: Translator[] = [];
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
  /** Whether there are other agents to name. `history` declares `agent_name` only then, so others pay nothing for it. */
  hasPeers: (ctx: ExtensionContext) => boolean = () => false;
  readonly #reported = new Set<string>();
  readonly #journal = lazily(() => new (journaling().Journal)(this.pi, this.translators));
  #used = false;

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
  }

  get journal(): Journal {
    return this.#journal();
  }

  /** A session with no reply and no event yet. Its ledger would have nothing to say, so a start need not load it. */
  isBlank(ctx: ExtensionContext): boolean {
    this.#used ||= !ctx.sessionManager.getEntries().every(isOpening);
    return !this.#used;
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
    const { roles, problems } = roleFile().loadRoles();
    this.tellOnce(ctx, problems);
    return roles;
  }

  /** The roles that the agent can ask for. */
  offeredRoles(ctx: ExtensionContext): Role[] {
    return this.canRequestWindow(ctx) ? this.roles(ctx) : [];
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
    const { cacheFactsOf, limitsOf } = limits();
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
