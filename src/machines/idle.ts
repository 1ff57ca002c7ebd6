import { createMachine } from "xstate";

export type IdleObservation =
  /** `rested`: the idle interval is on, and has passed since the last reply. */
  | { type: "input"; agentIdle: boolean; rested: boolean; notesFresh: boolean }
  | { type: "succeeded" }
  /** `canRetry`: someone is there to send another prompt. */
  | { type: "failed"; canRetry: boolean }
  | { type: "shutdown" };

export type IdleAction = "pass" | "hold" | "rollOver" | "release" | "reportPending" | "reportSkipped" | "giveBack";

export const idleMachine = createMachine(
  {
    id: "idle",
    types: {} as { events: IdleObservation },
    initial: "open",
    states: {
      open: {
        on: {
          input: [{ guard: "due", target: "rolling", actions: ["hold", "rollOver"] }, { actions: "pass" }],
        },
      },
      rolling: {
        on: {
          input: { actions: "hold" },
          succeeded: { target: "open", actions: "release" },
          failed: [
            { guard: "canRetry", target: "stalled", actions: "reportPending" },
            { target: "open", actions: ["reportSkipped", "release"] },
          ],
          shutdown: { target: "open", actions: "giveBack" },
        },
      },
      stalled: {
        on: {
          input: [
            { guard: "due", target: "rolling", actions: ["hold", "rollOver"] },
            // The reason to roll over has gone, so the held input must not wait for it any longer.
            { guard: "agentIdle", target: "open", actions: ["hold", "release"] },
            { actions: "pass" },
          ],
          shutdown: { target: "open", actions: "giveBack" },
        },
      },
    },
  },
  {
    guards: {
      due: ({ event }) => event.type === "input" && event.agentIdle && event.rested && event.notesFresh,
      agentIdle: ({ event }) => event.type === "input" && event.agentIdle,
      canRetry: ({ event }) => event.type === "failed" && event.canRetry,
    },
  },
);
