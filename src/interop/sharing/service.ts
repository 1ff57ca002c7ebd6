import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { ROOT_AGENT } from "../../projections/recall/notes.ts";
import { Ledger } from "../../projections/session/ledger.ts";
import { forgettingOf } from "../../store/forgetting.ts";
import type { AgentBinding, AgentIdentity, BindOptions, ContextSharingService } from "../context-sharing.mjs";
import type { Scope } from "../remote/provider.ts";
import { mismatch, providerFor, withDeadline } from "../remote/provider.ts";
import { savedFormatTranslators } from "../saved/translators.ts";
import { checkAttachedNotes, exportNotes, isRemoteReference, querySnapshot } from "./attachments.ts";
import { IDENTITY_ENTRY, introduction, isBinding, isRoot, quoted, treeName } from "./identity.ts";
import type { Peer, Remote, Self } from "./peer.ts";
import { executeHere, serveRemoteAttachment } from "./serve.ts";
import { sharedResult } from "./wire.ts";

const INTRODUCTION_TYPE = "context-ledger:agent";
const NAME_PART = /^[a-zA-Z0-9_-]+$/;

/** A session can be bound until its first turn. Other extensions' entries do not count as one. */
export function canBind(ctx: ExtensionContext, entries: readonly SessionEntry[]): boolean {
  const isTurn = (entry: SessionEntry): boolean =>
    entry.type === "message" && (entry.message?.role === "user" || entry.message?.role === "assistant");
  return ctx.isIdle() && !entries.some(isTurn);
}

function describe({ offers, links }: Self, ctx: ExtensionContext): AgentIdentity | undefined {
  return offers.allowsNotes(ctx.model) ? structuredClone(links.read(ctx).identity) : undefined;
}

function requireIdentity(peer: Self, ctx: ExtensionContext): AgentIdentity {
  const identity = describe(peer, ctx);
  if (!identity) throw new Error("Notes are not active for this session's model, so it cannot share them.");
  return identity;
}

function retainIdentity(peer: Self, ctx: ExtensionContext): void {
  const identity = requireIdentity(peer, ctx);
  if (!peer.links.read(ctx).saved) peer.pi.appendEntry(IDENTITY_ENTRY, identity);
}

function childNames(
  parent: AgentIdentity,
  { name, threadId }: { name?: string; threadId?: string },
): Pick<AgentBinding, "agentName" | "storageAgentName"> {
  const part = threadId ?? name;
  if (typeof part !== "string" || !NAME_PART.test(part))
    throw new Error(`A child's name or threadId may hold only letters, digits, "-" and "_", not ${quoted(part)}.`);
  return threadId === undefined
    ? { agentName: `${treeName(parent)}/${part}-${randomUUID()}` }
    : { agentName: `/${part}`, storageAgentName: `${treeName(parent)}/${part}` };
}

function childBinding(peer: Self, ctx: ExtensionContext, options: Parameters<ContextSharingService["createChild"]>[1]) {
  const parent = requireIdentity(peer, ctx);
  if (!peer.preferences.settings.shareSubagentContext)
    throw new Error("Sharing with subagents is off. Turn on shareSubagentContext in /notes.");
  const { sessionId, accountScope, backendUrl } = parent;
  const binding: AgentBinding = {
    protocol: 1,
    sessionId,
    ...childNames(parent, options),
    parentAgentName: parent.agentName,
    // New notes are local even in a family that began with remote ones, so the child needs the router.
    storage: "session",
    ...(accountScope && { accountScope }),
    ...(backendUrl && { backendUrl }),
    ...(options.routing !== undefined && { routing: options.routing }),
  };
  if (!isBinding(binding)) throw new Error("The child's full name would be too long. Give it a shorter one.");
  return binding;
}

function ownEntries(ctx: ExtensionContext, { fork }: BindOptions): SessionEntry[] {
  const entries = ctx.sessionManager.getEntries();
  const inherited = fork?.lastInheritedEntryId;
  if (!inherited) return entries;
  const index = entries.findIndex((entry) => entry.id === inherited);
  if (index < 0) throw new Error(`The last inherited entry, ${quoted(inherited)}, is not in this session.`);
  return entries.slice(index + 1);
}

