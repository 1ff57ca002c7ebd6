import { assign, setup } from "xstate";
import type { EventOf } from "../events/schema.ts";
import { holds, named } from "./step.ts";

export type RolloverCause = Pick<EventOf<"rolled_over">, "by" | "reason" | "role">;

export type CompactionObservation =
  /** Pi is about to compact. */
  | { type: "compaction" }
  /** The agent asked for a window that Pi's summary is to open. `stopRun`: we abort the run for it. */
  | { type: "summary_wanted"; cause: RolloverCause; stopRun: boolean }
  | { type: "turn_ended"; aborted: boolean }
  | { type: "settled" }
  | { type: "summary_started" }
  | { type: "rollover_started" }
  | { type: "checkpoint_asked" }
  | { type: "run_started" }
  /** The run that was asked for has had time to start. */
  | { type: "overdue" }
  | { type: "finished" };

const actions = named(
  "decide",
  "openWindow",
  "leaveToPi",
  "cancel",
  "stopRun",
  "summarize",
  "summarizeAndResume",
  "endCheckpointRun",
);
export type CompactionAction = keyof typeof actions;

const keepCause = {
  type: "keepCause",
  params: ({ event }: { event: { cause: RolloverCause } }) => event.cause,
} as const;

/** Whose compaction Pi is asking about. One that we start reports itself as the user's, so only this tells them apart. */
export const compactionMachine = setup({
  types: { context: {} as { cause?: RolloverCause }, events: {} as CompactionObservation },
  actions: { ...actions, keepCause: assign((_machine, cause: RolloverCause) => ({ cause })) },
  guards: { stopsRun: holds, aborted: holds },
}).createMachine({
  id: "compaction",
  context: {},
  initial: "idle",
  on: { compaction: { actions: "decide" } },
  states: {
    idle: {
      on: {
        summary_wanted: [
          {
            guard: { type: "stopsRun", params: ({ event }) => event.stopRun },
            target: "stopping",
            actions: [keepCause, "stopRun"],
          },
          { target: "waiting", actions: keepCause },
        ],
        summary_started: "summarizing",
        rollover_started: "rollingOver",
        checkpoint_asked: "asking",
      },
    },
    // Pi's summary aborts a running turn, so these three wait for the run to settle.
    stopping: { on: { settled: { target: "summarizing", actions: "summarizeAndResume" } } },
    waiting: {
      on: {
        turn_ended: [{ guard: { type: "aborted", params: ({ event }) => event.aborted }, target: "idle" }, "ranOn"],
        settled: { target: "summarizing", actions: "summarizeAndResume" },
      },
    },
    /** A queued message carried the run on, so there is nothing left to resume. */
    ranOn: {
      on: {
        turn_ended: { guard: { type: "aborted", params: ({ event }) => event.aborted }, target: "idle" },
        settled: { target: "summarizing", actions: "summarize" },
      },
    },
    summarizing: { on: { compaction: { actions: "leaveToPi" }, finished: "idle" } },
    rollingOver: { on: { compaction: { actions: "openWindow" }, finished: "idle" } },
    asking: {
      tags: "checkpoint",
      on: {
        compaction: { actions: "cancel" },
        run_started: "checkpointing",
        overdue: { target: "idle", actions: "endCheckpointRun" },
      },
    },
    /** The agent runs inside the user's `/compact`, and one compaction at a time is enough. */
    checkpointing: {
      tags: "checkpoint",
      on: { compaction: { actions: "cancel" }, settled: { target: "idle", actions: "endCheckpointRun" } },
    },
  },
});
