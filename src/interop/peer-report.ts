import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { count } from "../projections/text.ts";
import { remoteObstacle } from "./remote/availability.ts";
import type { Peer } from "./sharing/peer.ts";

/** What `/notes` says of other agents and of PCC. */
export function peerReport(peer: Peer, ctx: ExtensionContext): string[] {
  const { pcc } = peer;
  const { router } = peer.links;
  const { identity, count: linked } = peer.links.read(ctx);
  const obstacle = remoteObstacle(peer, ctx);
  const codeMode = pcc.codeMode ? "notes and history are offered" : `unavailable (${pcc.problem ?? "update PCC"})`;
  return [
    `Shared agents: this is ${identity.agentName}, with ${count(linked, "link")} and ${router ? "a" : "no"} live router`,
    `Remote notes: ${obstacle ? `unavailable, because ${obstacle}` : "looked up through PCC, where it can deliver them"}`,
    ...(pcc.seen ? [`PCC Code Mode: ${codeMode}`] : []),
  ];
}
