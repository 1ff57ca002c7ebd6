import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Runtime } from "../../host/runtime.ts";
import { autoFold, notice } from "../../host/upkeep.ts";
import { tokensOf } from "../../projections/session/messages.ts";
import { callResults, type Unit } from "../../projections/session/transcript.ts";
import { lastReply } from "../../projections/session/usage.ts";
import { sum } from "../../projections/text.ts";
import { upkeepFacts } from "./compaction.ts";

/** Joins the next request without interrupting the tools. */
const ASIDE = { deliverAs: "aside" } as unknown as Parameters<ExtensionAPI["sendMessage"]>[1];
/** The tool with which a subagent ends its run. */
const FINAL_TOOL = "yield";
const MAX_WAITS = 5;

/** OMP saves a reply in the background, and a quick tool can finish first. A nested call is in no reply at all. */
async function savedExchange(runtime: Runtime, ctx: ExtensionContext, callId: string): Promise<Unit | undefined> {
  for (let waits = 0; waits < MAX_WAITS; waits++) {
    const unit = lastReply(runtime.ledger(ctx))?.unit;
    if (unit?.calls.some(({ id }) => id === callId)) return unit;
    await setTimeout(1);
  }
  return undefined;
}

/**
 * Folds and notices between requests. OMP does not wait for `turn_end`, and a message that comes late costs a model
 * call, so they go with the last tool result of a batch.
 */
export function watchOmpTurns(runtime: Runtime): void {
  const { pi } = runtime;
  /** Tokens by call id, for results that OMP may not have saved yet. */
  const finished = new Map<string, number>();

  pi.on("before_agent_start", (_event, ctx) => {
    finished.clear();
    const facts = upkeepFacts(runtime, ctx);
    autoFold(runtime, ctx, facts);
    return { message: notice(runtime, ctx, facts, true) };
  });

  pi.on("tool_result", async ({ toolCallId, content }, ctx) => {
    finished.set(toolCallId, tokensOf({ role: "user", content, timestamp: 0 }));
    const unit = await savedExchange(runtime, ctx, toolCallId);
    if (!unit) return;
    const unsaved = callResults(unit).flatMap(({ call, result }) => (result ? [] : call.id));
    if (!unsaved.every((id) => finished.has(id))) return;
    const unsavedTokens = sum(unsaved, (id) => finished.get(id) ?? 0);
    finished.clear();
    if (unit.calls.some(({ name }) => name === FINAL_TOOL)) return;
    const facts = upkeepFacts(runtime, ctx);
    autoFold(runtime, ctx, facts);
    const message = notice(runtime, ctx, facts, false, unsavedTokens);
    if (message) pi.sendMessage(message, ASIDE);
  });
}
