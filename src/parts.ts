import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { IdleRollover } from "./host/idle-hooks.ts";
import type { Lazy } from "./host/lazily.ts";
import type { Runtime } from "./host/runtime.ts";
import type { Windows } from "./host/windows.ts";
import type { Store } from "./store/store.ts";
import type { Sources } from "./tools/answers.ts";

/** What `extension.ts` builds once, and hands to each feature. */
export interface Parts {
  runtime: Runtime;
  windows: Lazy<Windows>;
  idle: Lazy<IdleRollover>;
  store(): Store;
  sources: Sources;
  /** Registers a tool with its renderers. Offering a name again replaces that tool. */
  offer(tool: ToolDefinition): void;
}
