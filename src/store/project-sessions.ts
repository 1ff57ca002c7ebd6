import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import type { SessionEntry, SessionHeader } from "@earendil-works/pi-coding-agent";
import { EXEC, HISTORY, LEDGER_TYPE, MANAGE_CONTEXT, WAIT } from "../events/names.ts";
import { withArchives } from "../projections/recall/history.ts";
import { type Branch, savedMessage, type Translator } from "../projections/session/branch.ts";
import { Ledger } from "../projections/session/ledger.ts";
import { callsOf, nestedCallsOf } from "../projections/session/messages.ts";
import { extendTranscript, Transcript } from "../projections/session/transcript.ts";
import { oneLine } from "../projections/text.ts";
import type { Notes } from "../reducers/notes.ts";
import { readSavedSession, readSessionHeader } from "./saved-session.ts";

const QUOTING_TOOLS: readonly string[] = [HISTORY, MANAGE_CONTEXT];

/** Listings, notices and history results quote other messages, so they could bring a hidden one back. */
function quotesOthers(branch: Branch, entry: SessionEntry, position: number): boolean {
  if (entry.type === "custom_message") return entry.customType === LEDGER_TYPE || branch.eventsAt(position).length > 0;
  if (entry.type !== "message" || entry.message?.role !== "toolResult") return false;
  const tools = [entry.message.toolName, ...nestedCallsOf(entry.message).map((call) => call.name)];
  return tools.some((tool) => QUOTING_TOOLS.includes(tool));
}

/**
 * The results of PCC's cells that may quote others. Pi does not record a cell's calls, so its source has to tell. A
 * cell can also keep a value for a later one to print, which matters once the session hides anything.
 */
function quotingCellResults({ entries }: Branch, hidesAny: boolean): string[] {
  const ids: string[] = [];
  const cells = new Set<unknown>();
  let calls: string[] = [];
  for (const entry of entries) {
    const message = savedMessage(entry);
    if (message?.role === "assistant") {
      const scripts = callsOf(message).filter(({ name }) => name === EXEC);
      calls = scripts
        .filter((call) => QUOTING_TOOLS.some((tool) => JSON.stringify(call.arguments ?? "").includes(tool)))
        .map(({ id }) => id);
    }
    if (message?.role !== "toolResult" || (message.toolName !== EXEC && message.toolName !== WAIT)) continue;
    const cellId = (message.details as { cellId?: unknown } | undefined)?.cellId;
    const quotes = message.toolName === EXEC ? calls.includes(message.toolCallId) : cells.has(cellId);
    if (quotes) cells.add(cellId);
    if (quotes || (hidesAny && cells.size > 0)) ids.push(entry.id);
  }
  return ids;
}

/** Blanks what was hidden, removed or edited out, so that no later query has to remember to skip it. */
function conceal({ branch, state }: Ledger): void {
  const { marks } = state.rules;
  const units = marks.size > 0 ? extendTranscript(new Transcript(), branch, 0).units : [];
  const marked = units.filter(({ items }) => items.some(({ id }) => marks.has(id)));
  const ids = new Set([...branch.edits.keys(), ...marked.flatMap(({ items }) => items.map(({ id }) => id))]);
  for (const id of quotingCellResults(branch, ids.size > 0)) ids.add(id);
  for (const [position, entry] of branch.entries.entries()) {
    const { id, parentId, timestamp } = entry;
    if (ids.has(id) || quotesOthers(branch, entry, position))
      branch.entries[position] = { type: "custom", customType: "", id, parentId, timestamp };
  }
}

/** Another session's file, as it was at one size and time. */
export class ProjectSession {
  readonly file: string;
  readonly header: SessionHeader;
  /** The name that the user gave it. Known once it has been read. */
  name: string | undefined;
  readonly #translators: readonly Translator[];
  #notes: Notes | undefined;
  /** Weak, so that a hit can be read without parsing again, while a project's sessions need not fit in memory. */
  #ledger: WeakRef<Ledger> | undefined;

  constructor(file: string, header: SessionHeader, translators: readonly Translator[]) {
    this.file = file;
    this.header = header;
    this.#translators = translators;
  }

