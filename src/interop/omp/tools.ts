import type { ToolDefinition } from "@earendil-works/pi-coding-agent";

/** OMP's names for what Pi's fields say. */
export function forOmp(tool: ToolDefinition): ToolDefinition {
  const fields = {
    // Otherwise the model has to discover the tool first.
    loadMode: "essential",
    // OMP has no `prepareArguments`, and our tools check their arguments themselves.
    lenientArgValidation: true,
    // Our tools touch only the session, so they need no approval to write files or run commands.
    approval: "read",
    ...(tool.executionMode === "sequential" && { concurrency: "exclusive" }),
  };
  return { ...tool, ...fields };
}
