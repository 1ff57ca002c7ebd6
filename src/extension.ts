import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { IS_FULL_HOST } from "./host/capabilities.ts";
import { IdleRollover } from "./host/idle-hooks.ts";
import { Loadout } from "./host/loadout.ts";
import { applyProjection } from "./host/projection-hooks.ts";
import { Runtime } from "./host/runtime.ts";
import { watchSession } from "./host/session-hooks.ts";
import { connectStore } from "./host/store-hooks.ts";
import { watchTurns } from "./host/turn-hooks.ts";
import { Windows } from "./host/windows.ts";
import { connectPeers } from "./interop/peers.ts";
import { succeedPredecessors } from "./interop/predecessors.ts";
import type { Parts } from "./parts.ts";
import { manageContextTool } from "./tools/manage-context.ts";
import { offerRecallTools } from "./tools/recall.ts";
import { contextRemainingTool, newContextTool } from "./tools/window-tools.ts";
import { registerUi, withRenderers } from "./ui/register.ts";

function serveFullHost(parts: Parts): void {
  const { runtime, windows, idle, offer } = parts;
  new Loadout(runtime).register();
  watchTurns(runtime, windows);
  windows.register();
  idle.register();
  offer(manageContextTool(runtime));
  offerRecallTools(parts);
  offer(newContextTool(runtime, windows));
  offer(contextRemainingTool(runtime));
  connectPeers(parts);
}

export default async function contextLedger(pi: ExtensionAPI): Promise<void> {
  const runtime = new Runtime(pi);
  const windows = new Windows(runtime);
  const parts: Parts = {
    runtime,
    windows,
    idle: new IdleRollover(runtime, windows),
    store: connectStore(runtime),
    sources: { notes: [], history: [] },
    offer: (tool) => pi.registerTool(withRenderers(tool)),
  };

  succeedPredecessors(parts);
  watchSession(runtime);
  applyProjection(runtime);
  if (IS_FULL_HOST) serveFullHost(parts);
  else (await import("./interop/limited-host.ts")).serveLimitedHost(parts);
  registerUi(parts);
}
