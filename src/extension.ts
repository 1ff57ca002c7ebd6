import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { COPILOT } from "./events/names.ts";
import { isBlank } from "./host/blank.ts";
import type * as CoreModule from "./host/core.ts";
import type { Core } from "./host/core.ts";
import { requestOrStop, summaryOrStop } from "./host/fail-safe.ts";
import type { Journal } from "./host/journal.ts";
import { deferred, type Lazy, lazily, loadAhead, onDemand } from "./host/lazily.ts";
import { Loadout } from "./host/loadout.ts";
import { Offers } from "./host/offers.ts";
import type { CompactionSettingsOf } from "./host/ports.ts";
import { Preferences } from "./host/preferences.ts";
import { connectStore } from "./host/store-hooks.ts";
import { tellingOnce } from "./host/tell.ts";
import type * as InteropModule from "./interop/deferred.ts";
import { PeerLinks } from "./interop/peers.ts";
import { Predecessors } from "./interop/predecessors.ts";
import { IS_FULL_HOST } from "./pi.ts";
import type * as ReplayModule from "./replay/in-pi.ts";
import type * as ToolsModule from "./tools/calls.ts";
import { declareTools } from "./tools/declarations.ts";
import { registerUi, withRenderers } from "./ui/register.ts";

// Pi's start waits for the imports above, which only declare things. The modules below load at their first use.
const coreModule = deferred<typeof CoreModule>(() => require("./host/core.ts"));
const toolsModule = deferred<typeof ToolsModule>(() => require("./tools/calls.ts"));
const interopModule = deferred<typeof InteropModule>(() => require("./interop/deferred.ts"));
const replayModule = deferred<typeof ReplayModule>(() => require("./replay/in-pi.ts"));

/** A notice, a reminder and the list of roles may open a run, and Pi takes one message from each handler. */
const OPENING_MESSAGES = 3;

/** Keeps the settings current, says once which saved events could not be read, and follows forks and `/tree`. */
function watchSession(pi: ExtensionAPI, preferences: Preferences, journal: Journal): void {
  const tellOnce = tellingOnce();
  const open = (_event: unknown, ctx: ExtensionContext): void => {
    preferences.reload(ctx);
    if (!isBlank(ctx)) tellOnce(ctx, journal.skipped(ctx));
  };
  pi.on("session_before_fork", (_event, ctx) => coreModule().rememberForgotten(ctx));
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason === "fork" || ctx.sessionManager.getHeader()?.parentSession)
      coreModule().inheritForgotten(journal, ctx, reason === "fork");
  });
  pi.on("session_start", open);
  pi.on("session_tree", open);
  pi.on("before_agent_start", (_event, ctx) => preferences.reload(ctx));
  pi.on("session_before_tree", (event, ctx) =>
    summaryOrStop(ctx, () => coreModule().filterBranchSummary(journal.read(ctx), event, ctx)),
  );
}

/** Turns our tools on and off as the model and the settings change. */
function watchLoadout(pi: ExtensionAPI, preferences: Preferences, loadout: Loadout): void {
  preferences.onReload((ctx) => loadout.apply(ctx));
  pi.on("session_start", (_event, ctx) => loadout.start(ctx));
  pi.on("session_tree", (_event, ctx) => loadout.reclaim(ctx));
  pi.on("model_select", (_event, ctx) => loadout.apply(ctx));
  pi.on("before_agent_start", (event, ctx) => loadout.dropUselessSkill(event, ctx));
  pi.on("turn_start", (_event, ctx) => loadout.recordUserChoice(ctx));
}

/** Raises the triggers of `decideBoundary`, each named in the comment above its hooks. `idle` is in `watchIdleTime`. */
function watchBoundaries(pi: ExtensionAPI, journal: Journal, core: Lazy<Core>): void {
  // `prompt`
  pi.on("before_agent_start", (event, ctx) => core().turns.startRun(event, ctx));
  for (let each = 0; each < OPENING_MESSAGES; each++)
    pi.on("before_agent_start", () => core.ifMade()?.turns.nextOpeningMessage());
  // `request`. The hook then answers with the projection: Pi's messages with our rules applied.
  pi.on("context_with_system", ({ messages }, ctx) =>
    requestOrStop(ctx, messages, () =>
      coreModule().manageRequest(journal, messages, ctx, () => core().turns.beforeRequest(ctx)),
    ),
  );
  // `turn_end` and `error`. Pi's own `turn_end` hook is slow, so `messageEnded` adds it only for a turn that failed or
  // may end in a cut or a message. After any other turn the trigger is raised at the next request, or at the run's end.
  pi.on("message_end", ({ message }, ctx) => core.ifMade()?.turns.messageEnded(message, ctx));
  pi.on("agent_end", (_event, ctx) => core.ifMade()?.turns.catchUp(ctx));
  // No trigger: the retry that an `error` asked for has begun.
  pi.on("agent_start", () => core.ifMade()?.turns.agentStarted());
  // `settled`, if a new window is waiting for Pi's summary.
  pi.on("agent_settled", (_event, ctx) => core.ifMade()?.turns.settled(ctx));
  // `threshold`, `compact_command` or `rollover`, by who started the compaction.
  pi.on("session_before_compact", (event, ctx) =>
    summaryOrStop(ctx, () => core().compactions.beforeCompact(event, ctx)),
  );
  // `compacted`
  pi.on("session_compact", (_event, ctx) => core().compactions.compacted(ctx));
}

