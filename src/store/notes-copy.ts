import { randomUUID } from "node:crypto";
import type { Notes } from "../reducers/notes.ts";
import type { NotesChange, SessionRef } from "./records.ts";
import type { StoreWorker } from "./worker-client.ts";

interface Saved {
  notes: Notes;
  revision: string;
}

/** The reducer keeps an untouched note's object, so identity tells what changed. */
function changeFrom(saved: Saved | undefined, { notes, revision }: Saved): NotesChange {
  return {
    base: saved?.revision,
    revision,
    written: [...notes].filter(([path, note]) => saved?.notes.get(path) !== note),
    removed: [...(saved?.notes.keys() ?? [])].filter((path) => !notes.has(path)),
  };
}

/** Keeps the store's plaintext copy of a session's notes level with its events. Nothing is ever answered from it. */
export class NotesCopy {
  readonly #worker: StoreWorker;
  #saved: Saved | undefined;
  #running: Promise<void> = Promise.resolve();
  #next: [SessionRef, Notes] | undefined;

  constructor(worker: StoreWorker) {
    this.#worker = worker;
  }

  holds(notes: Notes): boolean {
    return this.#saved?.notes === notes;
  }

  /** Never rejects: the next update makes up for one that failed. Of the updates that wait their turn, the last wins. */
  update(session: SessionRef, notes: Notes): Promise<void> {
    if (!this.#next) this.#running = this.#running.then(() => this.#saveNext()).catch(() => {});
    this.#next = [session, notes];
    return this.#running;
  }

  async #saveNext(): Promise<void> {
    const [session, notes] = this.#next as [SessionRef, Notes];
    this.#next = undefined;
    const current = { notes, revision: randomUUID() };
    const followsOn = await this.#worker.call("saveNotes", session, changeFrom(this.#saved, current));
    if (!followsOn) await this.#worker.call("saveNotes", session, changeFrom(undefined, current));
    this.#saved = current;
  }
}
