import { count } from "../../projections/text.ts";
import type { Run } from "../command.ts";
import { type Fault, findDamage } from "../damage.ts";
import { newestSession } from "../find.ts";
import { entryViolations, requestViolations, type Violation } from "../invariants.ts";
import { Requests } from "../requests.ts";
import { leavesOf, openSession, type Session } from "../session.ts";
import { stepsOf } from "../stepper.ts";
import { machineStates } from "../timeline.ts";
import { type Stretch, stretchesOf } from "../tree-walk.ts";

interface Checked {
  file: string;
  branches: number;
  requests: number;
  faults: Fault[];
}

function checkStretch({ ledger, before, entries }: Stretch, checked: Checked): void {
  const requests = new Requests();
  let id = entries[0]?.id;
  const report = (violations: Violation[]): void => {
    for (const violation of violations) checked.faults.push({ id, ...violation });
  };
  try {
    ledger.advance(before);
    for (const { entry, requestFor } of stepsOf([...before, ...entries], before.length)) {
      if (requestFor) {
        id = requestFor.id;
        const unchanged = requests.next(ledger.view);
        report(requestViolations(requests.messages, unchanged));
        checked.requests++;
      }
      id = entry.id;
      // Stepping the machines is slow, and only a compaction is judged by them.
      const machines = entry.type === "compaction" ? machineStates(ledger) : {};
      report(entryViolations(ledger.advance([entry]), machines));
    }
  } catch (error) {
    report([{ code: "cannot-replay", problem: `the replay stops here: ${(error as Error).message}` }]);
  }
}

async function checkFile(file: string): Promise<Checked> {
  let session: Session;
  try {
    session = await openSession(file);
  } catch (error) {
    return { file, branches: 0, requests: 0, faults: [{ code: "not-a-session", problem: (error as Error).message }] };
  }
  const checked: Checked = { file, branches: leavesOf(session).length, requests: 0, faults: [] };
  for (const stretch of stretchesOf(session)) checkStretch(stretch, checked);
  const damage = findDamage(session);
  const placed = checked.faults.map((fault) => ({ line: damage.lineOf.get(fault.id ?? ""), ...fault }));
  return { ...checked, faults: [...damage.faults, ...placed].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) };
}

function linesOf({ file, branches, requests, faults }: Checked): string[] {
  if (faults[0]?.code === "not-a-session") return [faults[0].problem];
  const covered = `${count(requests, "request")} on ${branches} ${branches === 1 ? "branch" : "branches"}`;
  return [
    ...faults.map(({ line, code, problem }) => `${file}:${line}: ${problem} [${code}]`),
    `${file}: ${faults.length > 0 ? count(faults.length, "fault") : "ok"} (${covered})`,
  ];
}

export const run: Run = async (positionals) => {
  const files: Checked[] = [];
  for (const file of positionals.length > 0 ? positionals : [await newestSession()]) files.push(await checkFile(file));
  const ok = files.every(({ faults }) => faults.length === 0);
  return { data: { ok, files }, lines: () => files.flatMap(linesOf), failed: !ok };
};
