import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { projectRequest } from "../projections/project.ts";
import { managedBranchEntries, managedCompactionInput } from "../projections/summarizer-input.ts";
import { IS_FULL_HOST } from "./capabilities.ts";
import type { Runtime } from "./runtime.ts";

/** Pi ignores a replaced preparation, so its fields are assigned. */
export function filterCompaction(
  runtime: Runtime,
  { preparation }: SessionBeforeCompactEvent,
  ctx: ExtensionContext,
): void {
  Object.assign(preparation, managedCompactionInput(runtime.ledger(ctx), preparation));
}

/** Applies the projection to requests and to `/tree` summaries. These hooks decide nothing. */
export function applyProjection(runtime: Runtime): void {
  const { pi } = runtime;
  const project = (
    { messages }: { messages: AgentMessage[] },
    ctx: ExtensionContext,
  ): { messages: AgentMessage[] } => ({
    messages: projectRequest(runtime.ledger(ctx).view, messages),
  });
  if (IS_FULL_HOST) pi.on("context_with_system", project);
  else pi.on("context", project);

  pi.on("session_before_tree", ({ preparation }, ctx) => {
    const entries = preparation.entriesToSummarize;
    const managed = managedBranchEntries(runtime.ledger(ctx), entries);
    // Pi keeps its own reference to the array, so only a change in place counts.
    entries.length = 0;
    for (const entry of managed) entries.push(entry);
  });
}
