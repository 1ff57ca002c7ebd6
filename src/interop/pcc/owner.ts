import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { projectRequest } from "../../projections/request/project.ts";
import { Ledger } from "../../projections/session/ledger.ts";
import type { SharedQuery } from "../context-sharing.mjs";
import { exportNotes } from "../sharing/attachments.ts";
import type { Peer } from "../sharing/peer.ts";
import { executeHere } from "../sharing/serve.ts";
import { canBind } from "../sharing/service.ts";
import { liveEntries } from "./live-entries.ts";

const projected = new WeakMap<readonly SessionEntry[], Ledger>();

/** The live ledger if the entries end at its leaf, or `projectBranch` made them from it. Otherwise a new one. */
function ledgerOf(peer: Peer, entries: readonly SessionEntry[], ctx?: ExtensionContext): Ledger {
  const live = ctx && peer.journal.read(ctx);
  const last = entries.at(-1)?.id;
  const isLive = live && (last === live.branch.entries.at(-1)?.id || projected.get(entries) === live);
  return isLive
    ? live
    : new Ledger(live?.sessionId ?? "", peer.journal.translators(), live?.forgetting).advance(entries);
}

export function projectBranch(peer: Peer, entries: readonly SessionEntry[], ctx?: ExtensionContext): SessionEntry[] {
  const ledger = ledgerOf(peer, entries, ctx);
  const live = liveEntries(ledger);
  projected.set(live, ledger);
  return live;
}

/** The object that PCC gets from whichever package keeps notes and windows. */
export function ownerFor(peer: Peer, current: ExtensionContext | undefined): object {
  return {
    protocol: 1,
    owner: "pi-notes-compaction",
    identity(ctx: ExtensionContext) {
      const { windows, window } = peer.journal.read(ctx);
      const previous = windows.at(-2);
      return {
        ...peer.links.read(ctx).identity,
        firstWindowId: windows[0]?.id,
        currentWindowId: window.id,
        ...(previous && { previousWindowId: previous.id }),
        windowNumber: windows.length - 1,
      };
    },
    projectMessages(messages: readonly AgentMessage[], entries?: readonly SessionEntry[]) {
      const ledger = entries ? ledgerOf(peer, entries, current) : current && peer.journal.read(current);
      return ledger ? projectRequest(ledger.view, ledger.forgetting.scrub(messages)) : messages;
    },
    projectBranch: (entries: readonly SessionEntry[]) => projectBranch(peer, entries, current),
    canBind: (ctx: ExtensionContext, entries?: readonly SessionEntry[]) =>
      !peer.links.read(ctx).saved && canBind(ctx, entries ?? ctx.sessionManager.getEntries()),
    snapshotNotes: (entries: readonly SessionEntry[], agentName: string) =>
      exportNotes(ledgerOf(peer, entries, current).state.notes, agentName),
    executeShared(query: SharedQuery, callId: string, ctx: ExtensionContext, signal?: AbortSignal) {
      const { sessionId, agentName } = peer.links.read(ctx).identity;
      return executeHere(peer, { sessionId, agentName, ...query }, { id: callId, ctx, signal });
    },
  };
}
