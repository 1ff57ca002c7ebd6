import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Parts } from "../parts.ts";

export function withRenderers(tool: ToolDefinition): ToolDefinition {
  return tool;
}

export function registerUi(_parts: Parts): void {}
