import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { IS_FULL_HOST } from "./host/capabilities.ts";
import { IdleRollover } from "./host/idle-hooks.ts";
import { manageLoadout } from "./host/loadout.ts";
import { applyProjection } from "./host/projection-hooks.ts";
import { Runtime } from "./host/runtime.ts";
import { watchSession } from "./host/session-hooks.ts";
import { watchTurns } from "./host/turn-hooks.ts";
import { Windows } from "./host/windows.ts";
import type { Sources } from "./tools/answers.ts";
import { historyTool } from "./tools/history.ts";
import { manageContextTool } from "./tools/manage-context.ts";
import { notesTool } from "./tools/notes.ts";
import { contextRemainingTool, newContextTool } from "./tools/window-tools.ts";

export default function contextLedger(pi: ExtensionAPI): void {
  const runtime = new Runtime(pi);
  const windows = new Windows(runtime);
  const idle = new IdleRollover(runtime, windows);
  const sources: Sources = { notes: [], history: [] };

  watchSession(runtime);
  applyProjection(runtime);
  watchTurns(runtime, windows);
  windows.register();
  pi.registerTool(manageContextTool(runtime));
  if (!IS_FULL_HOST) return;

  manageLoadout(runtime);
  idle.register();
  pi.registerTool(notesTool(runtime, sources));
  pi.registerTool(historyTool(runtime, sources));
  pi.registerTool(newContextTool(runtime, windows));
  pi.registerTool(contextRemainingTool(runtime));
}
