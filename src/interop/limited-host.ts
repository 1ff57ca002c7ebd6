import type { Parts } from "../parts.ts";
import { manageContextTool } from "../tools/manage-context.ts";

export function serveLimitedHost({ runtime, offer }: Parts): void {
  offer(manageContextTool(runtime));
}
