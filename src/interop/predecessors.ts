import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { OUR_TOOLS } from "../events/names.ts";
import { deferred, lazily } from "../host/lazily.ts";
import type { Parts } from "../parts.ts";
import { getAgentDir } from "../pi.ts";
import { withRenderers } from "../ui/register.ts";
import type * as Rivals from "./saved/rivals.ts";
import type * as PccSettings from "./saved/settings.ts";
import type * as Saved from "./saved/translators.ts";

const saved = deferred<typeof Saved>(() => require("./saved/translators.ts"));
const rivals = deferred<typeof Rivals>(() => require("./saved/rivals.ts"));
const pccSettings = deferred<typeof PccSettings>(() => require("./saved/settings.ts"));

const PCC_FILE = "pi-codex-conversion.json";

/**
 * Takes over from pi-context-manager, pi-notes-compaction and PCC. Call it before anything else takes `parts.offer`:
 * Pi refuses to start when two extensions register one tool name as they load, so offers wait for the session.
 */
export function succeedPredecessors(parts: Parts): void {
  const { runtime, offer: register } = parts;
  const { pi } = runtime;
  const offered = new Map<string, ToolDefinition>();
  let started: { session: ExtensionContext["sessionManager"]; taken: Set<string> } | undefined;

  const translators = lazily(() => saved().savedFormatTranslators((id) => started?.session.getEntry(id)));
  // Only these have room for another package's data, and most sessions start without one.
  runtime.translators.push((entry, branch) =>
    "customType" in entry || "details" in entry
      ? translators().flatMap((translate) => translate(entry, branch) ?? [])
      : undefined,
  );
  parts.offer = (tool) => {
    offered.set(tool.name, tool);
    if (started && !started.taken.has(tool.name)) register(tool);
  };

  const start = (ctx: ExtensionContext, announce: boolean): void => {
    if (started) return;
    const pccFiles = [join(getAgentDir(), PCC_FILE), join(ctx.cwd, ".pi", PCC_FILE)] as const;
    if (pccFiles.some(existsSync)) pccSettings().takeOverPccSettings(runtime, ctx, ...pccFiles);
    const contested = pi.getAllTools().some(({ name }) => OUR_TOOLS.includes(name));
    started = {
      session: ctx.sessionManager,
      taken: contested ? rivals().yieldToRivals(runtime, ctx, announce) : new Set(),
    };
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
