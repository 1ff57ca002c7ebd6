import type { ToolInfo } from "@earendil-works/pi-coding-agent";
import { MANAGE_CONTEXT, NOTES_TOOLS } from "../../events/names.ts";
import { IS_OMP } from "../../pi.ts";

const PREDECESSORS = [
  {
    name: "pi-context-manager",
    tools: [MANAGE_CONTEXT],
    keeps: "manage_context and its notices",
  },
  { name: "pi-notes-compaction", tools: NOTES_TOOLS, keeps: "notes, history and windows" },
] as const;

function howToRemove({ origin, source, scope, path, baseDir }: ToolInfo["sourceInfo"]): string {
  if (origin !== "package" || scope === "temporary" || IS_OMP) return `Remove ${path}`;
  // Pi saves a local package's path relative to its settings file.
  return `Run "pi remove ${scope === "project" ? "-l " : ""}${source.startsWith(".") ? baseDir : source}"`;
}

/** The older packages that are still installed, known by their tools: the names left to them, and what to tell the user. */
export function findRivals(contested: readonly ToolInfo[]): { taken: string[]; warnings: string[] } {
  const registered = contested.filter(({ sourceInfo }) => sourceInfo.source !== "builtin");
  const taken: string[] = [];
  const warnings: string[] = [];
  for (const { name, tools, keeps } of PREDECESSORS) {
    const rival = registered.find((tool) => tools.some((each) => each === tool.name));
    if (!rival) continue;
    taken.push(...tools);
    warnings.push(
      `The tool ${rival.name} is taken: ${name}, or an extension like it, is still installed. This package replaces it ` +
        `and opens its sessions. ${howToRemove(rival.sourceInfo)} and restart. Until then it keeps ${keeps}.`,
    );
  }
  return { taken, warnings };
}
