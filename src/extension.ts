import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type * as Idling from "./host/idle-hooks.ts";
import { deferred, lazily, loadAhead } from "./host/lazily.ts";
import { Loadout } from "./host/loadout.ts";
import type * as Projection from "./host/projection-hooks.ts";
import { Runtime } from "./host/runtime.ts";
import { connectStore } from "./host/store-hooks.ts";
import type * as Turns from "./host/turn-hooks.ts";
import type * as Windowing from "./host/windows.ts";
import { connectPeers } from "./interop/peers.ts";
import { succeedPredecessors } from "./interop/predecessors.ts";
import type { Parts } from "./parts.ts";
import { IS_FULL_HOST } from "./pi.ts";
import type * as Repairing from "./projections/request/repair.ts";
import { contextRemainingTool, manageContextTool, newContextTool, offerRecallTools } from "./tools/declarations.ts";
import { registerUi, withRenderers } from "./ui/register.ts";

// Pi's start waits for the imports above, so they only declare things. What does the work is deferred.
const projection = deferred<typeof Projection>(() => require("./host/projection-hooks.ts"));
const repairing = deferred<typeof Repairing>(() => require("./projections/request/repair.ts"));
const turns = deferred<typeof Turns>(() => require("./host/turn-hooks.ts"));
const windowing = deferred<typeof Windowing>(() => require("./host/windows.ts"));
const idling = deferred<typeof Idling>(() => require("./host/idle-hooks.ts"));

/** Keeps the settings current, and says once which saved events could not be read. */
function watchSession(runtime: Runtime): void {
  const open = (_event: unknown, ctx: ExtensionContext): void => {
    runtime.reloadSettings(ctx);
    if (!runtime.isBlank(ctx)) runtime.tellOnce(ctx, runtime.journal.skipped(ctx));
  };
  runtime.pi.on("session_start", open);
  runtime.pi.on("session_tree", open);
  runtime.pi.on("before_agent_start", (_event, ctx) => runtime.reloadSettings(ctx));
}

function applyProjection(runtime: Runtime): void {
  const { pi } = runtime;
  if (IS_FULL_HOST) {
    // With no event, the projection is its repair pass and nothing more.
    pi.on("context_with_system", ({ messages }, ctx) => ({
      messages: runtime.isBlank(ctx)
        ? repairing().repair(messages)
        : projection().manageRequest(runtime, messages, ctx),
    }));
  } else {
    pi.on("context", ({ messages }, ctx) => ({ messages: projection().manageLimitedRequest(runtime, messages, ctx) }));
  }
  pi.on("session_before_tree", (event, ctx) => projection().filterBranchSummary(runtime, event, ctx));
}

function watchTurns({ runtime, windows }: Parts): void {
  const { pi } = runtime;
  // A handler can add only one message. A blank session has nothing to fold or to remind of.
  pi.on("before_agent_start", (event, ctx) =>
    runtime.isBlank(ctx) ? undefined : turns().foldAndNotice(runtime, event, ctx),
  );
  pi.on("before_agent_start", (_event, ctx) => (runtime.isBlank(ctx) ? undefined : turns().remind(runtime, ctx)));
  pi.on("before_agent_start", (_event, ctx) =>
    runtime.isBlank(ctx) && runtime.offeredRoles(ctx).length === 0 ? undefined : turns().listRoles(runtime, ctx),
  );
  // Pi previews the whole session for each `turn_end` handler, so there is one.
  pi.on("turn_end", (event, ctx) => turns().endTurn(runtime, windows(), event, ctx));
}

function watchCompaction({ runtime: { pi }, windows }: Parts): void {
  pi.on("session_before_compact", (event, ctx) => windows().beforeCompact(event, ctx));
  pi.on("session_compact", (_event, ctx) => windows().carryAfterSummary(ctx));
  pi.on("session_compact_failed", () => windows().askForCheckpoint());
  pi.on("agent_settled", (_event, ctx) => windows().summarizeAndContinue(ctx));
}

function watchIdleTime({ runtime, idle }: Parts): void {
  const { pi } = runtime;
  pi.on("input", (event, ctx) => (runtime.settings.idleMinutes > 0 ? idle() : idle.ifMade())?.admit(event, ctx));
  pi.on("agent_start", () => idle.ifMade()?.queueFollowing());
  pi.on("session_shutdown", (_event, ctx) => idle.ifMade()?.giveBack(ctx));
}

function serveFullHost(parts: Parts): void {
  const { runtime, offer } = parts;
  new Loadout(runtime).register();
  watchTurns(parts);
  watchCompaction(parts);
  watchIdleTime(parts);
  offer(manageContextTool(runtime));
  offerRecallTools(parts);
  offer(newContextTool(parts));
  offer(contextRemainingTool(runtime));
  connectPeers(parts);
}

export default async function contextLedger(pi: ExtensionAPI): Promise<void> {
  const runtime = new Runtime(pi);
  const windows = lazily(() => new (windowing().Windows)(runtime));
  const parts: Parts = {
    runtime,
    windows,
    idle: lazily(() => new (idling().IdleRollover)(runtime, windows())),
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
  loadAhead(runtime);
}
