import type { SessionEntry } from "../../events/pi-types.ts";
import { isClear } from "../../interop/omp/clear.ts";
import { type Savings, savingsOf } from "../../projections/session/savings.ts";
import { sum } from "../../projections/text.ts";
import { sessionFilesIn } from "../find.ts";
import { eachSession, type Session, type Skipped } from "../session.ts";
import { progress } from "../terminal.ts";
import { type Turn, turnsOf } from "./recording.ts";
import { type Outcome, type Setup, simulate } from "./simulation.ts";

export interface Survey<Name extends string> {
  /** `recorded` is what the package really saved, in a session that ran with it. */
  sessions: ({ file: string; recorded?: Savings } & Record<Name, Outcome>)[];
  total: Record<Name, Outcome>;
  skipped: Skipped[];
}

function totalOf(outcomes: readonly Outcome[]): Outcome {
  const byName = Map.groupBy(outcomes.flatMap(Object.entries), ([name]) => name);
  const totals = [...byName].map(([name, amounts]) => [name, sum(amounts, ([, amount]) => amount)]);
  const peakTokens = outcomes.reduce((peak, outcome) => Math.max(peak, outcome.peakTokens), 0);
  return { ...Object.fromEntries(totals), peakTokens };
}

/** The last branch. What came before a torn line was paid for too, so it goes on from the line above. */
function wholeBranch({ entries, entry: entryById, branch }: Session): SessionEntry[] {
  for (const [index, entry] of entries.entries()) {
    if (entry.parentId && !entryById(entry.parentId)) entry.parentId = entries[index - 1]?.id ?? null;
  }
  return branch();
}

/** Each starts with an empty context, as a session of its own would. */
function stretchesBetweenClears(entries: readonly SessionEntry[]): SessionEntry[][] {
  const stretches: SessionEntry[][] = [[]];
  for (const entry of entries) {
    if (isClear(entry)) stretches.push([]);
    else stretches.at(-1)?.push(entry);
  }
  return stretches;
}

function recordingOf(session: Session): { file: string; runs: Turn[][]; recorded: Savings } {
  const entries = wholeBranch(session);
  return { file: session.path, runs: stretchesBetweenClears(entries).map(turnsOf), recorded: savingsOf(entries) };
}

/** Plays every session in these files and folders under each setup. Throws when there is none to play. */
export async function survey<Name extends string>(
  paths: readonly string[],
  setups: Record<Name, Setup>,
): Promise<Survey<Name>> {
  const each = (outcomeOf: (name: Name) => Outcome): Record<Name, Outcome> =>
    Object.fromEntries(Object.keys(setups).map((name) => [name, outcomeOf(name as Name)])) as Record<Name, Outcome>;
  const sessions: Survey<Name>["sessions"] = [];
  const skipped = await eachSession(
    sessionFilesIn(paths),
    { onProgress: progress("sessions") },
    recordingOf,
    ({ file, runs, recorded }) => {
      sessions.push({
        file,
        ...each((name) => totalOf(runs.map((turns) => simulate(turns, setups[name])))),
        ...(recorded.requests > 0 && { recorded }),
      });
    },
  );
  if (sessions.length === 0) throw new Error(skipped[0]?.problem ?? `There is no .jsonl file in ${paths.join(", ")}.`);
  return { sessions, total: each((name) => totalOf(sessions.map((session) => session[name]))), skipped };
}
