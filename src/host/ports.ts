// Where src/interop plugs in. It makes these, and extension.ts hands each to the code that asks it.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { CompactionSettings } from "../decisions/limits.ts";

/** The older packages that are still installed. Whatever one of them holds, we leave to it. */
export interface Rivals {
  holdRules(): boolean;
  holdWindows(): boolean;
}

/** Other extensions and agents that work with this one. */
export interface Peers {
  /** Whether there are other agents to name. `history` declares `agent_name` only then, so others pay nothing for it. */
  exist(ctx: ExtensionContext): boolean;
  /** Whether another extension's scripts can call a tool that Pi does not list as active. */
  serveToScripts(ctx: ExtensionContext, tool: string): boolean;
  /** Awaited before a window is left behind. */
  prepareRollover(ctx: ExtensionContext): Promise<void>;
}

/** Where the host starts to compact. */
export type CompactionSettingsOf = (model: Model<Api> | undefined) => CompactionSettings | undefined;

/** Lines for `/notes` on what this host and its other extensions can and cannot do. */
export type Report = (ctx: ExtensionContext) => string[];
