import { assign, setup } from "xstate";
import type { EventOf } from "../events/schema.ts";
import { flag, named } from "./step.ts";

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
  /** The run for a checkpoint has had time to start. */
  | { type: "overdue" }
  | { type: "finished" };

/** The actions that answer `compaction`. */
const ANSWERS = ["decide", "openWindow", "leaveToPi", "cancel"] as const;
export type CompactionAnswer = (typeof ANSWERS)[number];

/** Tells whose compaction Pi is asking about. Pi reports one that we started as the user's `/compact`. */
export const compactionMachine = setup({
  types: { context: {} as { cause?: RolloverCause }, events: {} as CompactionObservation, tags: {} as "checkpoint" },
  actions: named(...ANSWERS, "stopRun", "summarize", "summarizeAndResume", "endCheckpointRun"),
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
            guard: flag("stopRun"),
            target: "stopping",
            actions: [assign({ cause: ({ event }) => event.cause }), "stopRun"],
          },
          { target: "waiting", actions: assign({ cause: ({ event }) => event.cause }) },
        ],
        summary_started: "summarizing",
        rollover_started: "rollingOver",
        checkpoint_asked: "asking",
      },
    },
    // Pi's summary aborts a running turn, so `stopping`, `waiting` and `ranOn` wait for the run to settle.
    stopping: { on: { settled: { target: "idle", actions: "summarizeAndResume" } } },
    waiting: {
      on: {
        turn_ended: [{ guard: flag("aborted"), target: "idle" }, "ranOn"],
        settled: { target: "idle", actions: "summarizeAndResume" },
      },
    },
    /** A queued message carried the run on, so there is nothing left to resume. */
    ranOn: {
      on: {
        turn_ended: { guard: flag("aborted"), target: "idle" },
        settled: { target: "idle", actions: "summarize" },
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
    /** The agent saves its checkpoint inside the user's `/compact`, so any second compaction is cancelled. */
    checkpointing: {
      tags: "checkpoint",
      on: { compaction: { actions: "cancel" }, settled: { target: "idle", actions: "endCheckpointRun" } },
    },
  },
});
