import { HISTORY_GRAMMAR, NOTES_GRAMMAR } from "../../tools/grammars.ts";
import { queryHistory } from "../../tools/history.ts";
import { isWrite, targetOf } from "../../tools/note-queries.ts";
import { writeNote } from "../../tools/notes.ts";
import type { AgentIdentity, SharedQuery, SharedRequest, SharedResult } from "../context-sharing.mjs";
import { type Lookup, readNotes } from "../remote/lookup.ts";
import { packReplies } from "../remote/reply.ts";
import { isRemoteReference, parseRead, remoteOwner } from "./attachments.ts";
import { absoluteName, isNamed, quoted } from "./identity.ts";
import type { Caller, Relay, Remote } from "./peer.ts";
import { parseParams, sharedResult } from "./wire.ts";

function requireAddressee(identity: AgentIdentity, name: string | undefined): void {
  if (name !== undefined && !isNamed(identity, name))
    throw new Error(`The request is for the agent ${quoted(name)}, but it reached ${identity.agentName}.`);
}

function requirePlain(request: SharedQuery | undefined): void {
  if ((request as SharedRequest | undefined)?.encryptedArguments)
    throw new Error("A shared request cannot have encrypted arguments.");
  if (request?.namespace !== "notes" && request?.namespace !== "history")
    throw new Error(`A shared request's namespace must be notes or history, not ${quoted(request?.namespace)}.`);
}

/** Only the agent that asked can hand encrypted content to its model, so the bytes travel to it. */
function withReplies({ value, replies }: Lookup): SharedResult {
  return sharedResult({ value, details: replies.length > 0 ? { externalNotesResponses: packReplies(replies) } : {} });
}

/** Executes another agent's request on this session. */
export async function executeHere(peer: Relay, shared: SharedRequest, caller: Caller): Promise<SharedResult> {
  const { ctx } = caller;
  caller.signal?.throwIfAborted();
  requirePlain(shared);
  const { identity } = peer.links.read(ctx);
  if (shared.sessionId !== identity.sessionId)
    throw new Error(`The request is for the family ${quoted(shared.sessionId)}, and this agent is of another.`);
  requireAddressee(identity, String(shared.agentName));

  if (shared.namespace === "history") {
    const request = parseParams(HISTORY_GRAMMAR, shared.params);
    requireAddressee(identity, request.agent_name && absoluteName(identity, request.agent_name));
    return sharedResult(queryHistory(peer.journal.read(ctx), request));
  }
  const request = parseParams(NOTES_GRAMMAR, shared.params);
  const { agent: name = shared.agentName } = targetOf(request);
  requireAddressee(identity, name);
  if (isWrite(request)) {
    const { value } = writeNote(peer.journal, ctx, name, request, true);
    return sharedResult({ value, details: { notesCompactionRouted: true } });
  }
  const { notes } = peer.journal.read(ctx).state;
  return withReplies(await readNotes(peer, caller, { owner: identity, name, notes }, request));
}

/** Reads the notes that a provider holds of an attached agent. */
export async function serveRemoteAttachment(
  peer: Remote,
  reference: unknown,
  query: SharedQuery,
  caller: Caller,
): Promise<SharedResult> {
  if (!isRemoteReference(reference)) throw new Error("The attached notes are not a remote reference of protocol 1.");
  requirePlain(query);
  if (query.namespace !== "notes") throw new Error("A remote attachment holds notes only, and no history.");
  const request = parseRead(query.params);
  const owner = remoteOwner(reference);
  const { agent: name = owner.agentName } = targetOf(request);
  requireAddressee(owner, name);
  return withReplies(await readNotes(peer, caller, { owner, name, notes: new Map() }, request));
}