function bind(peer: Self, ctx: ExtensionContext, binding: AgentBinding, options: BindOptions): AgentIdentity {
  const { pi } = peer;
  const current = requireIdentity(peer, ctx);
  if (!isBinding(binding)) throw new Error("The binding is malformed. Pass the one that createChild gave.");
  // As it will be read back, so that a repeated call compares equal after a restart too.
  const identity: AgentIdentity = JSON.parse(JSON.stringify({ ...binding, threadId: current.threadId }));
  if (peer.links.read(ctx).saved) {
    if (isDeepStrictEqual(identity, current)) return current;
    throw new Error(`This session is already the agent ${current.agentName}, and a binding is permanent.`);
  }
  const { agentName, threadId } = identity;
  const fits = agentName.startsWith(`${ROOT_AGENT}/`) || agentName === `/${threadId}`;
  if (isRoot(identity) || !fits) throw new Error(`The binding ${agentName} is for another session than this one.`);
  if (!canBind(ctx, ownEntries(ctx, options)))
    throw new Error("Only an idle session can be bound, and only before its first turn.");
  pi.appendEntry(IDENTITY_ENTRY, identity);
  // The system prompt says it too, but only from the first prompt, and a child may be started by a custom message.
  pi.sendMessage({ customType: INTRODUCTION_TYPE, content: introduction(identity), display: false });
  // For the same reason, `history` has to declare `agent_name` now.
  peer.preferences.reload(ctx);
  return structuredClone(identity);
}

async function checkScope(peer: Remote, ctx: ExtensionContext, scope: Scope, required: boolean): Promise<void> {
  if (scope.accountScope === undefined && scope.baseUrl === undefined) return;
  const provider = await providerFor(peer, ctx, withDeadline(undefined));
  if ("reason" in provider && !required) return;
  const obstacle = "reason" in provider ? provider : mismatch(provider, scope);
  if (obstacle) throw new Error(`The remote notes cannot be reached: ${obstacle.reason}.`);
}

function attachmentMethods(
  peer: Peer,
): Pick<ContextSharingService, keyof ContextSharingService & `${string}Attachment${string}`> {
  return {
    inspectAttachment(ctx, standalone) {
      const identity = requireIdentity(peer, ctx);
      if (standalone && (!isRoot(identity) || peer.links.read(ctx).children.length > 0))
        throw new Error(`The agent ${identity.agentName} belongs to a family, so it is not standalone.`);
      return identity;
    },
    retainAttachmentIdentity: (ctx) => retainIdentity(peer, ctx),
    exportAttachmentNotes: (ctx) =>
      exportNotes(peer.journal.read(ctx).state.notes, requireIdentity(peer, ctx).agentName),
    validateAttachmentNotes: (notes, identity) => void checkAttachedNotes(notes, identity),
    parseAttachmentNotes: (entries, { threadId, agentName }) =>
      exportNotes(
        new Ledger(threadId, savedFormatTranslators(), forgettingOf(entries)).advance(entries).state.notes,
        agentName,
      ),
    readAttachmentNotes: (snapshot, params) => sharedResult({ value: querySnapshot(snapshot, params) }),
    async verifyAttachmentAccess(ctx, notes) {
      requireIdentity(peer, ctx);
      if (isRemoteReference(notes))
        await checkScope(peer, ctx, { accountScope: notes.identity.accountScope, baseUrl: notes.baseUrl }, true);
    },
    async executeRemoteAttachment(ctx, reference, query, signal) {
      return serveRemoteAttachment(peer, reference, query, { id: randomUUID(), ctx, signal });
    },
  };
}

export function sharingService(peer: Peer): ContextSharingService {
  return {
    protocol: 1,
    canCreateChild: (ctx) => peer.preferences.settings.shareSubagentContext && peer.offers.allowsNotes(ctx.model),
    describe: (ctx) => describe(peer, ctx),
    async verify(ctx) {
      const { accountScope, backendUrl } = requireIdentity(peer, ctx);
      await checkScope(peer, ctx, { accountScope, baseUrl: backendUrl }, false);
    },
    async createChild(ctx, options) {
      const binding = childBinding(peer, ctx, options);
      const parentId = ctx.sessionManager.getSessionId();
      const adopt = async (): Promise<void> => {
        if (ctx.sessionManager.getSessionId() !== parentId)
          throw new Error("The parent's session has changed since this child was created.");
        retainIdentity(peer, ctx);
      };
      return { binding, adopt };
    },
    bind: async (ctx, binding, options = {}) => bind(peer, ctx, binding, options),
    execute: (ctx, request, signal) => executeHere(peer, request, { id: randomUUID(), ctx, signal }),
    registerRouter: (router) => peer.links.registerRouter(router),
    ...attachmentMethods(peer),
  };
}
