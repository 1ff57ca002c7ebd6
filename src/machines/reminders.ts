import { setup } from "xstate";
import { holds, named } from "./step.ts";

export type ReminderKind = "reminder" | "urgent" | "task-boundary";

export type ReminderObservation =
  | { type: "measured"; reached: "none" | "reminder" | "urgent"; pastTaskBoundary: boolean; notesFresh: boolean }
  | { type: "reminded"; kind: ReminderKind }
  | { type: "compacted" }
  | { type: "rolled_over" };

/** Each action sends the reminder of that kind. */
export const remindersMachine = setup({
  types: { events: {} as ReminderObservation },
  actions: named("reminder", "urgent", "task-boundary"),
  guards: {
    urgentDue: holds,
    reminderDue: holds,
    boundaryDue: holds,
    sentUrgent: holds,
    sentReminder: holds,
    sentBoundary: holds,
  },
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
              {
                guard: { type: "urgentDue", params: ({ event }) => !event.notesFresh && event.reached === "urgent" },
                actions: "urgent",
              },
              {
                guard: {
                  type: "reminderDue",
                  params: ({ event }) => !event.notesFresh && event.reached === "reminder",
                },
                actions: "reminder",
              },
            ],
            reminded: [
              { guard: { type: "sentUrgent", params: ({ event }) => event.kind === "urgent" }, target: "urged" },
              { guard: { type: "sentReminder", params: ({ event }) => event.kind === "reminder" }, target: "reminded" },
            ],
          },
        },
        reminded: {
          on: {
            measured: {
              guard: { type: "urgentDue", params: ({ event }) => !event.notesFresh && event.reached === "urgent" },
              actions: "urgent",
            },
            reminded: {
              guard: { type: "sentUrgent", params: ({ event }) => event.kind === "urgent" },
              target: "urged",
            },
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
            measured: {
              guard: { type: "boundaryDue", params: ({ event }) => event.pastTaskBoundary && event.reached === "none" },
              actions: "task-boundary",
            },
            reminded: {
              guard: { type: "sentBoundary", params: ({ event }) => event.kind === "task-boundary" },
              target: "suggested",
            },
          },
        },
        suggested: { on: { rolled_over: "quiet" } },
      },
    },
  },
});
