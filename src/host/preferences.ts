import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { loadRoles, type Role, rolesPath } from "./roles.ts";
import { loadSettings, type Settings, saveSettings } from "./settings.ts";
import { tellingOnce } from "./tell.ts";

/** The user's settings and roles as they were last read. */
export class Preferences {
  #settings = loadSettings().settings;
  readonly #listeners: ((ctx: ExtensionContext) => void)[] = [];
  readonly #rolesPath = rolesPath();
  readonly #tellOnce = tellingOnce();

  get settings(): Settings {
    return this.#settings;
  }

  /** Called after the settings are read again: at a session's start, before each run, and after a save. */
  onReload(listener: (ctx: ExtensionContext) => void): void {
    this.#listeners.push(listener);
  }

  reload(ctx: ExtensionContext): void {
    const { settings, problems } = loadSettings();
    this.#settings = settings;
    this.#tellOnce(ctx, problems);
    for (const listener of this.#listeners) listener(ctx);
  }

  /** Saves and applies at once. Throws, changing nothing, on a bad value or file. */
  change(ctx: ExtensionContext, changes: Partial<Settings>): void {
    saveSettings(changes);
    this.reload(ctx);
  }

  roles(ctx: ExtensionContext): Role[] {
    const { roles, problems } = loadRoles(this.#rolesPath);
    this.#tellOnce(ctx, problems);
    return roles;
  }
}
