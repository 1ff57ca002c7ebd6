import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Parts } from "../parts.ts";
import { count } from "../projections/text.ts";
import { declareAgentNameWhile } from "../tools/recall.ts";
import { SHARING_AVAILABLE_CHANNEL, SHARING_REQUEST_CHANNEL } from "./context-sharing.mjs";
import { connectPcc } from "./pcc/channels.ts";
import { Pcc } from "./pcc/module.ts";
import { remoteObstacle } from "./remote/availability.ts";
import { introduction, isRoot } from "./sharing/identity.ts";
import { LiveLinks } from "./sharing/links.ts";
import type { Peer } from "./sharing/peer.ts";
import { sharingService } from "./sharing/service.ts";
import { answerHistory, answerNotes } from "./sharing/sources.ts";

function capabilities(peer: Peer, ctx: ExtensionContext): string[] {
  if (peer.runtime.windowsYielded) return [];
  const { pcc, router } = peer;
  const { identity, count: linked } = peer.links.read(ctx);
  const obstacle = remoteObstacle(peer, ctx);
  const codeMode = pcc.codeMode ? "notes and history are offered" : `unavailable (${pcc.problem ?? "update PCC"})`;
  return [
    `Shared agents: this is ${identity.agentName}, with ${count(linked, "link")} and ${router ? "a" : "no"} live router`,
    `Remote notes: ${obstacle ? `unavailable, because ${obstacle}` : "looked up through PCC, where it can deliver them"}`,
    ...(pcc.seen ? [`PCC Code Mode: ${codeMode}`] : []),
  ];
}

function offerSharing(peer: Peer): void {
  const { runtime } = peer;
  const { pi } = runtime;
  const service = sharingService(peer);
  const offer = (): void => {
    if (!runtime.windowsYielded) pi.events.emit(SHARING_AVAILABLE_CHANNEL, service);
  };
  pi.events.on(SHARING_REQUEST_CHANNEL, offer);
  offer();
  pi.on("session_start", () => {
    // That pi-notes-compaction is installed shows only now. Its own offer has to be the last that others hear.
    if (runtime.windowsYielded) pi.events.emit(SHARING_REQUEST_CHANNEL, { protocol: 1 });
  });
  pi.on("session_tree", () => peer.links.forget());
  pi.on("before_agent_start", ({ systemPromptOptions }, ctx) => {
    const { identity } = peer.links.read(ctx);
    if (!isRoot(identity) && runtime.allowsNotes(ctx.model))
      systemPromptOptions.sections.agent = introduction(identity);
  });
}

/** Other agents' notes and history, and everything to do with Pi Codex Conversion. */
export function connectPeers(parts: Parts): void {
  const { runtime, store, sources } = parts;
  const peer: Peer = { runtime, store, links: new LiveLinks(), pcc: new Pcc(), router: undefined };
  sources.notes.push((request, call) => answerNotes(peer, request, call));
  sources.history.push((request, call) => answerHistory(peer, request, call));
  runtime.capabilityReports.push((ctx) => capabilities(peer, ctx));
  declareAgentNameWhile(runtime, (ctx) => runtime.settings.shareSubagentContext || peer.links.read(ctx).count > 0);
  offerSharing(peer);
  connectPcc(parts, peer);
}
