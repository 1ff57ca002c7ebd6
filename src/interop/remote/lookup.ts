import { messageOf } from "../../projections/text.ts";
import type { Notes } from "../../reducers/notes.ts";
import { type NotesRead, queryNotes, targetOf } from "../../tools/note-queries.ts";
import type { AgentIdentity } from "../context-sharing.mjs";
import { relativePath } from "../saved/snapshot.ts";
import { treeName } from "../sharing/identity.ts";
import type { Caller, Remote } from "../sharing/peer.ts";
import { notesQuery, withWarnings } from "../sharing/wire.ts";
import { remoteObstacle } from "./availability.ts";
import { fetchReply } from "./backend.ts";
import { recall, remember } from "./cache.ts";
import { mismatch, type Obstacle, type Provider, providerFor, withDeadline } from "./provider.ts";
import type { Reply } from "./reply.ts";

/** A local result, and the remote replies that may go with it. */
export interface Lookup {
  value: object;
  replies: Reply[];
  /** The provider, if one was asked for already. */
  provider?: Provider | Obstacle;
}

type File = { path: string };

/** A note that was written here replaces the remote one; one that was only appended to lies over it. */
function labelled(value: object, notes: Notes): object {
  const label = (file: File): object => ({
    ...file,
    ...(notes.get(relativePath(file.path))?.appendOnly ? { append_only: true } : { authoritative: true }),
  });
  const { file, files } = value as { file?: File | null; files?: File[] };
  return { ...value, ...(file && { file: label(file) }), ...(files && { files: files.map(label) }) };
}

async function ask(
  provider: Provider | Obstacle,
  owner: AgentIdentity,
  query: ReturnType<typeof notesQuery>,
  signal: AbortSignal,
): Promise<Reply | Obstacle> {
  if ("reason" in provider) return provider;
  const { threadId, sessionId, accountScope, backendUrl } = owner;
  const { baseUrl } = provider;
  const source = { threadId, sessionId, agentName: treeName(owner), accountScope: provider.accountScope, baseUrl };
  return mismatch(provider, { accountScope, baseUrl: backendUrl }) ?? fetchReply(provider, source, query, signal);
}

/**
 * Answers from `owner`'s local notes, which the result puts under `name`, and adds what the provider holds of them:
 * from the network, else from the cache. No remote failure makes it reject.
 */
export async function readNotes(
  peer: Remote,
  { ctx, signal }: Caller,
  { owner, name, notes }: { owner: AgentIdentity; name: string; notes: Notes },
  request: NotesRead,
): Promise<Lookup> {
  const local = queryNotes(notes, name, request);
  const isOwn = owner.threadId === peer.links.read(ctx).identity.threadId;
  if (!isOwn && owner.storage !== "remote") return { value: local, replies: [] };
  const value = labelled(local, notes);
  const expected = owner.storage === "remote" || !remoteObstacle(peer, ctx);
  if (request.action === "read" && notes.get(targetOf(request).path)?.appendOnly === false)
    return { value: expected ? value : local, replies: [] };

  // Only local notes are paged by character.
  const query = notesQuery({ ...request, offset_chars: undefined } as NotesRead, treeName(owner));
  const deadline = withDeadline(signal);
  const provider = await providerFor(peer, ctx, deadline);
  const reply = await ask(provider, owner, query, deadline);
  if (!("reason" in reply)) {
    const warnings = await remember(peer, ctx, query, reply).then(
      () => [],
      (error) => [`The remote reply was not cached: ${messageOf(error)}`],
    );
    return { value: withWarnings(value, warnings), replies: [reply], provider };
  }

  const { replies, used, problems } = await recall(peer, ctx, query, owner.threadId);
  if (!expected && !used) return { value: local, replies };
  const uncached = replies.length > 0 ? "" : " This exact query is not cached, so only local notes are shown.";
  const warnings = [
    `Remote notes could not be looked up: ${reply.reason}.${uncached}`,
    ...problems.map((problem) => `The remote cache could not be read: ${problem}`),
  ];
  return { value: withWarnings(value, warnings), replies, provider };
}
