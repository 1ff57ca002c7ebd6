import { createMachine } from "xstate";

export type ReminderKind = "reminder" | "urgent" | "task-boundary";

export type ReminderObservation =
  | { type: "measured"; reached: "none" | "reminder" | "urgent"; pastTaskBoundary: boolean; notesFresh: boolean }
  | { type: "reminded"; kind: ReminderKind }
  | { type: "compacted" }
  | { type: "rolled_over" };

/** Each action sends the reminder of that kind. */
export const remindersMachine = createMachine(
  {
    id: "reminders",
    types: {} as { events: ReminderObservation },
    type: "parallel",
    states: {
      fullness: {
        initial: "quiet",
        on: { compacted: ".quiet", rolled_over: ".quiet" },
        states: {
          quiet: {
            on: {
              measured: [
                { guard: "urgentDue", actions: "urgent" },
                { guard: "reminderDue", actions: "reminder" },
              ],
              reminded: [
                { guard: "sentUrgent", target: "urged" },
                { guard: "sentReminder", target: "reminded" },
              ],
            },
          },
          reminded: {
            on: {
              measured: { guard: "urgentDue", actions: "urgent" },
              reminded: { guard: "sentUrgent", target: "urged" },
            },
          },
          urged: {},
        },
      },
      taskBoundary: {
        initial: "quiet",
        states: {
          quiet: {
            on: {
              measured: { guard: "boundaryDue", actions: "task-boundary" },
              reminded: { guard: "sentBoundary", target: "suggested" },
            },
          },
          suggested: { on: { rolled_over: "quiet" } },
        },
      },
    },
  },
  {
    guards: {
      urgentDue: ({ event }) => event.type === "measured" && !event.notesFresh && event.reached === "urgent",
      reminderDue: ({ event }) => event.type === "measured" && !event.notesFresh && event.reached === "reminder",
      boundaryDue: ({ event }) => event.type === "measured" && event.pastTaskBoundary && event.reached === "none",
      sentUrgent: ({ event }) => event.type === "reminded" && event.kind === "urgent",
      sentReminder: ({ event }) => event.type === "reminded" && event.kind === "reminder",
      sentBoundary: ({ event }) => event.type === "reminded" && event.kind === "task-boundary",
    },
  },
);
