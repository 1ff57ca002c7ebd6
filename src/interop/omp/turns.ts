import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Boundaries, Moment } from "../../host/boundaries.ts";
import type { Journal } from "../../host/journal.ts";
import { tokensOf } from "../../projections/session/messages.ts";
import { callResults, type Unit } from "../../projections/session/transcript.ts";
import { lastReply } from "../../projections/session/usage.ts";
import { sum, tokensOfText } from "../../projections/text.ts";
import { foldsBreakCache } from "./compaction.ts";

/** A message sent this way joins the next request, and does not interrupt the tools. */
const ASIDE = { deliverAs: "aside" } as unknown as Parameters<ExtensionAPI["sendMessage"]>[1];
/** The tool with which a subagent ends its run. */
const FINAL_TOOL = "yield";
const MAX_WAITS = 5;

function momentOf(ctx: ExtensionContext, arrivingTokens: number): Moment {
  const logsBreakCache = foldsBreakCache(ctx);
  return { fold: !logsBreakCache, say: true, logsBreakCache, arrivingTokens };
}

/**
 * Waits briefly for the exchange of a call: OMP saves a reply in the background, and a quick tool can finish first.
 * Undefined for a nested call, which is in no reply.
 */
async function savedExchange(journal: Journal, ctx: ExtensionContext, callId: string): Promise<Unit | undefined> {
  for (let waits = 0; waits < MAX_WAITS; waits++) {
    const unit = lastReply(journal.read(ctx))?.unit;
    if (unit?.calls.some(({ id }) => id === callId)) return unit;
    await setTimeout(1);
  }
  return undefined;
}

/**
 * Raises `prompt` and `turn_end` on OMP. OMP does not wait for its own `turn_end` hook, and a message that comes late
 * costs a model call, so the last tool result of a batch stands for the end of the turn.
 */
export function watchOmpTurns(pi: ExtensionAPI, journal: Journal, boundaries: Boundaries): void {
  /** Tokens by call id, for results that OMP may not have saved yet. */
  const finished = new Map<string, number>();

  pi.on("before_agent_start", async (event, ctx) => {
    finished.clear();
    const moment = momentOf(ctx, "prompt" in event ? tokensOfText(event.prompt) : 0);
    return { message: (await boundaries.cross(ctx, { type: "prompt" }, moment)).messages[0] };
  });

  pi.on("tool_result", async ({ toolCallId, content }, ctx) => {
    finished.set(toolCallId, tokensOf({ role: "user", content, timestamp: 0 }));
    const unit = await savedExchange(journal, ctx, toolCallId);
    if (!unit) return;
    const unsaved = callResults(unit).flatMap(({ call, result }) => (result ? [] : call.id));
    if (!unsaved.every((id) => finished.has(id))) return;
    const unsavedTokens = sum(unsaved, (id) => finished.get(id) ?? 0);
    finished.clear();
    if (unit.calls.some(({ name }) => name === FINAL_TOOL)) return;
    const { messages } = await boundaries.cross(
      ctx,
      { type: "turn_end", aborted: false },
      momentOf(ctx, unsavedTokens),
    );
    for (const message of messages) journal.send(message, ASIDE);
  });
}
