import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../projections/text.ts";
import type { Runtime } from "./runtime.ts";

const MAX_PROBLEMS_SHOWN = 5;

/** Keeps the settings current, and says once which saved events could not be read. */
export function watchSession(runtime: Runtime): void {
  const open = (_event: unknown, ctx: ExtensionContext): void => {
    runtime.reloadSettings(ctx);
    if (runtime.isBlank(ctx)) return;
    const { problems } = runtime.ledger(ctx).branch;
    const lines = problems
      .slice(0, MAX_PROBLEMS_SHOWN)
      .map(({ entryId, problem }) => oneLine(`Skipped the event in entry ${entryId}: ${problem}.`, 200));
    const more = problems.length - lines.length;
    runtime.tellOnce(ctx, more > 0 ? [...lines, `Skipped ${more} more. pi-ledger check lists them.`] : lines);
  };
  runtime.pi.on("session_start", open);
  runtime.pi.on("session_tree", open);
  runtime.pi.on("before_agent_start", (_event, ctx) => runtime.reloadSettings(ctx));
}
