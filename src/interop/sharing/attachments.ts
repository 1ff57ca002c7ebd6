import { MAX_NOTE_BYTES, parseNotePath } from "../../decisions/note-write.ts";
import { TimeMs } from "../../events/schema.ts";
import { Type, Value } from "../../events/typebox.ts";
import { absolutePath, ROOT_AGENT } from "../../projections/recall/notes.ts";
import { formatNumber, sum } from "../../projections/text.ts";
import type { Notes } from "../../reducers/notes.ts";
import { accepted } from "../../tools/answers.ts";
import { NOTES_GRAMMAR } from "../../tools/grammars.ts";
import { isWrite, type NotesRead, queryNotes, targetOf } from "../../tools/note-queries.ts";
import type { AgentIdentity, RemoteNotesReference } from "../context-sharing.mjs";
import { Snapshot, snapshotNotes } from "../saved/snapshot.ts";
import { Identity, isNamed, quoted } from "./identity.ts";
import { parseParams } from "./wire.ts";

const MAX_SNAPSHOT_BYTES = 10_000_000;

const RemoteReference = Type.Object({
  protocol: Type.Literal(1),
  storage: Type.Literal("remote"),
  timestamp: TimeMs,
  identity: Identity,
  baseUrl: Type.String(),
});

export function isRemoteReference(value: unknown): value is RemoteNotesReference {
  return Value.Check(RemoteReference, value);
}

/** The agent of a reference, tied to the service that the reference names. */
export function remoteOwner({ identity, baseUrl }: RemoteNotesReference): AgentIdentity {
  return { ...identity, storage: "remote", backendUrl: baseUrl };
}

function requireSize({ files }: Snapshot): void {
  const bytes = sum(files, ({ path, text }) => Buffer.byteLength(path) + Buffer.byteLength(text));
  if (bytes > MAX_SNAPSHOT_BYTES) {
    throw new Error(
      `These notes take ${formatNumber(bytes)} bytes, and a snapshot may hold ${formatNumber(MAX_SNAPSHOT_BYTES)}.`,
    );
  }
}

export function exportNotes(notes: Notes, agent: string): Snapshot {
  const files = [...notes].map(([path, note]): Snapshot["files"][number] => ({
    path: absolutePath(agent, path),
    text: note.text,
    createdAt: note.createdMs,
    updatedAt: note.updatedMs,
    operation: note.appendOnly ? "local_append_overlay" : "local_replacement",
  }));
  const snapshot = { protocol: 1 as const, timestamp: Date.now(), files };
  requireSize(snapshot);
  return snapshot;
}

function requireSnapshot(value: unknown): Snapshot {
  if (Value.Check(Snapshot, value)) return value;
  throw new Error("The attached notes are not a snapshot of protocol 1.");
}

/** Throws unless the value is well formed, within the limits, and holds the notes of this agent alone. */
export function checkAttachedNotes(value: unknown, owner: AgentIdentity): Snapshot | RemoteNotesReference {
  if (isRemoteReference(value)) {
    const { sessionId, threadId, agentName } = value.identity;
    if (sessionId === owner.sessionId && threadId === owner.threadId && isNamed(owner, agentName)) return value;
    throw new Error(`The attached remote notes belong to another agent than ${owner.agentName}.`);
  }
  const snapshot = requireSnapshot(value);
  for (const { path, text } of snapshot.files) {
    const { agent } = accepted(parseNotePath(path, "note"));
    if (agent !== undefined && !isNamed(owner, agent))
      throw new Error(`The attached note ${quoted(path)} belongs to another agent than ${owner.agentName}.`);
    if (Buffer.byteLength(text) > MAX_NOTE_BYTES)
      throw new Error(`The attached note ${quoted(path)} is larger than ${formatNumber(MAX_NOTE_BYTES)} bytes.`);
  }
  requireSize(snapshot);
  return snapshot;
}

export function parseRead(params: unknown): NotesRead {
  const request = parseParams(NOTES_GRAMMAR, params);
  if (isWrite(request)) throw new Error("Retained notes are read-only. A write needs the live agent.");
  return request;
}

/** Results take the agent's name from the request, or else from the snapshot. */
export function querySnapshot(value: unknown, params: unknown): object {
  const snapshot = requireSnapshot(value);
  const request = parseRead(params);
  const [first] = snapshot.files;
  const agent = targetOf(request).agent ?? (first && accepted(parseNotePath(first.path, "note")).agent) ?? ROOT_AGENT;
  return queryNotes(snapshotNotes(snapshot), agent, request);
}
