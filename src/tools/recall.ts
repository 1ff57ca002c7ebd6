import type { Parts } from "../parts.ts";
import { historyTool } from "./history.ts";
import { notesTool } from "./notes.ts";

/** The two tools declare only what the settings allow, so they are offered again when those change. */
export function offerRecallTools({ runtime, sources, store, offer }: Parts): void {
  const { pi } = runtime;
  const declared = (): string => `${runtime.settings.projectHistory} ${runtime.settings.rankedHistorySearch}`;
  let offered: string;
  const offerBoth = (): void => {
    offered = declared();
    offer(notesTool(runtime, sources));
    offer(historyTool(runtime, sources, store));
  };
  offerBoth();
  runtime.settingsListeners.push(() => {
    if (declared() === offered) return;
    // Registering makes Pi switch on every tool that --tools names, also one that was switched off since.
    const active = pi.getActiveTools();
    offerBoth();
    pi.setActiveTools(active);
  });
}
