// Pi goes on with its own messages when a hook throws, and those hold whatever the user has taken out.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../projections/text.ts";
import { tell } from "./tell.ts";

/** The entry types of this package and of those it replaces. They are not decoded: the decoder may be what failed. */
const MAY_HOLD_RULES = /context-ledger|context-manager-state|notes-compaction|codex-context/;

function stopped(ctx: ExtensionContext, what: string, error: unknown): boolean {
  const entries = ctx.sessionManager.getEntries();
  const stops = entries.some((entry) => "customType" in entry && MAY_HOLD_RULES.test(entry.customType));
  const result = stops ? "was stopped, since it could hold messages that were taken out" : "goes ahead as in plain Pi";
  tell(ctx, `The ${what} ${result}. ${messageOf(error)}`, "error");
  return stops;
}

export async function requestOrStop(
  ctx: ExtensionContext,
  given: AgentMessage[],
  project: () => Promise<AgentMessage[]>,
): Promise<{ messages: AgentMessage[] }> {
  try {
    return { messages: await project() };
  } catch (error) {
    if (!stopped(ctx, "request", error)) return { messages: given };
    ctx.abort();
    // A provider may send the request despite the abort, so it is emptied too.
    const nothing: AgentMessage = { role: "user", content: "(This request was stopped.)", timestamp: Date.now() };
    return { messages: [...given.filter(({ role }) => role === "system"), nothing] };
  }
}

export async function summaryOrStop<Result>(
  ctx: ExtensionContext,
  prepare: () => Result | Promise<Result>,
): Promise<Result | { cancel: true } | undefined> {
  try {
    return await prepare();
  } catch (error) {
    return stopped(ctx, "summary", error) ? { cancel: true } : undefined;
  }
}
