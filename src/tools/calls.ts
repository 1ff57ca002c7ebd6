// What the five tools do. Pi's start needs only their declarations.
import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import type { FactsOf } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import type { Offers } from "../host/offers.ts";
import type { Preferences } from "../host/preferences.ts";
import { ProjectSessions } from "../store/project-sessions.ts";
import type { Store } from "../store/store.ts";
import type { Call, Sources } from "./answers.ts";
import { HISTORY_GRAMMAR, NOTES_GRAMMAR } from "./grammars.ts";
import { callHistory } from "./history.ts";
import { callManageContext, parseManageRequest } from "./manage-context.ts";
import { callNotes } from "./notes.ts";
import { parseScoped } from "./scope.ts";
import { parseRole, reportRemaining, requestWindow } from "./window-tools.ts";

// No first request needs the store, so it loads with the tools.
export { StoreKeeper } from "../host/store-keeper.ts";

/** Each `parse` throws an error that names the bad field. */
export type ToolCalls = Record<"parseManage" | "parseNotes" | "parseHistory" | "parseRole", (raw: unknown) => object> &
  Record<
    "manage" | "notes" | "history" | "newContext" | "remaining",
    (raw: unknown, call: Call) => Promise<AgentToolResult<unknown>>
  >;

interface Needs {
  journal: Journal;
  preferences: Preferences;
  offers: Offers;
  factsOf: FactsOf;
  store(): Store;
  sources: Sources;
}

export function toolCalls({ journal, preferences, offers, factsOf, store, sources }: Needs): ToolCalls {
  const project = new ProjectSessions(journal.translators());
  /** Other sessions and agents may hold what this one has forgotten. */
  const scrubbed = async (call: Call, result: Promise<AgentToolResult<unknown>>): Promise<AgentToolResult<unknown>> => {
    const { content, structuredContent, ...rest } = await result;
    return { ...rest, ...journal.read(call.ctx).forgetting.scrub({ content, structuredContent }) };
  };
  return {
    parseManage: parseManageRequest,
    parseNotes: (raw) => parseScoped(NOTES_GRAMMAR, raw, preferences.settings.projectHistory) ?? {},
    parseHistory: (raw) => parseScoped(HISTORY_GRAMMAR, raw, preferences.settings.projectHistory) ?? {},
    parseRole,
    manage: (raw, call) => callManageContext({ journal, factsOf }, raw, call),
    notes: (raw, call) =>
      scrubbed(call, callNotes({ journal, factsOf, sources, project }, preferences.settings, raw, call)),
    history: (raw, call) =>
      scrubbed(call, callHistory({ journal, store, sources, project }, preferences.settings, raw, call)),
    newContext: async (raw, { ctx }) => requestWindow({ journal, factsOf, offers }, preferences.settings, raw, ctx),
    remaining: async (_raw, { ctx }) => reportRemaining(journal.read(ctx), factsOf(ctx), ctx),
  };
}
