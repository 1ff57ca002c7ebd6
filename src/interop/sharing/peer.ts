import type { BeforeAgentStartEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Journal } from "../../host/journal.ts";
import type { Offers } from "../../host/offers.ts";
import type { Preferences } from "../../host/preferences.ts";
import type { Store } from "../../store/store.ts";
import type { Call } from "../../tools/answers.ts";
import type { Pcc } from "../pcc/module.ts";
import { introduction, isRoot } from "./identity.ts";
import type { LiveLinks } from "./links.ts";

/** This session, as one agent among others. */
export interface Peer {
  pi: ExtensionAPI;
  journal: Journal;
  preferences: Preferences;
  offers: Offers;
  store(): Store;
  links: LiveLinks;
  pcc: Pcc;
}

/** What it takes to look up, cache and deliver an agent's remote notes. */
export type Remote = Pick<Peer, "pi" | "pcc" | "links" | "store">;

/** What it takes to answer a request, here or through another agent. */
export type Relay = Remote & Readonly<Pick<Peer, "journal">>;

/** What it takes to know who this session is, and whether it may share. */
export type Self = Pick<Peer, "pi" | "offers" | "links" | "preferences">;

/** One call, from a tool or from another extension. */
export type Caller = Omit<Call, "progress">;

/** Tells a child, in its system prompt, who it is. */
export function introduceChild({ offers, links }: Self, event: BeforeAgentStartEvent, ctx: ExtensionContext): void {
  const { identity } = links.read(ctx);
  if (!isRoot(identity) && offers.allowsNotes(ctx.model))
    event.systemPromptOptions.sections.agent = introduction(identity);
}
