import { setup } from "xstate";
import { flag, named, when } from "./step.ts";

export interface Arrival {
  agentIdle: boolean;
  /** The idle interval is on, and has passed since the last reply. */
  rested: boolean;
  notesFresh: boolean;
}

export type IdleObservation =
  | ({ type: "input" } & Arrival)
  /** Another extension is about to start a turn that has no input. */
  | ({ type: "turn" } & Arrival)
  | { type: "succeeded" }
  /** `canRetry`: someone is there to send another prompt. */
  | { type: "failed"; canRetry: boolean }
  | { type: "shutdown" };

const due = when("due", ({ event }: { event: Arrival }) => event.agentIdle && event.rested && event.notesFresh);

/** Holds the first input after a long pause until a new window has opened for it. */
export const idleMachine = setup({
  types: { events: {} as IdleObservation },
  actions: named("pass", "hold", "rollOver", "release", "reportPending", "reportSkipped", "giveBack"),
}).createMachine({
  id: "idle",
  initial: "open",
  states: {
    open: {
      on: {
        input: [{ guard: due, target: "rolling", actions: ["hold", "rollOver"] }, { actions: "pass" }],
        turn: { guard: due, target: "rolling", actions: "rollOver" },
      },
    },
    rolling: {
      on: {
        input: { actions: "hold" },
        succeeded: { target: "open", actions: "release" },
        failed: [
          { guard: flag("canRetry"), target: "stalled", actions: "reportPending" },
          { target: "open", actions: ["reportSkipped", "release"] },
        ],
        shutdown: { target: "open", actions: "giveBack" },
      },
    },
    /** The rollover failed, and the input stays held until the next one comes. */
    stalled: {
      on: {
        input: [
          { guard: due, target: "rolling", actions: ["hold", "rollOver"] },
          // The reason to roll over has gone, so the held input must not wait for it any longer.
          { guard: flag("agentIdle"), target: "open", actions: ["hold", "release"] },
          { actions: "pass" },
        ],
        shutdown: { target: "open", actions: "giveBack" },
      },
    },
  },
});
