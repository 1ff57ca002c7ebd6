import { ROOT_AGENT } from "../../projections/recall/notes.ts";
import { messageOf, oneLine } from "../../projections/text.ts";
import type { Notes } from "../../reducers/notes.ts";
import { awaited } from "../../store/worker-client.ts";
import type { Answer } from "../../tools/answers.ts";
import type { HistoryRequest, NotesRequest } from "../../tools/grammars.ts";
import { queryHistory } from "../../tools/history.ts";
import { isWrite, type NotesRead } from "../../tools/note-queries.ts";
import type { AgentIdentity, SharedQuery } from "../context-sharing.mjs";
import { deliver } from "../remote/delivery.ts";
import { readNotes } from "../remote/lookup.ts";
import { unpackReplies } from "../remote/reply.ts";
import { snapshotNotes } from "../saved/snapshot.ts";
import { checkAttachedNotes, isRemoteReference, remoteOwner } from "./attachments.ts";
import { isRoot, parentName, quoted } from "./identity.ts";
import type { Links, LiveLinks } from "./links.ts";
import type { Caller, Relay, Remote } from "./peer.ts";
import { type Found, findAgent } from "./resolve.ts";
import type { SavedAgent } from "./saved-agent.ts";
import { answerOf, historyQuery, notesQuery, withWarnings } from "./wire.ts";

/** Routers have no error codes. Any other error is the other agent's answer, and a saved file must not overrule it. */
const UNREACHABLE =
  /unreachable|unavailable|offline|disconnected|detached|timed out|(not|no longer) (running|reachable|connected|available|live)|no (live )?(route|router|owner)|(connection|socket) (was )?(closed|refused|reset|lost)|\bE(CONNREFUSED|CONNRESET|NOENT|PIPE|TIMEDOUT|HOSTUNREACH|NETUNREACH)\b/i;
const MAX_NAMES_SHOWN = 10;
/** Longer than the remote lookup that the other agent may have to wait for. */
const ROUTER_DEADLINE_MS = 40_000;

/** Gives the router's answer, or why there is none. Throws what the other agent refused. */
async function askLive(peer: Relay, caller: Caller, name: string, query: SharedQuery): Promise<Answer | string> {
  const { ctx, signal } = caller;
  if (!peer.links.router) return "no live router is registered";
  const { sessionId } = peer.links.read(ctx).identity;
  const deadline = AbortSignal.timeout(ROUTER_DEADLINE_MS);
  const limit = signal ? AbortSignal.any([signal, deadline]) : deadline;
  try {
    const result = await awaited(peer.links.router(ctx, { sessionId, agentName: name, ...query }, limit), limit);
    const answer = answerOf(result);
    const { externalNotesResponses: packed } = (result.details ?? {}) as { externalNotesResponses?: unknown };
    if (!Array.isArray(packed)) return answer;
    const replies = unpackReplies(packed);
    const lost = replies.length < packed.length ? ["Remote content came in an unknown form, and is unavailable."] : [];
    return await deliver(peer, caller, { value: withWarnings(answer.value, lost), replies });
  } catch (error) {
    if (signal?.aborted) throw error;
    if (deadline.aborted) return `the router gave no answer in ${ROUTER_DEADLINE_MS / 1000} seconds`;
    if (!isUnreachable(messageOf(error))) throw error;
    return oneLine(messageOf(error), 200);
  }
}

/** An error can quote the request, and what a model wrote must not decide this. */
function isUnreachable(message: string): boolean {
  return UNREACHABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, ""));
}

function notLinked({ identity, children, attachments }: Links, name: string): Error {
  const known = [
    ...(isRoot(identity) ? [] : [parentName(identity)]),
    ...children.map((child) => child.agentName),
    ...attachments.map((attachment) => attachment.alias),
  ].slice(-MAX_NAMES_SHOWN);
  const others = known.length > 0 ? ` Linked agents: ${known.join(", ")}.` : "";
  return new Error(
    `The agent ${quoted(name)} is not linked to this session. Your own name is ${identity.agentName}.${others}`,
  );
}

async function findSaved(live: LiveLinks, { ctx, signal }: Caller, name: string): Promise<Found> {
  const links = live.read(ctx);
  const found = await findAgent(links, name, signal);
  if (found) return found;
  const { identity } = links;
  if (isRoot(identity) || (name !== parentName(identity) && name !== ROOT_AGENT)) throw notLinked(links, name);
  throw new Error(`The agent ${name} is not live, and no saved link leads to its session.`);
}

function iso(timeMs: number): string {
  return new Date(timeMs).toISOString();
}

function fromSaved(answer: Answer, { savedAtMs }: SavedAgent, name: string): Answer {
  const warning = `The agent ${name} is not live. This is its saved session, which may be behind.`;
  return { ...answer, value: { ...answer.value, read_only: true, saved_at: iso(savedAtMs), warning } };
}

async function readSavedNotes(peer: Remote, caller: Caller, name: string, request: NotesRead): Promise<Answer> {
  const found = await findSaved(peer.links, caller, name);
  const read = async (owner: AgentIdentity, notes: Notes): Promise<Answer> =>
    deliver(peer, caller, await readNotes(peer, caller, { owner, name, notes }, request));
  if ("agent" in found) {
    const { links, ledger } = found.agent;
    return fromSaved(await read(links.identity, ledger().state.notes), found.agent, name);
  }
  const { attachment, why } = found;
  if (attachment.retained === undefined) throw new Error(`${why} None of its notes were retained.`);
  const retained = checkAttachedNotes(attachment.retained, attachment.identity);
  const answer = await (isRemoteReference(retained)
    ? read(remoteOwner(retained), new Map())
    : read(attachment.identity, snapshotNotes(retained)));
  const marks = {
    read_only: true,
    snapshot: attachment.detached ? "detached" : "possibly_stale",
    captured_at: iso(retained.timestamp),
    warning: `${why} These are its retained notes, which may be stale.`,
  };
  return { ...answer, value: { ...answer.value, ...marks } };
}

export async function routeNotes(peer: Relay, caller: Caller, name: string, request: NotesRequest): Promise<Answer> {
  const live = await askLive(peer, caller, name, notesQuery(request, name));
  if (!isWrite(request)) return typeof live === "string" ? readSavedNotes(peer, caller, name, request) : live;
  if (typeof live !== "string") return { value: live.value, details: { notesCompactionRouted: true } };
  const links = peer.links.read(caller.ctx);
  if (!peer.links.router && links.count === 0) throw notLinked(links, name);
  // A connection can break after the write has arrived.
  const outcome = peer.links.router ? "The write is not confirmed" : "Nothing was written";
  throw new Error(`A write to the notes of ${name} needs that agent live (${live}). ${outcome}; use your own notes.`);
}

export async function routeHistory(
  peer: Relay,
  caller: Caller,
  name: string,
  request: HistoryRequest,
): Promise<Answer> {
  const live = await askLive(peer, caller, name, historyQuery(request, name));
  if (typeof live !== "string") return live;
  const found = await findSaved(peer.links, caller, name);
  if ("agent" in found) return fromSaved(queryHistory(found.agent.ledger(), request), found.agent, name);
  throw new Error(`${found.why} A retained snapshot has no history; only its notes can be read.`);
}
