import { stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { timeOf } from "../../projections/session/branch.ts";
import { Ledger } from "../../projections/session/ledger.ts";
import { readSavedSession } from "../../store/saved-session.ts";
import { savedFormatTranslators } from "../saved/translators.ts";
import { Links } from "./links.ts";

/** Another agent's session, as its file stands. */
export interface SavedAgent {
  links: Links;
  savedAtMs: number;
  ledger(): Ledger;
}

/** A link leads to no file on this machine. Retained notes may stand in for it, as they may not for a wrong file. */
export class MissingSession extends Error {}

/** Paging through a history reads one file many times, but a large one must not stay in memory for it. */
const recent = new Map<string, { version: string; agent: WeakRef<SavedAgent> }>();

async function read(file: string, signal: AbortSignal | undefined): Promise<SavedAgent> {
  const { header, entries, entry, branch } = await readSavedSession(file, signal);
  const last = entries.at(-1);
  let ledger: Ledger | undefined;
  return {
    links: new Links(header.id, entries),
    savedAtMs: last ? timeOf(last) : Date.parse(header.timestamp) || 0,
    ledger() {
      ledger ??= new Ledger(header.id, savedFormatTranslators(entry)).advance(branch());
      return ledger;
    },
  };
}

/** `file` must come from a saved link, never from a request. */
export async function openSavedAgent(
  name: string,
  file: string | undefined,
  signal: AbortSignal | undefined,
): Promise<SavedAgent> {
  if (!file || !isAbsolute(file)) throw new MissingSession(`The session of ${name} is not saved on this machine.`);
  const status = await stat(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
    throw new MissingSession(`The saved session of ${name} is missing: ${file}.`);
  });
  if (!status.isFile()) throw new Error(`The saved session of ${name} is not a file: ${file}.`);
  const version = `${status.size} ${status.mtimeMs}`;
  const known = recent.get(file);
  const agent = (known?.version === version && known.agent.deref()) || (await read(file, signal));
  recent.set(file, { version, agent: new WeakRef(agent) });
  return agent;
}
