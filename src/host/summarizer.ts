import type { Api, Model, Usage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal, type Refusal, refuse } from "../decisions/facts.ts";
import { SUMMARIZER_PROMPT, type SummaryPlan } from "../decisions/summarize.ts";
import { textOf } from "../projections/session/messages.ts";
import { clip, formatNumber, messageOf } from "../projections/text.ts";

export interface SummaryAnswer {
  outcome: { text: string } | Refusal;
  model?: Model<Api>;
  /** Present whenever a call was billed, even one that failed. */
  usage?: Usage;
}

export function nameOf(model: Model<Api>): string {
  return `${model.provider}/${model.id}`;
}

export function availableModel(ctx: ExtensionContext, provider: string, id: string): Model<Api> | undefined {
  const model = ctx.modelRegistry.find(provider, id);
  return model && ctx.modelRegistry.hasConfiguredAuth(model) ? model : undefined;
}

function chooseModel(ctx: ExtensionContext, selector: string | undefined): Model<Api> | Refusal {
  if (selector === undefined)
    return ctx.model ?? refuse("no-model", "No model is active. Set model to provider/model.");
  const [, provider, id] = /^([^/\s]+)\/(\S.*)$/.exec(selector.trim()) ?? [];
  const named = JSON.stringify(clip(selector, 80));
  if (!provider || !id)
    return refuse("bad-model", `The model ${named} is malformed. Write provider/model, or leave it out.`);
  return (
    availableModel(ctx, provider, id) ??
    refuse("no-model", `The model ${named} is not available. Name another, or leave it out.`)
  );
}

/** Sends the plan's messages, and nothing else, through Pi's model registry. Never throws. */
export async function requestSummary(
  ctx: ExtensionContext,
  plan: SummaryPlan,
  selector: string | undefined,
  signal: AbortSignal | undefined,
): Promise<SummaryAnswer> {
  const model = chooseModel(ctx, selector);
  if (isRefusal(model)) return { outcome: model };
  if (model.contextWindow > 0 && plan.tokens > model.contextWindow * 0.9) {
    const sizes = `about ${formatNumber(plan.tokens)} tokens, too much for ${nameOf(model)} (${formatNumber(model.contextWindow)})`;
    return { outcome: refuse("too-large", `The selection is ${sizes}. Choose a smaller range.`) };
  }
  const failed = (why: string): Refusal =>
    refuse("summary-failed", `The summary failed (${clip(why, 300)}). Try again, or use hide.`);
  const content = [{ type: "text" as const, text: plan.prompt }, ...(model.input.includes("image") ? plan.images : [])];
  try {
    const request = {
      systemPrompt: SUMMARIZER_PROMPT,
      messages: [{ role: "user" as const, content, timestamp: Date.now() }],
    };
    const reply = await ctx.modelRegistry.complete(model, request, { signal, cacheRetention: "none" });
    const stopReason = signal?.aborted ? "aborted" : reply.stopReason;
    const outcome =
      stopReason === "stop" ? { text: textOf(reply) } : failed(reply.errorMessage ?? `it stopped with "${stopReason}"`);
    return { outcome, model, usage: reply.usage };
  } catch (error) {
    return { outcome: failed(messageOf(error)) };
  }
}
