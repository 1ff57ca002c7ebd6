import type { Note, Notes } from "../../reducers/notes.ts";

/** A note from its last rewrite on. While it only grows, each earlier version is a start of the one text. */
export interface PageNote {
  path: string;
  text: string;
  lengths: [step: number, length: number][];
  /** The step at which it was rewritten or cleared. */
  until?: number;
}

/** Keeps what the notes were at each step, as the reducer gave them. */
export class NoteVersions {
  readonly all: PageNote[] = [];
  readonly #current = new Map<string, { note: Note; kept: PageNote }>();

  record(notes: Notes, step: number): void {
    for (const [path, { note, kept }] of this.#current) {
      const now = notes.get(path);
      if (now === note || now?.text.startsWith(note.text)) continue;
      kept.until = step;
      this.#current.delete(path);
    }
    for (const [path, note] of notes) {
      const known = this.#current.get(path);
      if (known?.note === note) continue;
      const kept = known?.kept ?? { path, text: "", lengths: [] };
      if (!known) this.all.push(kept);
      kept.text = note.text;
      kept.lengths.push([step, note.text.length]);
      this.#current.set(path, { note, kept });
    }
  }
}
