// OMP, and a Pi from before 0.99. Neither lets an extension cut the context in the middle of a run.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { CompactionSettings } from "../decisions/limits.ts";
import { NOTES } from "../events/names.ts";
import type { Boundaries } from "../host/boundaries.ts";
import { requestOrStop, summaryOrStop } from "../host/fail-safe.ts";
import type { Journal } from "../host/journal.ts";
import type { Loadout } from "../host/loadout.ts";
import type { CompactionSettingsOf, Report } from "../host/ports.ts";
import { filterCompaction, manageLimitedRequest } from "../host/projection-hooks.ts";
import { getAgentDir, IS_OMP, SettingsManager } from "../pi.ts";
import { foldsBreakCache, ompCompactionSettings, watchOmpCompaction } from "./omp/compaction.ts";
import { forOmp } from "./omp/tools.ts";
import { watchOmpTurns } from "./omp/turns.ts";

/** The usual description of `notes` mentions `new_context`, which these hosts lack. */
const NOTES_DESCRIPTION =
  "Private notes that outlive compaction. Save the task, its state, decisions and next steps here. No arguments: help.";
const NO_WINDOWS = "new_context, reminders, idle rollover, roles and other agents' notes";

export interface LimitedHost {
  compactionOf: CompactionSettingsOf;
  report: Report;
  adapt(tool: ToolDefinition): ToolDefinition;
  serve(journal: Journal, loadout: Pick<Loadout, "apply">, boundaries: Boundaries): void;
}

/** Nothing folds unasked on an old Pi: it cannot seal, so it would come to hold more than it could summarise. */
function watchOldPi(pi: ExtensionAPI, journal: Journal, boundaries: Boundaries): void {
  pi.on("session_before_compact", (event, ctx) => summaryOrStop(ctx, () => filterCompaction(journal.read(ctx), event)));
  pi.on("before_agent_start", async (_event, ctx) => ({
    message: (await boundaries.cross(ctx, { type: "prompt" }, { say: true })).messages[0],
  }));

  // A message sent during a run makes the model reply, so ours go only when another request is coming anyway.
  let runGoesOn = false;
  pi.on("tool_execution_end", ({ result }) => {
    runGoesOn ||= result?.terminate !== true;
  });
  pi.on("turn_end", async (_event, ctx) => {
    const say = runGoesOn && !ctx.hasPendingMessages();
    runGoesOn = false;
    const { messages } = await boundaries.cross(ctx, { type: "turn_end", aborted: !!ctx.signal?.aborted }, { say });
    for (const message of messages) journal.send(message, { deliverAs: "steer" });
  });
}

function oldPiCompaction(pi: ExtensionAPI): CompactionSettingsOf {
  let compaction: CompactionSettings | undefined;
  pi.on("session_start", (_event, ctx) => {
    const settings = SettingsManager.create(ctx.cwd, getAgentDir(), { projectTrusted: ctx.isProjectTrusted() });
    compaction = settings.getCompactionSettings();
  });
  return () => compaction;
}

const ompReport: Report = (ctx) => [
  `Not available on OMP: summarize, ${NO_WINDOWS}.`,
  ...(foldsBreakCache(ctx) ? ["No automatic folds with this model: OMP would stop caching at the first log."] : []),
];

const oldPiReport: Report = () => [
  `This Pi is too old for ${NO_WINDOWS}, and for automatic folds. Use 1.0.3 or later.`,
];

export function limitedHost(pi: ExtensionAPI): LimitedHost {
  return {
    compactionOf: IS_OMP ? ompCompactionSettings : oldPiCompaction(pi),
    report: IS_OMP ? ompReport : oldPiReport,
    adapt(tool) {
      const described = tool.name === NOTES ? { ...tool, description: NOTES_DESCRIPTION } : tool;
      return IS_OMP ? forOmp(described) : described;
    },
    serve(journal, loadout, boundaries) {
      pi.on("before_agent_start", (_event, ctx) => loadout.apply(ctx));
      pi.on("context", ({ messages }, ctx) =>
        requestOrStop(ctx, messages, async () => manageLimitedRequest(journal, messages, ctx)),
      );
      if (!IS_OMP) return watchOldPi(pi, journal, boundaries);
      watchOmpTurns(pi, journal, boundaries);
      watchOmpCompaction(pi, journal, boundaries);
    },
  };
}
