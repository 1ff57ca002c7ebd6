import type { BeforeAgentStartEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Runtime } from "../../host/runtime.ts";
import type { Store } from "../../store/store.ts";
import type { Call } from "../../tools/answers.ts";
import type { ContextRouter } from "../context-sharing.mjs";
import { Pcc } from "../pcc/module.ts";
import { introduction, isRoot } from "./identity.ts";
import { LiveLinks } from "./links.ts";

/** This session, as one agent among others. */
export interface Peer {
  runtime: Runtime;
  store(): Store;
  links: LiveLinks;
  pcc: Pcc;
  router: ContextRouter | undefined;
}

/** One call, from a tool or from another extension. */
export type Caller = Omit<Call, "progress">;

export function newPeer(runtime: Runtime, store: () => Store): Peer {
  return { runtime, store, links: new LiveLinks(), pcc: new Pcc(), router: undefined };
}

/** Tells a child, in its system prompt, who it is. */
export function introduceChild({ runtime, links }: Peer, event: BeforeAgentStartEvent, ctx: ExtensionContext): void {
  const { identity } = links.read(ctx);
  if (!isRoot(identity) && runtime.allowsNotes(ctx.model))
    event.systemPromptOptions.sections.agent = introduction(identity);
}
