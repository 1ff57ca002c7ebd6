import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { deferred, lazily } from "../host/lazily.ts";
import type { Runtime } from "../host/runtime.ts";
import type { Parts } from "../parts.ts";
import type * as Contract from "./context-sharing.mjs";
import { connectPcc } from "./pcc/channels.ts";
import type * as Report from "./peer-report.ts";
import type * as Peering from "./sharing/peer.ts";
import type { Peer } from "./sharing/peer.ts";
import type * as Sharing from "./sharing/service.ts";
import type * as Routing from "./sharing/sources.ts";

// An `import` of this JavaScript would go through Node's own loader, which is slower to start.
const { SHARING_AVAILABLE_CHANNEL, SHARING_REQUEST_CHANNEL }: typeof Contract = require("./context-sharing.mjs");
const peering = deferred<typeof Peering>(() => require("./sharing/peer.ts"));
const routing = deferred<typeof Routing>(() => require("./sharing/sources.ts"));
const sharing = deferred<typeof Sharing>(() => require("./sharing/service.ts"));
const report = deferred<typeof Report>(() => require("./peer-report.ts"));

/** Stands for an object that is made when someone first looks at it. */
function standIn(make: () => object): object {
  const target = {};
  const fill = lazily(() => Object.assign(target, make()));
  // Every operation first asks the handler for its trap. It gets none, and goes on to the filled target.
  return new Proxy(target, new Proxy({}, { get: () => void fill() }));
}

function offerSharing(runtime: Runtime, peer: () => Peer): void {
  const { pi } = runtime;
  // The first offer is made at every start, and seldom has a listener.
  const service = standIn(() => sharing().sharingService(peer()));
  const offer = (): void => {
    if (!runtime.windowsYielded) pi.events.emit(SHARING_AVAILABLE_CHANNEL, service);
  };
  pi.events.on(SHARING_REQUEST_CHANNEL, offer);
  offer();
  pi.on("session_start", () => {
    // That pi-notes-compaction is installed shows only now. Its own offer has to be the last that others hear.
    if (runtime.windowsYielded) pi.events.emit(SHARING_REQUEST_CHANNEL, { protocol: 1 });
  });
}

/** Other agents' notes and history, and everything to do with Pi Codex Conversion. */
export function connectPeers(parts: Parts): void {
  const { runtime, store, sources } = parts;
  const { pi } = runtime;
  const peer = lazily(() => peering().newPeer(runtime, store));
  // Links are entries, so a blank session has none.
  const hasLinks = (ctx: ExtensionContext): boolean => !runtime.isBlank(ctx) && peer().links.read(ctx).count > 0;

  sources.notes.push((request, call) => routing().answerNotes(peer(), request, call));
  sources.history.push((request, call) => routing().answerHistory(peer(), request, call));
  runtime.capabilityReports.push((ctx) => report().peerReport(peer(), ctx));
  runtime.hasPeers = (ctx) => runtime.settings.shareSubagentContext || hasLinks(ctx);
  offerSharing(runtime, peer);
  pi.on("session_tree", () => peer.ifMade()?.links.forget());
  pi.on("before_agent_start", (event, ctx) => {
    if (hasLinks(ctx)) peering().introduceChild(peer(), event, ctx);
  });
  connectPcc(parts, peer);
}
