import type { Static } from "@sinclair/typebox";
import { type EventOf, TimeMs } from "../../events/schema.ts";
import { oneOf, Type } from "../../events/typebox.ts";
import { type Notes, reduceNotes } from "../../reducers/notes.ts";

/** All of an agent's notes at one moment, as PCC and Shepherdr save them. */
export const Snapshot = Type.Object({
  protocol: Type.Literal(1),
  timestamp: TimeMs,
  files: Type.Array(
    Type.Object({
      path: Type.String(),
      text: Type.String(),
      createdAt: TimeMs,
      updatedAt: TimeMs,
      /** Absent from snapshots that predate remote notes. */
      operation: Type.Optional(oneOf("local_replacement", "local_append_overlay")),
    }),
  ),
});
export type Snapshot = Static<typeof Snapshot>;

/** Older entries hold absolute paths, such as `/root/notes/plan.md`. */
export function relativePath(path: string): string {
  return path.replace(/^(?:\/[^/]+)*?\/notes\//, "");
}

/** The writes are foreign: a copy of old notes is nobody's checkpoint. */
export function snapshotEvents({ files }: Snapshot): EventOf<"note_written">[] {
  return files.map(({ path, text, createdAt, updatedAt, operation }) => ({
    type: "note_written",
    by: "auto",
    path: relativePath(path),
    mode: "write",
    text,
    foreign: true,
    original: { createdMs: createdAt, updatedMs: updatedAt, appendOnly: operation === "local_append_overlay" },
  }));
}

export function snapshotNotes(snapshot: Snapshot): Notes {
  const notes: Notes = new Map();
  for (const event of snapshotEvents(snapshot)) reduceNotes(notes, event, snapshot.timestamp);
  return notes;
}
