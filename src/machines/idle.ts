import { setup } from "xstate";
import { holds, named } from "./step.ts";

interface Arrival {
  agentIdle: boolean;
  /** The idle interval is on, and has passed since the last reply. */
  rested: boolean;
  notesFresh: boolean;
}

export type IdleObservation =
  | ({ type: "input" } & Arrival)
  | { type: "succeeded" }
  /** `canRetry`: someone is there to send another prompt. */
  | { type: "failed"; canRetry: boolean }
  | { type: "shutdown" };

const actions = named("pass", "hold", "rollOver", "release", "reportPending", "reportSkipped", "giveBack");
export type IdleAction = keyof typeof actions;

export const idleMachine = setup({
  types: { events: {} as IdleObservation },
  actions,
  guards: {
    due: (_machine, { agentIdle, rested, notesFresh }: Arrival) => agentIdle && rested && notesFresh,
    agentIdle: holds,
    canRetry: holds,
  },
}).createMachine({
  id: "idle",
  initial: "open",
  states: {
    open: {
      on: {
        input: [
          { guard: { type: "due", params: ({ event }) => event }, target: "rolling", actions: ["hold", "rollOver"] },
          { actions: "pass" },
        ],
      },
    },
    rolling: {
      on: {
        input: { actions: "hold" },
        succeeded: { target: "open", actions: "release" },
        failed: [
          {
            guard: { type: "canRetry", params: ({ event }) => event.canRetry },
            target: "stalled",
            actions: "reportPending",
          },
          { target: "open", actions: ["reportSkipped", "release"] },
        ],
        shutdown: { target: "open", actions: "giveBack" },
      },
    },
    stalled: {
      on: {
        input: [
          { guard: { type: "due", params: ({ event }) => event }, target: "rolling", actions: ["hold", "rollOver"] },
          // The reason to roll over has gone, so the held input must not wait for it any longer.
          {
            guard: { type: "agentIdle", params: ({ event }) => event.agentIdle },
            target: "open",
            actions: ["hold", "release"],
          },
          { actions: "pass" },
        ],
        shutdown: { target: "open", actions: "giveBack" },
      },
    },
  },
});
