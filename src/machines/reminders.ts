import { setup } from "xstate";
import { named, when } from "./step.ts";

export type ReminderKind = "reminder" | "urgent" | "task-boundary";

export type ReminderObservation =
  | { type: "measured"; reached: "none" | "reminder" | "urgent"; pastTaskBoundary: boolean; notesFresh: boolean }
  | { type: "reminded"; kind: ReminderKind }
  | { type: "compacted" }
  | { type: "rolled_over" };

type Measured = { event: Extract<ReminderObservation, { type: "measured" }> };

const due = (kind: "reminder" | "urgent") =>
  when(`${kind}Due`, ({ event }: Measured) => !event.notesFresh && event.reached === kind);
const sent = (kind: ReminderKind) => when(kind, ({ event }: { event: { kind: ReminderKind } }) => event.kind === kind);

/** Gives each kind of reminder once. An action sends the reminder of its name. */
export const remindersMachine = setup({
  types: { events: {} as ReminderObservation },
  actions: named("reminder", "urgent", "task-boundary"),
}).createMachine({
  id: "reminders",
  type: "parallel",
  states: {
    fullness: {
      initial: "quiet",
      on: { compacted: ".quiet", rolled_over: ".quiet" },
      states: {
        quiet: {
          on: {
            measured: [
              { guard: due("urgent"), actions: "urgent" },
              { guard: due("reminder"), actions: "reminder" },
            ],
            reminded: [
              { guard: sent("urgent"), target: "urged" },
              { guard: sent("reminder"), target: "reminded" },
            ],
          },
        },
        reminded: {
          on: {
            measured: { guard: due("urgent"), actions: "urgent" },
            reminded: { guard: sent("urgent"), target: "urged" },
          },
        },
        urged: {},
      },
    },
    /** The setting `taskBoundaryReminder`, which suggests a new window between two tasks. */
    taskBoundary: {
      initial: "quiet",
      states: {
        quiet: {
          on: {
            measured: {
              guard: when("suggestionDue", ({ event }) => event.pastTaskBoundary && event.reached === "none"),
              actions: "task-boundary",
            },
            reminded: { guard: sent("task-boundary"), target: "suggested" },
          },
        },
        suggested: { on: { rolled_over: "quiet" } },
      },
    },
  },
});
