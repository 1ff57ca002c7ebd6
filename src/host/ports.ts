// Where src/interop plugs in. extension.ts hands each port from the side that makes it to the side that calls it.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { CompactionSettings } from "../decisions/limits.ts";

/** The older packages that are still installed. Whatever one of them holds, we leave to it. */
export interface Rivals {
  holdRules(): boolean;
  holdWindows(): boolean;
}

/** Other extensions and agents that work with this one. */
export interface Peers {
  /** Whether there are other agents to name. Only then does `history` spend tokens on declaring `agent_name`. */
  exist(ctx: ExtensionContext): boolean;
  /** Whether another extension's scripts can call a tool that Pi does not list as active. */
  serveToScripts(ctx: ExtensionContext, tool: string): boolean;
  /** Awaited before a window is left behind. */
  prepareRollover(ctx: ExtensionContext): Promise<void>;
}

/** Our hooks, for an extension that starts turns and compactions by itself, so that Pi does not call them in time. */
export interface WindowHooks {
  /** Waits for an idle rollover that is due. Never rejects. */
  prepareTurn(ctx: ExtensionContext): Promise<void>;
  beforeCompact(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<unknown>;
}

/** Where the host starts to compact. */
export type CompactionSettingsOf = (model: Model<Api> | undefined) => CompactionSettings | undefined;

/** Lines for `/notes` on what this host and its other extensions can and cannot do. */
export type Report = (ctx: ExtensionContext) => string[];
