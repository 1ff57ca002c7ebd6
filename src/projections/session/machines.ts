import type { AnyStateMachine, EventFromLogic } from "xstate";
import { type AnswerTo, type GateQuestion, gateMachine } from "../../machines/gate.ts";
import { noticesMachine } from "../../machines/notices.ts";
import { remindersMachine } from "../../machines/reminders.ts";
import { type Step, start } from "../../machines/step.ts";
import type { Branch } from "./branch.ts";
import type { Ledger } from "./ledger.ts";
import { observeGate, observeNotices, observeReminders } from "./observations.ts";

/**
 * Gives a machine as it stands at a ledger's leaf. `restartAt` gives a position from which the machine reaches the same
 * state as from the root, so that resuming does not replay a whole long session.
 */
function follow<Machine extends AnyStateMachine>(
  machine: Machine,
  observe: (branch: Branch, position: number) => EventFromLogic<Machine>[],
  restartAt: (ledger: Ledger) => number,
): (ledger: Ledger) => Step<Machine> {
  const followed = new WeakMap<Ledger, { step: Step<Machine>; position: number }>();
  return (ledger) => {
    const { branch } = ledger;
    const at = followed.get(ledger) ?? { step: start(machine), position: Math.max(0, restartAt(ledger)) };
    followed.set(ledger, at);
    for (; at.position < branch.entries.length; at.position++) {
      for (const observation of observe(branch, at.position)) at.step = at.step.next(observation);
    }
    return at.step;
  };
}

export const gateOf = follow(gateMachine, observeGate, ({ branch, window }) =>
  Math.max(branch.lastOfRole("user"), window.position),
);

export const noticesOf = follow(
  noticesMachine,
  observeNotices,
  ({ branch }) => branch.lastEvent("noticed")?.position ?? branch.entries.length,
);

export const remindersOf = follow(remindersMachine, observeReminders, ({ window }) => window.position);

export function askGate<Question extends GateQuestion>(ledger: Ledger, question: Question): AnswerTo<Question["type"]> {
  return gateOf(ledger).next(question).actions[0] as AnswerTo<Question["type"]>;
}

/** The run ended normally with its notes saved. */
export function notesAreFresh(ledger: Ledger): boolean {
  return gateOf(ledger).snapshot.matches({ run: "fresh" });
}
