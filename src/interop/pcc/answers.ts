import type { ExtensionContext, SessionBeforeCompactEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Core } from "../../host/core.ts";
import { messageOf } from "../../projections/text.ts";
import type { ToolCalls } from "../../tools/calls.ts";
import type { Peer } from "../sharing/peer.ts";
import { offerToCodeMode, type ServesToScripts } from "./code-mode.ts";
import { ownerFor, projectBranch } from "./owner.ts";

/** What PCC asks for on the event bus. */
export interface PccAnswers {
  /** Loads PCC's module as `importer` would find it, and joins its Code Mode. Never rejects. */
  join(importer: string, ctx: ExtensionContext): Promise<void>;
  servesToScripts: ServesToScripts;
  owner(ctx: ExtensionContext | undefined): { owner: object; isActive: boolean };
  prepareTurn(ctx: ExtensionContext): Promise<void>;
  beforeCompact(event: SessionBeforeCompactEvent, ctx: ExtensionContext): unknown;
  projectBranch(entries: readonly SessionEntry[], ctx: ExtensionContext | undefined): SessionEntry[];
}

export function pccAnswers(peer: Peer, core: () => Core, tools: ToolCalls): PccAnswers {
  const { pcc } = peer;
  let serves: ServesToScripts | undefined;
  return {
    async join(importer, ctx) {
      await pcc.load(importer);
      try {
        serves = pcc.codeMode && offerToCodeMode(peer, tools, pcc.codeMode, ctx);
      } catch (error) {
        pcc.codeMode = undefined;
        pcc.problem = messageOf(error);
      }
    },
    servesToScripts: (ctx, tool) => serves?.(ctx, tool) === true,
    owner: (ctx) => ({ owner: ownerFor(peer, ctx), isActive: peer.offers.allowsNotes(ctx?.model) }),
    prepareTurn: (ctx) => core().idle.prepareTurn(ctx),
    beforeCompact: (event, ctx) => core().compactions.beforeCompact(event, ctx),
    projectBranch: (entries, ctx) => projectBranch(peer, entries, ctx),
  };
}
