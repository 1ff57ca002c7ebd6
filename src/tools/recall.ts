import type { Parts } from "../parts.ts";
import { historyTool } from "./history.ts";
import { notesTool } from "./notes.ts";

export function offerRecallTools({ runtime, sources, offer }: Parts): void {
  offer(notesTool(runtime, sources));
  offer(historyTool(runtime, sources));
}
