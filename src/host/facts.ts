import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Facts } from "../decisions/facts.ts";
import { cacheFactsOf, limitsOf } from "../decisions/limits.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type { CompactionSettingsOf } from "./ports.ts";

export type FactsOf = (ctx: ExtensionContext) => Facts;

export function isRouter(model: Model<Api> | undefined): boolean {
  return model?.api === "pi-virtual";
}

/** The model that answers. A router has no size or price of its own, so it stands for the one that it last picked. */
export function physicalModel(ctx: ExtensionContext, { branch }: Ledger): Model<Api> | undefined {
  if (!isRouter(ctx.model)) return ctx.model;
  const routed = branch.lastMessage((message) => message.role === "assistant" && message.api !== ctx.model?.api);
  const reply = branch.messageAt(routed);
  return (reply?.role === "assistant" && ctx.modelRegistry.find(reply.provider, reply.model)) || ctx.model;
}

export function gatherFacts(
  model: Model<Api> | undefined,
  compactionOf: CompactionSettingsOf,
  { contextBudget, historyAvailable }: { contextBudget: number; historyAvailable: boolean },
): Facts {
  return {
    model: model && `${model.provider}/${model.id}`,
    limits: limitsOf(model, compactionOf(model), contextBudget),
    ...cacheFactsOf(model, process.env.PI_CACHE_RETENTION === "long" ? "long" : "short"),
    nowMs: Date.now(),
    historyAvailable,
  };
}

export function canSummarize(ctx: ExtensionContext): boolean {
  return typeof ctx.modelRegistry.complete === "function";
}
