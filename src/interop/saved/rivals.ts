import type { ExtensionContext, ToolInfo } from "@earendil-works/pi-coding-agent";
import { MANAGE_CONTEXT, NOTES_TOOLS } from "../../events/names.ts";
import type { Runtime } from "../../host/runtime.ts";
import { IS_OMP } from "../../pi.ts";

const PREDECESSORS = [
  {
    name: "pi-context-manager",
    tools: [MANAGE_CONTEXT],
    yields: "rulesYielded",
    keeps: "manage_context and its notices",
  },
  { name: "pi-notes-compaction", tools: NOTES_TOOLS, yields: "windowsYielded", keeps: "notes, history and windows" },
] as const;

function howToRemove({ origin, source, scope, path, baseDir }: ToolInfo["sourceInfo"]): string {
  if (origin !== "package" || scope === "temporary" || IS_OMP) return `Remove ${path}`;
  // Pi saves a local package's path relative to its settings file.
  return `Run "pi remove ${scope === "project" ? "-l " : ""}${source.startsWith(".") ? baseDir : source}"`;
}

/**
 * Stands aside for an older package that is still installed, and gives the tool names left to it. It is known by its
 * tools, so this must run before ours are registered.
 */
export function yieldToRivals(runtime: Runtime, ctx: ExtensionContext, announce: boolean): Set<string> {
  const registered = runtime.pi.getAllTools().filter(({ sourceInfo }) => sourceInfo.source !== "builtin");
  const taken = new Set<string>();
  const warnings: string[] = [];
  for (const { name, tools, yields, keeps } of PREDECESSORS) {
    const rival = registered.find((tool) => tools.some((each) => each === tool.name));
    if (!rival) continue;
    runtime[yields] = true;
    for (const tool of tools) taken.add(tool);
    warnings.push(
      `The tool ${rival.name} is taken: ${name}, or an extension like it, is still installed. This package replaces it ` +
        `and opens its sessions. ${howToRemove(rival.sourceInfo)} and restart. Until then it keeps ${keeps}.`,
    );
  }
  runtime.capabilityReports.push(() => warnings);
  if (announce) runtime.tellOnce(ctx, warnings);
  return taken;
}
