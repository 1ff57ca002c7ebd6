import { access, constants, stat } from "node:fs/promises";
import type { SessionEntry } from "../events/pi-types.ts";
import { savedFormatTranslators } from "../interop/saved/translators.ts";
import { NOTHING_FORGOTTEN } from "../projections/session/ledger.ts";
import { readSavedSession, type SavedSession } from "../store/saved-session.ts";
import { fileProblem, newestSession } from "./find.ts";
import { Stepper } from "./stepper.ts";
import { warn } from "./terminal.ts";

export interface Session extends SavedSession {
  path: string;
}

export async function openSession(path: string): Promise<Session> {
  try {
    const found = await stat(path);
    // Reading a pipe or a device could wait for ever.
    if (found.isFile()) return { ...(await readSavedSession(path)), path };
    await access(path, constants.R_OK);
    throw new Error(`${path} is ${found.isDirectory() ? "a folder" : "a pipe or a device"}. Name a session file.`);
  } catch (error) {
    throw fileProblem(`${path} cannot be read`, error as Error);
  }
}

export interface Skipped {
  file: string;
  problem: string;
}

export interface Watcher {
  onProgress(done: number, total: number): void;
  signal?: AbortSignal;
}

/**
 * Opens one session at a time, and visits what `extract` takes from it, so that the rest can be freed. A file that
 * cannot be read or visited costs only itself.
 */
export async function eachSession<Extract>(
  files: readonly string[],
  { onProgress, signal }: Watcher,
  extract: (session: Session) => Extract,
  visit: (extract: Extract) => void,
): Promise<Skipped[]> {
  const skipped: Skipped[] = [];
  for (const [index, file] of files.entries()) {
    signal?.throwIfAborted();
    onProgress(index, files.length);
    try {
      visit(await openSession(file).then(extract));
    } catch (error) {
      const { message } = error as Error;
      skipped.push({ file, problem: message.includes(file) ? message : `${file} cannot be replayed: ${message}.` });
    }
  }
  onProgress(files.length, files.length);
  return skipped;
}

/** Opens the one session that a command is about, and says what it had to skip. */
export async function chooseSession(file: string | undefined): Promise<Session> {
  const session = await openSession(file ?? (await newestSession()));
  const [first, ...more] = session.skipped.map(({ line }) => line);
  const others = more.length > 0 ? `, as are ${more.length} more` : "";
  if (first) warn(`line ${first} is damaged and skipped${others}. See pi-ledger check.`);
  return session;
}

function entryOf(session: Session, id: string): SessionEntry {
  const entry = session.entry(id);
  if (entry) return entry;
  throw new Error(`${session.path} has no entry ${JSON.stringify(id)}. replay --requests and context show the ids.`);
}

/** The branch as Pi would resume it. Says so when damage has lost its beginning. */
export function branchOf(session: Session, leafId: string | undefined): SessionEntry[] {
  const branch = session.branch(leafId === undefined ? undefined : entryOf(session, leafId).id);
  const [root] = branch;
  if (root?.parentId) {
    warn(`the parent of ${root.id} is lost, so this branch starts there, as it would in Pi. See pi-ledger check.`);
  }
  return branch;
}

/** The last entry of each branch, oldest first. */
export function leavesOf({ entries }: Session): string[] {
  const parents = new Set(entries.map((entry) => entry.parentId));
  return [...new Set(entries.map((entry) => entry.id))].filter((id) => !parents.has(id));
}

export function ledgerFor({ header, entry, forgottenAtMs }: Session): Stepper {
  return new Stepper(header.id, savedFormatTranslators(entry), { ...NOTHING_FORGOTTEN, atMs: forgottenAtMs });
}

/** The ledger at the end of these entries. Says which events it had to skip. */
export function ledgerAt(session: Session, entries: readonly SessionEntry[]): Stepper {
  const ledger = ledgerFor(session).advance(entries);
  const [first, ...more] = ledger.branch.problems;
  const others = more.length > 0 ? `, as are ${more.length} more` : "";
  if (first) warn(`the event in ${first.entryId} is skipped${others}: ${first.problem}. See pi-ledger check.`);
  return ledger;
}
