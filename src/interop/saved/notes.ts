import { TimeMs } from "../../events/schema.ts";
import { oneOf, Type } from "../../events/typebox.ts";
import { reader } from "./reading.ts";
import { relativePath, Snapshot, snapshotEvents } from "./snapshot.ts";

const text = Type.String();

const Revision = Type.Object({
  protocol: Type.Literal(1),
  origin: Type.Optional(text),
  revision: Type.Object({ path: text, text, mode: oneOf("replace", "append"), createdAt: TimeMs, updatedAt: TimeMs }),
});

/** A revision holds the whole note, whatever its mode. */
export const readRevision = reader("pi-notes-compaction note", Revision, ({ origin, revision }) => [
  {
    type: "note_written",
    by: "agent",
    path: relativePath(revision.path),
    mode: "write",
    text: revision.text,
    ...(origin === "routed" && { foreign: true }),
    original: { createdMs: revision.createdAt, updatedMs: revision.updatedAt, appendOnly: revision.mode === "append" },
  },
]);

const PccNote = Type.Object({
  protocol: Type.Literal(1),
  action: oneOf("write", "append"),
  path: text,
  text,
  timestamp: TimeMs,
});

export const readPccNote = reader("PCC note", PccNote, ({ action, path, text, timestamp }) => [
  {
    type: "note_written",
    by: "agent",
    path: relativePath(path),
    mode: action,
    text,
    original: { updatedMs: timestamp },
  },
]);

export const readSnapshot = reader("PCC notes snapshot", Snapshot, (snapshot) => [
  { type: "notes_cleared", by: "auto" },
  ...snapshotEvents(snapshot),
]);

export const readHandoff = reader("PCC notes handoff", Snapshot, snapshotEvents);
