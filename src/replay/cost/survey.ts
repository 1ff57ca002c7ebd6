import type { SessionEntry } from "../../events/pi-types.ts";
import { sum } from "../../projections/text.ts";
import { sessionFilesIn } from "../find.ts";
import { openSession, type Session } from "../session.ts";
import { progress } from "../terminal.ts";
import { turnsOf } from "./recording.ts";
import { COUNTS, type Outcome, type Setup, simulate } from "./simulation.ts";

export interface Survey<Name extends string> {
  sessions: ({ file: string } & Record<Name, Outcome>)[];
  total: Record<Name, Outcome>;
  skipped: { file: string; problem: string }[];
}

function totalOf(outcomes: readonly Outcome[]): Outcome {
  const peakTokens = outcomes.reduce((peak, outcome) => Math.max(peak, outcome.peakTokens), 0);
  const counts = COUNTS.map((name) => [name, sum(outcomes, (outcome) => outcome[name])]);
  return { ...Object.fromEntries(counts), peakTokens };
}

/** The last branch. What came before a torn line was paid for too, so it goes on from the line above. */
function wholeBranch({ entries, entry: entryById, branch }: Session): SessionEntry[] {
  for (const [index, entry] of entries.entries()) {
    if (entry.parentId && !entryById(entry.parentId)) entry.parentId = entries[index - 1]?.id ?? null;
  }
  return branch();
}

/** Plays every session in these files and folders under each setup. Throws when there is none to play. */
export async function survey<Name extends string>(
  paths: readonly string[],
  setups: Record<Name, Setup>,
): Promise<Survey<Name>> {
  const each = (outcomeOf: (name: Name) => Outcome): Record<Name, Outcome> =>
    Object.fromEntries(Object.keys(setups).map((name) => [name, outcomeOf(name as Name)])) as Record<Name, Outcome>;
  const files = sessionFilesIn(paths);
  const sessions: Survey<Name>["sessions"] = [];
  const skipped: Survey<Name>["skipped"] = [];
  const advance = progress(files.length, "sessions");
  for (const [index, file] of files.entries()) {
    advance(index);
    try {
      const turns = turnsOf(wholeBranch(await openSession(file)));
      sessions.push({ file, ...each((name) => simulate(turns, setups[name])) });
    } catch (error) {
      const { message } = error as Error;
      skipped.push({ file, problem: message.includes(file) ? message : `${file} cannot be replayed: ${message}.` });
    }
  }
  advance(files.length);
  if (sessions.length === 0) throw new Error(skipped[0]?.problem ?? `There is no .jsonl file in ${paths.join(", ")}.`);
  return { sessions, total: each((name) => totalOf(sessions.map((session) => session[name]))), skipped };
}
