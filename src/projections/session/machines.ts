import { type GateAction, type GateObservation, gateMachine } from "../../machines/gate.ts";
import { type NoticeAction, type NoticeObservation, noticesMachine } from "../../machines/notices.ts";
import { type ReminderKind, type ReminderObservation, remindersMachine } from "../../machines/reminders.ts";
import { type Step, start } from "../../machines/step.ts";
import type { Branch } from "./branch.ts";
import type { Ledger } from "./ledger.ts";
import { observeGate, observeNotices, observeReminders } from "./observations.ts";

/**
 * Gives a machine as it stands at a ledger's leaf. `restartAt` gives a position from which the machine reaches the same
 * state as from the root, so that resuming does not replay a whole long session.
 */
function follow<Observation, Action>(
  initial: () => Step<Observation, Action>,
  observe: (branch: Branch, position: number) => Observation[],
  restartAt: (ledger: Ledger) => number,
): (ledger: Ledger) => Step<Observation, Action> {
  const followed = new WeakMap<Ledger, { step: Step<Observation, Action>; position: number }>();
  return (ledger) => {
    const { branch } = ledger;
    const at = followed.get(ledger) ?? { step: initial(), position: Math.max(0, restartAt(ledger)) };
    followed.set(ledger, at);
    for (; at.position < branch.entries.length; at.position++) {
      for (const observation of observe(branch, at.position)) at.step = at.step.next(observation);
    }
    return at.step;
  };
}

export const gateOf = follow<GateObservation, GateAction>(
  () => start(gateMachine),
  observeGate,
  ({ branch, window }) => Math.max(branch.lastOfRole("user"), window.position),
);

export const noticesOf = follow<NoticeObservation, NoticeAction>(
  () => start(noticesMachine),
  observeNotices,
  ({ branch }) => branch.lastEvent("noticed")?.position ?? branch.entries.length,
);

export const remindersOf = follow<ReminderObservation, ReminderKind>(
  () => start(remindersMachine),
  observeReminders,
  ({ window }) => window.position,
);

/** The run ended normally with its notes saved. */
export function notesAreFresh(ledger: Ledger): boolean {
  return gateOf(ledger).snapshot.matches({ run: "fresh" });
}
