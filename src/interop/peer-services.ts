import type { BeforeAgentStartEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Core } from "../host/core.ts";
import type { Sources } from "../tools/answers.ts";
import type { ToolCalls } from "../tools/calls.ts";
import { type PccAnswers, pccAnswers } from "./pcc/answers.ts";
import { Pcc } from "./pcc/module.ts";
import { peerReport } from "./peer-report.ts";
import { LiveLinks } from "./sharing/links.ts";
import { introduceChild, type Peer } from "./sharing/peer.ts";
import { sharingService } from "./sharing/service.ts";
import { answerHistory, answerNotes } from "./sharing/sources.ts";

/** What this session does for other agents and extensions. */
export interface PeerServices extends Sources {
  pcc: PccAnswers;
  sharing(): object;
  hasLinks(ctx: ExtensionContext): boolean;
  forgetLinks(): void;
  introduce(event: BeforeAgentStartEvent, ctx: ExtensionContext): void;
  report(ctx: ExtensionContext): string[];
}

type Needs = Omit<Peer, "links" | "pcc" | "router"> & { core(): Core; tools: ToolCalls };

export function newPeer({ core, tools, ...needs }: Needs): PeerServices {
  const peer: Peer = { ...needs, links: new LiveLinks(), pcc: new Pcc(), router: undefined };
  return {
    notes: (request, call) => answerNotes(peer, request, call),
    history: (request, call) => answerHistory(peer, request, call),
    pcc: pccAnswers(peer, core, tools),
    sharing: () => sharingService(peer),
    hasLinks: (ctx) => peer.links.read(ctx).count > 0,
    forgetLinks: () => peer.links.forget(),
    introduce: (event, ctx) => introduceChild(peer, event, ctx),
    report: (ctx) => peerReport(peer, ctx),
  };
}
