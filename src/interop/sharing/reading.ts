import type { Notes } from "../../reducers/notes.ts";
import type { Answer } from "../../tools/answers.ts";
import { type NotesRead, queryNotes } from "../../tools/note-queries.ts";
import type { AgentIdentity, RemoteNotesReference } from "../context-sharing.mjs";
import { mayHaveRemoteNotes } from "../remote/availability.ts";
import { deliver } from "../remote/delivery.ts";
import type { Lookup } from "../remote/lookup.ts";
import { lookUp } from "../remote/lookup.ts";
import type { Caller, Peer } from "./peer.ts";

/** An agent's notes, and what the results are to call that agent. */
export interface Shelf {
  owner: AgentIdentity;
  name: string;
  notes: Notes;
}

/** The agent of a reference, tied to the service that the reference names. */
export function remoteOwner({ identity, baseUrl }: RemoteNotesReference): AgentIdentity {
  return { ...identity, storage: "remote", backendUrl: baseUrl };
}

/** The local result, with the remote replies for an agent that may have any. */
export async function readNotes(peer: Peer, caller: Caller, shelf: Shelf, request: NotesRead): Promise<Lookup> {
  const { owner, name, notes } = shelf;
  const value = queryNotes(notes, name, request);
  const links = peer.links.read(caller.ctx);
  const isOwn = owner.threadId === links.identity.threadId;
  if (isOwn ? !mayHaveRemoteNotes(peer, links) : owner.storage !== "remote") return { value, replies: [] };
  return lookUp(peer, caller, owner, request, { notes, value });
}

/** Turns a lookup into a tool's answer. */
export async function delivered(peer: Peer, caller: Caller, lookup: Lookup): Promise<Answer> {
  if (lookup.replies.length === 0) return { value: lookup.value };
  return deliver(peer, caller, lookup);
}
