import { ROOT_AGENT } from "../../projections/recall/notes.ts";
import type { Answer } from "../../tools/answers.ts";
import type { HistoryRequest, NotesRequest } from "../../tools/grammars.ts";
import { queryHistory } from "../../tools/history.ts";
import { isWrite, targetOf } from "../../tools/note-queries.ts";
import { writeNote } from "../../tools/notes.ts";
import { deliver } from "../remote/delivery.ts";
import { readNotes } from "../remote/lookup.ts";
import { absoluteName, isNamed } from "./identity.ts";
import type { Caller, Relay } from "./peer.ts";
import { routeHistory, routeNotes } from "./route.ts";

/** Sends a request to the agent that its path names. Our own notes get our own name, and their remote part. */
export async function answerNotes(peer: Relay, request: NotesRequest, caller: Caller): Promise<Answer> {
  const { identity } = peer.links.read(caller.ctx);
  const { agent } = targetOf(request);
  if (agent !== undefined && !isNamed(identity, agent))
    return routeNotes(peer, caller, absoluteName(identity, agent), request);
  const name = identity.agentName;
  if (isWrite(request)) return writeNote(peer.journal, caller.ctx, name, request);
  const { notes } = peer.journal.read(caller.ctx).state;
  return deliver(peer, caller, await readNotes(peer, caller, { owner: identity, name, notes }, request));
}

export async function answerHistory(peer: Relay, request: HistoryRequest, caller: Caller): Promise<Answer | undefined> {
  if (request.agent_name === undefined) return undefined;
  const { identity } = peer.links.read(caller.ctx);
  const name = absoluteName(identity, request.agent_name);
  if (!isNamed(identity, name)) return routeHistory(peer, caller, name, request);
  const toolKnowsName = name === ROOT_AGENT || name === `/${identity.threadId}`;
  return toolKnowsName ? undefined : queryHistory(peer.journal.read(caller.ctx), request);
}
