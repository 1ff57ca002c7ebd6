import type { EventOf } from "../events/schema.ts";

export interface Note {
  text: string;
  createdMs: number;
  updatedMs: number;
  /** True until the first `write`: the note may be an overlay on one that is kept elsewhere. */
  appendOnly: boolean;
}

/** By path, relative to this agent. */
export type Notes = Map<string, Note>;

export function reduceNotes(notes: Notes, event: EventOf<"note_written">, timeMs: number): void {
  const old = notes.get(event.path);
  const appends = event.mode === "append";
  const { createdMs, updatedMs = timeMs, appendOnly } = event.original ?? {};
  notes.set(event.path, {
    text: appends && old ? old.text + event.text : event.text,
    createdMs: createdMs ?? old?.createdMs ?? updatedMs,
    updatedMs,
    appendOnly: appendOnly ?? (appends && (old?.appendOnly ?? true)),
  });
}
