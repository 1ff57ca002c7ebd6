import { kindOf, rangeOf } from "../projections/recall/listing.ts";
import { actsOf } from "../projections/record/acts.ts";
import { gainOf } from "../projections/record/fold-log.ts";
import { instructionsAmong } from "../projections/record/requests.ts";
import { taskRequests } from "../projections/record/said.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { textOf } from "../projections/session/messages.ts";
import { isExchange, type Unit } from "../projections/session/transcript.ts";
import { isPinned, type View } from "../projections/session/view.ts";
import { formatNumber } from "../projections/text.ts";
import { canFold, newestExchange } from "./manage.ts";
import { shelfOf } from "./working-set.ts";

const MAX_CANDIDATES = 5;
/** More than the wrapper of a log or a summary, so that every action named for a candidate makes the context smaller. */
const WORTHWHILE_TOKENS = 100;

export interface Candidate {
  unit: Unit;
  actions: string[];
}

export interface Situation {
  canFold: boolean;
  canSummarize: boolean;
  /** A prompt is about to be added, so every message so far belongs to a finished turn. */
  promptArriving?: boolean;
  /** Automatic folding looks after tool work, and knows better than the agent which of it is still needed. */
  autoFolds?: boolean;
}

function actionsFor(view: View, unit: Unit, situation: Situation, newest: Unit | undefined): string[] {
  // A fold keeps what happened in its log, which hiding or summarizing would lose.
  const repeatable = actsOf(unit, view.rules).every(({ kind }) => kind !== "happened" && kind !== "list");
  const ended = situation.promptArriving || (unit.items.at(-1)?.number ?? 0) < view.transcript.activeFrom;
  const finished = ended && repeatable;
  const folds = situation.canFold && unit !== newest && canFold(view, unit) && gainOf(unit) >= WORTHWHILE_TOKENS;
  const summarizes = finished && situation.canSummarize && unit.tokens >= WORTHWHILE_TOKENS;
  return [...(finished ? ["hide"] : []), ...(summarizes ? ["summarize"] : []), ...(folds ? ["fold"] : [])];
}

/** Gives the test for what the agent works by: the task in hand, instructions, and the user's answers. */
function isNeeded({ view, branch }: Ledger, { promptArriving, autoFolds }: Situation): (unit: Unit) => boolean {
  const task = new Set(promptArriving || !autoFolds ? [] : taskRequests(branch).map(({ position }) => position));
  const instructions = new Set(
    [...instructionsAmong(branch, view.rules, [...shelfOf(view).pages])].map(({ act }) => act.unit),
  );
  return (unit) =>
    task.has(unit.items[0].position) ||
    instructions.has(unit) ||
    textOf(unit.items[0].message).startsWith("<skill ") ||
    actsOf(unit, view.rules).some(({ kind }) => kind === "dialog");
}

/** What is safe to lose. Lazily, so that asking whether there is any costs little. */
export function* candidatesOf(ledger: Ledger, situation: Situation): Generator<Candidate> {
  const { view } = ledger;
  const needed = isNeeded(ledger, situation);
  const newest = situation.promptArriving ? undefined : newestExchange(view);
  const head = view.transcript.cut && view.transcript.units[0];
  for (const unit of view.transcript.units) {
    if (unit.tokens === 0 || view.fates.has(unit) || isPinned(view.rules, unit)) continue;
    // A user's short message is an instruction, and a brief is the task: neither is worth what it would free.
    const isTask = unit.items[0].message.role === "user" ? unit.tokens < WORTHWHILE_TOKENS : unit === head;
    if (isTask || (situation.autoFolds && isExchange(unit)) || needed(unit)) continue;
    const actions = actionsFor(view, unit, situation, newest);
    if (actions.length > 0) yield { unit, actions };
  }
}

export function largestCandidates(ledger: Ledger, situation: Situation): Candidate[] {
  const sorted = [...candidatesOf(ledger, situation)].sort((a, b) => b.unit.tokens - a.unit.tokens);
  return sorted.slice(0, MAX_CANDIDATES).filter(({ unit }, index) => index === 0 || unit.tokens >= WORTHWHILE_TOKENS);
}

export function candidateLines(candidates: readonly Candidate[]): string[] {
  return candidates.map(
    ({ unit, actions }) =>
      `- range ${rangeOf([unit])}: ${kindOf(unit)}, ~${formatNumber(unit.tokens)} tokens (${actions.join(", ")})`,
  );
}
