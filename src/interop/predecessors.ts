import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Parts } from "../parts.ts";
import { withRenderers } from "../ui/register.ts";
import { yieldToRivals } from "./saved/rivals.ts";
import { takeOverPccSettings } from "./saved/settings.ts";
import { savedFormatTranslators } from "./saved/translators.ts";

/**
 * Takes over from pi-context-manager, pi-notes-compaction and PCC. Call it before anything else takes `parts.offer`:
 * Pi refuses to start when two extensions register one tool name as they load, so offers wait for the session.
 */
export function succeedPredecessors(parts: Parts): void {
  const { runtime, offer: register } = parts;
  const { pi } = runtime;
  const offered = new Map<string, ToolDefinition>();
  let started: { session: ExtensionContext["sessionManager"]; taken: Set<string> } | undefined;

  runtime.journal.translators.push(...savedFormatTranslators((id) => started?.session.getEntry(id)));
  parts.offer = (tool) => {
    offered.set(tool.name, tool);
    if (started && !started.taken.has(tool.name)) register(tool);
  };

  const start = (ctx: ExtensionContext, announce: boolean): void => {
    if (started) return;
    takeOverPccSettings(runtime, ctx);
    started = { session: ctx.sessionManager, taken: yieldToRivals(runtime, ctx, announce) };
    for (const tool of offered.values()) parts.offer(tool);
  };
  // Each new, resumed or forked session loads the extension again, and the user has been told by then.
  pi.on("session_start", ({ reason }, ctx) => start(ctx, !["new", "resume", "fork"].includes(reason)));
  // A program that embeds Pi without binding its extensions gets no `session_start`.
  pi.on("before_agent_start", (_event, ctx) => start(ctx, true));

  // `/resume` and `/reload` draw the transcript before the session starts.
  pi.registerToolRenderer?.((name, next) => {
    const waiting = started ? undefined : offered.get(name);
    return next() ?? (waiting && withRenderers(waiting));
  });
}
