// What is loaded only on a limited host, or once another agent or extension is involved.
import { Pcc } from "./pcc/module.ts";
import { LiveLinks } from "./sharing/links.ts";
import type { Peer } from "./sharing/peer.ts";

export { limitedHost } from "./limited-host.ts";
export { joinCodeMode } from "./pcc/code-mode.ts";
export { ownerFor, projectBranch } from "./pcc/owner.ts";
export { peerReport } from "./peer-report.ts";
export { introduceChild } from "./sharing/peer.ts";
export { sharingService } from "./sharing/service.ts";
export { answerHistory, answerNotes } from "./sharing/sources.ts";

export function newPeer(needs: Omit<Peer, "links" | "pcc">): Peer {
  return { ...needs, links: new LiveLinks(), pcc: new Pcc() };
}