/** Adjusts what the messages cannot: a request's payload and headers, and Pi's warming of an outdated cache. */
function watchProvider(pi: ExtensionAPI, journal: Journal, core: Lazy<Core>): void {
  pi.on("before_provider_request", ({ payload }, ctx) =>
    core.ifMade() ? coreModule().managePayload(journal.read(ctx), payload, ctx) : undefined,
  );
  pi.on("before_provider_headers", ({ headers }, ctx) => {
    if (ctx.model?.provider === COPILOT) coreModule().markAsAgents(journal.read(ctx), headers);
  });
  pi.on("cache_warming_decision", (_event, ctx) => coreModule().judgeWarming(journal.read(ctx)));
}

/** Records dialogs and changed files for the logs, and guards writes and edits of a file whose text has folded away. */
function watchTools(pi: ExtensionAPI, core: Lazy<Core>): void {
  pi.on("tool_execution_start", ({ toolCallId, toolName, args }) =>
    core.ifMade()?.toolWatch.started(toolCallId, { name: toolName, arguments: args }),
  );
  pi.on("tool_execution_end", (event, ctx) => core.ifMade()?.toolWatch.ended(event, ctx));
  pi.on("ui_prompt_start", () => core.ifMade()?.toolWatch.dialogChanged(true));
  pi.on("ui_prompt_end", () => core.ifMade()?.toolWatch.dialogChanged(false));
  pi.on("tool_call", (event, ctx) => core.ifMade()?.toolWatch.holdBlindWrite(event, ctx));
  pi.on("tool_result", (event, ctx) => core.ifMade()?.toolWatch.helpFailedEdit(event, ctx));
}

/** Holds the first input after a long pause while the `idle` trigger opens a new window for it. */
function watchIdleTime(pi: ExtensionAPI, preferences: Preferences, core: Lazy<Core>): void {
  pi.on("input", (event, ctx) =>
    (preferences.settings.idleMinutes > 0 ? core() : core.ifMade())?.idle.admit(event, ctx),
  );
  pi.on("agent_start", () => core.ifMade()?.idle.queueFollowing());
  pi.on("session_shutdown", (_event, ctx) => core.ifMade()?.idle.giveBack(ctx));
}

export default function contextLedger(pi: ExtensionAPI): void {
  // OMP and old Pi lack most of the hooks above, and raise what triggers they can from hooks of their own.
  const limited = IS_FULL_HOST ? undefined : interopModule().limitedHost(pi);
  const preferences = new Preferences();
  // The packages that this one replaces: we read their saved data, and leave them their tools while installed.
  const predecessors = new Predecessors(pi, (tool) => withRenderers(limited?.adapt(tool) ?? tool));
  // Appends our events to the session, and reads the branch back as a ledger.
  const journal: Journal = onDemand(() => new (coreModule().Journal)(pi, predecessors.translators));
  // Other agents that share notes and history with this one, and the extension Pi Codex Conversion.
  const peers: PeerLinks = new PeerLinks(pi, predecessors, interopModule, () =>
    interopModule().newPeer({ pi, journal, preferences, offers, store }),
  );
  // Which of our tools the agent may have now, and the policy that follows from that and the settings.
  const offers = new Offers(pi, preferences, predecessors, peers);
  const compactionOf: CompactionSettingsOf = limited?.compactionOf ?? (() => pi.getSettings().compaction);
  const core = lazily(() => coreModule().assemble({ pi, journal, preferences, offers, compactionOf, peers }));
  const factsOf: Core["factsOf"] = (ctx) => core().factsOf(ctx);
  const indexes = (ctx: ExtensionContext): boolean =>
    preferences.settings.rankedHistorySearch && offers.hasHistory(ctx);
  // A SQLite copy of notes and history, for searches. The session stays the only truth.
  const store = connectStore(pi, (...where) => new (toolsModule().StoreKeeper)(journal, indexes, ...where));
  const tools = onDemand(() =>
    toolsModule().toolCalls({ journal, preferences, offers, factsOf, store, sources: peers }),
  );
  // Makes Pi's list of active tools match the offers.
  const loadout = new Loadout(pi, offers, journal);

  watchSession(pi, preferences, journal);
  pi.on("before_agent_start", (_event, ctx) => core().toolWatch.prompted(ctx));
  if (limited) {
    limited.serve(journal, loadout, core().boundaries);
  } else {
    watchLoadout(pi, preferences, loadout);
    watchBoundaries(pi, journal, core);
    watchProvider(pi, journal, core);
    watchTools(pi, core);
    watchIdleTime(pi, preferences, core);
    peers.connect(tools, {
      prepareTurn: (ctx) => core().idle.prepareTurn(ctx),
      beforeCompact: (event, ctx) => core().compactions.beforeCompact(event, ctx),
    });
  }
  declareTools(pi, preferences, tools, peers, (tool) => predecessors.offer(tool));
  const reports = [predecessors.report, limited?.report ?? peers.report];
  const inquiries = () => replayModule().inquiries;
  registerUi({ pi, journal, preferences, offers, factsOf, store, inquiries, rivals: predecessors, reports });
  loadAhead(pi);
}