  /** The branch that Pi would resume, less what was hidden or removed there. */
  async ledger(signal: AbortSignal | undefined): Promise<Ledger> {
    const known = this.#ledger?.deref();
    if (known) return known;
    const saved = await readSavedSession(this.file, signal);
    const ledger = new Ledger(saved.header.id, this.#translators).advance(saved.branch());
    ledger.branch.lookup = saved.entry;
    conceal(withArchives(ledger));
    const name = saved.entries.findLast((entry) => entry.type === "session_info")?.name;
    this.name = typeof name === "string" ? oneLine(name, 80) : undefined;
    this.#notes = ledger.state.notes;
    this.#ledger = new WeakRef(ledger);
    return ledger;
  }

  async notes(signal: AbortSignal | undefined): Promise<Notes> {
    return this.#notes ?? (await this.ledger(signal)).state.notes;
  }

  /** False only if no message or id can contain the text. Looking at the bytes is far quicker than parsing them. */
  async mayHold(text: string, signal: AbortSignal | undefined, anyCase = false): Promise<boolean> {
    const [word] = text.match(/[\p{L}\p{N}]+/gu)?.sort((one, other) => other.length - one.length) ?? [];
    // The ids of a format-1 session are not in its file.
    if (!word || (this.header.version ?? 1) < 2 || this.#ledger?.deref()) return true;
    // Other letters may be saved as escapes, which differ with their case.
    if (anyCase && /\P{ASCII}/u.test(word)) return true;
    const bytes = await readFile(this.file, { signal });
    if (anyCase) return new RegExp(word, "i").test(bytes.toString("latin1"));
    const code = /\P{ASCII}/u.exec(word)?.[0].charCodeAt(0).toString(16).padStart(4, "0");
    const escapes = code ? [`\\u${code}`, `\\u${code.toUpperCase()}`] : [];
    return [word, ...escapes].some((spelling) => bytes.includes(spelling));
  }
}

export interface Project {
  cwd: string;
  /** The folders that may hold its sessions. Folders are shared, so the header decides. */
  dirs: string[];
  activeId: string;
}

/** Finds the other sessions of a working directory, and reads each one only when asked and only once. */
export class ProjectSessions {
  readonly #translators: readonly Translator[];
  readonly #known = new Map<string, { stamp: string; session: ProjectSession | undefined }>();

  constructor(translators: readonly Translator[]) {
    this.#translators = translators;
  }

  /** The most recently used comes first. `skipped` hears of each file or folder that cannot be read. */
  async list(project: Project, skipped: (path: string, error: unknown) => void): Promise<ProjectSession[]> {
    const report = (path: string) => (error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") skipped(path, error);
      return [];
    };
    const found: { session: ProjectSession; usedMs: number }[] = [];
    for (const dir of new Set(project.dirs.map((each) => resolve(each)))) {
      const names = await readdir(dir).catch(report(dir));
      for (const file of names.filter((name) => name.endsWith(".jsonl")).map((name) => join(dir, name))) {
        found.push(...(await this.#look(file).catch(report(file))));
      }
    }
    return found
      .sort(
        (one, other) =>
          other.usedMs - one.usedMs || basename(other.session.file).localeCompare(basename(one.session.file)),
      )
      .map(({ session }) => session)
      .filter(
        ({ header: { id, cwd } }) => id !== project.activeId && cwd && resolve(String(cwd)) === resolve(project.cwd),
      );
  }

  async #look(file: string): Promise<{ session: ProjectSession; usedMs: number }[]> {
    const status = await stat(file);
    if (!status.isFile()) return [];
    const stamp = `${status.size} ${status.mtimeMs} ${status.ctimeMs}`;
    if (this.#known.get(file)?.stamp !== stamp) {
      const header = await readSessionHeader(file);
      this.#known.set(file, { stamp, session: header && new ProjectSession(file, header, this.#translators) });
    }
    const session = this.#known.get(file)?.session;
    return session ? [{ session, usedMs: status.mtimeMs }] : [];
  }
}
