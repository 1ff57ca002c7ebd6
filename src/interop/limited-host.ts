import { CONTEXT_REMAINING, HISTORY, NOTES } from "../events/names.ts";
import { filterCompaction } from "../host/projection-hooks.ts";
import type { Runtime } from "../host/runtime.ts";
import { notice } from "../host/upkeep.ts";
import type { Parts } from "../parts.ts";
import { getAgentDir, IS_OMP, SettingsManager } from "../pi.ts";
import { contextRemainingTool, manageContextTool, offerRecallTools } from "../tools/declarations.ts";
import { translateClear } from "./omp/clear.ts";
import { foldsBreakCache, ompCompactionSettings, watchOmpCompaction } from "./omp/compaction.ts";
import { forOmp } from "./omp/tools.ts";
import { watchOmpTurns } from "./omp/turns.ts";

/** The usual description sends the model to `new_context`. */
const NOTES_DESCRIPTION =
  "Private notes that outlive compaction. Save the task, its state, decisions and next steps here. No arguments: help.";
const RECALL_TOOLS = [NOTES, HISTORY, CONTEXT_REMAINING];
const NO_WINDOWS = "new_context, reminders, idle rollover, roles and other agents' notes";

function serveOmp(runtime: Runtime): void {
  runtime.translators.push(translateClear);
  runtime.compactionSettings = ompCompactionSettings;
  watchOmpTurns(runtime);
  watchOmpCompaction(runtime);
  runtime.capabilityReports.push((ctx) => [
    `Not available on OMP: summarize, ${NO_WINDOWS}.`,
    ...(foldsBreakCache(ctx) ? ["No automatic folds with this model: OMP would stop caching at the first log."] : []),
  ]);
}

/** Nothing folds by itself here: with no seal, Pi would come to hold more than it could summarise without us. */
function serveOldPi(runtime: Runtime): void {
  const { pi } = runtime;
  pi.on("session_start", (_event, ctx) => {
    const settings = SettingsManager.create(ctx.cwd, getAgentDir(), { projectTrusted: ctx.isProjectTrusted() });
    runtime.compactionSettings = () => settings.getCompactionSettings();
  });
  pi.on("session_before_compact", (event, ctx) => filterCompaction(runtime, event, ctx));
  pi.on("before_agent_start", (_event, ctx) => ({ message: notice(runtime, ctx, runtime.facts(ctx), true) }));

  // A message sent during a run asks for a reply, so it goes only with a request that is coming in any case.
  let runGoesOn = false;
  pi.on("tool_execution_end", ({ result }) => {
    runGoesOn ||= result?.terminate !== true;
  });
  pi.on("turn_end", (_event, ctx) => {
    const canRide = runGoesOn && !ctx.signal?.aborted && !ctx.hasPendingMessages();
    runGoesOn = false;
    const message = canRide ? notice(runtime, ctx, runtime.facts(ctx), false) : undefined;
    if (message) pi.sendMessage(message, { deliverAs: "steer" });
  });
  runtime.capabilityReports.push(() => [
    `This Pi is too old for ${NO_WINDOWS}, and for automatic folds. Use 1.0.3 or later.`,
  ]);
}

/** Before each run, takes the notes tools from a model that the settings leave out, and gives them back to others. */
function followWhitelist(runtime: Runtime): void {
  const { pi } = runtime;
  let withheld: string[] = [];
  pi.on("before_agent_start", async (_event, ctx) => {
    if (runtime.windowsYielded) return;
    const active = pi.getActiveTools();
    const allowed = runtime.allowsNotes(ctx.model);
    const changing = allowed ? withheld : active.filter((tool) => RECALL_TOOLS.includes(tool));
    if (changing.length === 0) return;
    withheld = allowed ? [] : changing;
    await pi.setActiveTools(allowed ? [...active, ...changing] : active.filter((tool) => !changing.includes(tool)));
  });
}

/** Serves OMP, and a Pi from before 0.99. Neither lets an extension cut the context in the middle of a run. */
export function serveLimitedHost(parts: Parts): void {
  const { runtime, offer } = parts;
  parts.offer = (tool) => {
    const described = tool.name === NOTES ? { ...tool, description: NOTES_DESCRIPTION } : tool;
    offer(IS_OMP ? forOmp(described) : described);
  };
  parts.offer(manageContextTool(runtime));
  offerRecallTools(parts);
  parts.offer(contextRemainingTool(runtime));
  followWhitelist(runtime);
  if (IS_OMP) serveOmp(runtime);
  else serveOldPi(runtime);
}
