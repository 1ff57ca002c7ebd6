import type { Notes } from "../../reducers/notes.ts";
import { type NotesRead, queryNotes } from "../../tools/note-queries.ts";
import type { AgentIdentity, RemoteNotesReference } from "../context-sharing.mjs";
import { type Lookup, lookUp } from "../remote/lookup.ts";
import type { Caller, RemoteAccess } from "./peer.ts";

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
export async function readNotes(peer: RemoteAccess, caller: Caller, shelf: Shelf, request: NotesRead): Promise<Lookup> {
  const { owner, name, notes } = shelf;
  const value = queryNotes(notes, name, request);
  const isOwn = owner.threadId === peer.links.read(caller.ctx).identity.threadId;
  if (!isOwn && owner.storage !== "remote") return { value, replies: [] };
  return lookUp(peer, caller, owner, request, { notes, value });
}
