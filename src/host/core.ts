// The code that a first request needs. Pi's start does not wait for it.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Boundaries } from "./boundaries.ts";
import { Compactions } from "./compactions.ts";
import { type FactsOf, gatherFacts, physicalModel } from "./facts.ts";
import { IdleRollover } from "./idle-hooks.ts";
import type { Journal } from "./journal.ts";
import type { Offers } from "./offers.ts";
import type { CompactionSettingsOf, Peers } from "./ports.ts";
import type { Preferences } from "./preferences.ts";
import { switchRole } from "./role-switch.ts";
import { ToolWatch } from "./tool-watch.ts";
import { Turns } from "./turns.ts";

export * from "./forks.ts";
export { Journal } from "./journal.ts";
export * from "./projection-hooks.ts";

interface Needs {
  pi: ExtensionAPI;
  journal: Journal;
  preferences: Preferences;
  offers: Offers;
  compactionOf: CompactionSettingsOf;
  peers: Pick<Peers, "prepareRollover">;
}

export interface Core {
  factsOf: FactsOf;
  boundaries: Boundaries;
  compactions: Compactions;
  turns: Turns;
  idle: IdleRollover;
  toolWatch: ToolWatch;
}

export function assemble({ pi, journal, preferences, offers, compactionOf, peers }: Needs): Core {
  const factsOf: FactsOf = (ctx) =>
    gatherFacts(physicalModel(ctx, journal.read(ctx)), compactionOf, {
      contextBudget: preferences.settings.contextBudget,
      historyAvailable: offers.hasHistory(ctx),
    });
  const prepareWindow = async (ctx: ExtensionContext, role: string | undefined): Promise<void> => {
    await peers.prepareRollover(ctx);
    if (role !== undefined) await switchRole(pi, offers, ctx, role);
  };
  const boundaries = new Boundaries({ journal, offers, factsOf, prepareWindow });
  const compactions = new Compactions(journal, factsOf, boundaries);
  const turns = new Turns(pi, boundaries, compactions);
  return {
    factsOf,
    boundaries,
    compactions,
    turns,
    toolWatch: new ToolWatch(pi, journal, preferences),
    idle: new IdleRollover(pi, journal, offers, preferences, compactions),
  };
}
