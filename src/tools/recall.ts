import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Runtime } from "../host/runtime.ts";
import type { Parts } from "../parts.ts";
import { historyTool, notesTool } from "./declarations.ts";

const peerChecks = new WeakMap<Runtime, (ctx: ExtensionContext) => boolean>();

/** `history` declares `agent_name` only while this holds, so that other sessions pay nothing for it. */
export function declareAgentNameWhile(runtime: Runtime, hasPeers: (ctx: ExtensionContext) => boolean): void {
  peerChecks.set(runtime, hasPeers);
}

/** The two tools declare only what the settings and links allow, so they are offered again when those change. */
export function offerRecallTools(parts: Parts): void {
  const { runtime, offer } = parts;
  const { pi } = runtime;
  let hasPeers = false;
  const declared = (): string =>
    `${runtime.settings.projectHistory} ${runtime.settings.rankedHistorySearch} ${hasPeers}`;
  let offered: string;
  const offerBoth = (): void => {
    offered = declared();
    offer(notesTool(parts));
    offer(historyTool(parts, hasPeers));
  };
  offerBoth();
  runtime.settingsListeners.push((ctx) => {
    hasPeers = peerChecks.get(runtime)?.(ctx) ?? false;
    if (declared() === offered) return;
    // Registering makes Pi switch on every tool that --tools names, also one that was switched off since.
    const active = pi.getActiveTools();
    offerBoth();
    pi.setActiveTools(active);
  });
}
