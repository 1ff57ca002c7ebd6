import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { TimeMs } from "../../events/schema.ts";
import { Value } from "../../events/typebox.ts";
import { messageOf } from "../../projections/text.ts";
import type { CachedResponse } from "../../store/records.ts";
import type { SharedQuery } from "../context-sharing.mjs";
import { CACHE_ENTRY } from "../sharing/links.ts";
import type { Remote } from "../sharing/peer.ts";
import { legacyResponses } from "./legacy-cache.ts";
import { queryKey } from "./query-key.ts";
import { ciphertextOf, parseSource, type Reply } from "./reply.ts";

export interface Recalled {
  /** Newest first. */
  replies: Reply[];
  /** Whether any query at all was cached for this session. */
  used: boolean;
  problems: string[];
}

/** Keeps a reply for this exact query. A session with no file leaves nothing on disk. Rejects if the database does. */
export async function remember(peer: Remote, ctx: ExtensionContext, query: SharedQuery, reply: Reply): Promise<void> {
  const sessionId = ctx.sessionManager.getSessionId();
  const file = ctx.sessionManager.getSessionFile();
  if (!file) return;
  const { bytes, fetchedAtMs, coverage } = reply;
  const described = {
    queryKey: queryKey(query),
    queryJson: JSON.stringify(query),
    source: JSON.stringify(reply.source),
  };
  await peer.store().cacheResponse({ sessionId, ...described, encoding: "json", bytes, fetchedAtMs, coverage }, file);
  if (!peer.links.read(ctx).cacheSessions.has(sessionId)) peer.pi.appendEntry(CACHE_ENTRY, { protocol: 1, sessionId });
}

/** The cached replies to this exact query on the notes of the agent `threadId`. Never rejects. */
export async function recall(
  peer: Remote,
  ctx: ExtensionContext,
  query: SharedQuery,
  threadId: string,
): Promise<Recalled> {
  const { identity, cacheSessions } = peer.links.read(ctx);
  const key = queryKey(query);
  const problems: string[] = [];
  const orNone = (reading: Promise<CachedResponse[]>): Promise<CachedResponse[]> =>
    reading.catch((error) => {
      problems.push(messageOf(error));
      return [];
    });
  const rows = await Promise.all([
    orNone(legacyResponses([identity.threadId, ...cacheSessions])),
    ...[...cacheSessions].map((sessionId) => orNone(peer.store().cachedResponses(sessionId, key))),
  ]).then((lists) => lists.flat());

  const replies = rows.flatMap(({ sessionId, queryKey, source: json, bytes, fetchedAtMs, coverage }): Reply[] => {
    const source = queryKey === key ? parseSource(json) : undefined;
    // A fork takes its origin's own notes as its own.
    const wanted = threadId === identity.threadId ? sessionId : threadId;
    const whole = bytes instanceof Uint8Array && ciphertextOf(bytes) && Value.Check(TimeMs, fetchedAtMs);
    return source?.threadId === wanted && whole ? [{ source, bytes, fetchedAtMs, coverage, cached: true }] : [];
  });
  replies.sort((a, b) => b.fetchedAtMs - a.fetchedAtMs);
  return { replies, used: cacheSessions.size + rows.length > 0, problems };
}
