import { or, setup, stateIn } from "xstate";
import { holds, named } from "./step.ts";

/** What the branch shows. These move the machine, live and in replay alike. */
export type GateFact = {
  type:
    | "prompted"
    /** Any assistant message. */
    | "reply_started"
    /** Tool work begins that is not `new_context`. */
    | "batch_started"
    | "wrote"
    /** The note that was just written is now blank. */
    | "emptied"
    | "write_failed"
    /** A script that wrote is still running. */
    | "write_pending"
    /** A tool other than ours finished. */
    | "worked"
    | "accepted"
    /** The reply ended the run normally. */
    | "finished"
    | "aborted"
    | "checkpoint_requested"
    | "checkpoint_withdrawn"
    | "rolled_over";
};

/** What the host asks. These name an action and leave the state alone. */
export type GateQuestion =
  | { type: "new_context"; enoughHistory: boolean }
  | { type: "checkpoint_run_ended"; wroteProse: boolean }
  | { type: "turn_ended"; aborted: boolean; summarize: boolean; overBudgetWithNote: boolean }
  | { type: "manual_compaction"; instructions: boolean }
  | { type: "threshold_compaction"; fits: boolean; recentNote: boolean; summaryWouldOverflow: boolean };

export type GateObservation = GateFact | GateQuestion;

const actions = named(
  "accept",
  "refuseUnused",
  "refuseUnsaved",
  "refuseFailed",
  "reportPending",
  "reportTooSmall",
  "rollOverAndContinue",
  "summarizeThenContinue",
  "rollOverAndWait",
  "rollOverWithTail",
  "askForCheckpoint",
  "saveProse",
  "leaveToPi",
  "cancelCompaction",
);
export type GateAction = keyof typeof actions;

const reportPending = { actions: "reportPending" } as const;

export const gateMachine = setup({
  types: { events: {} as GateObservation },
  actions,
  guards: {
    windowUnused: stateIn({ window: "unused" }),
    batchFailed: or([stateIn({ batch: "failed" }), stateIn({ batch: "pending" })]),
    batchUnsaved: stateIn({ batch: "unsaved" }),
    awaitingCheckpoint: stateIn({ rollover: "awaitingCheckpoint" }),
    stopped: stateIn({ rollover: "stopped" }),
    fresh: stateIn({ run: "fresh" }),
    saved: or([stateIn({ run: "saved" }), stateIn({ run: "fresh" })]),
    enoughHistory: holds,
    hasInstructions: holds,
    wroteProse: holds,
    fits: holds,
    recentNote: holds,
    summaryWouldOverflow: holds,
    completed: holds,
    completedAndSummarize: holds,
    overBudgetWithNote: holds,
  },
}).createMachine({
  id: "gate",
  type: "parallel",
  states: {
    /** Whether there is anything in this window to leave behind. */
    window: {
      initial: "used",
      states: {
        used: { on: { rolled_over: "unused" } },
        unused: { on: { prompted: "used", worked: "used" } },
      },
    },
    /** The last batch of tool work. A failure taints its whole batch, because that note is lost. */
    batch: {
      initial: "unsaved",
      on: {
        prompted: ".unsaved",
        batch_started: ".unsaved",
        rolled_over: ".unsaved",
        write_failed: ".failed",
      },
      states: {
        unsaved: { on: { wrote: "saved", write_pending: "pending" } },
        saved: { on: { emptied: "unsaved", write_pending: "pending" } },
        pending: { on: { wrote: "saved" } },
        failed: {},
      },
    },
    /**
     * The whole run. Its notes are fresh once it has saved one, failed none, and ended normally. Only a run that was
     * asked for a checkpoint may retry a failure.
     */
    run: {
      initial: "unsaved",
      on: {
        prompted: ".unsaved",
        checkpoint_requested: ".unsaved",
        rolled_over: ".unsaved",
        write_failed: ".failed",
      },
      states: {
        unsaved: { on: { wrote: "saved" } },
        saved: { on: { finished: "fresh", emptied: "unsaved", write_pending: "unsaved", aborted: "unsaved" } },
        fresh: { on: { reply_started: "unsaved" } },
        failed: { on: { batch_started: { guard: "awaitingCheckpoint", target: "unsaved" } } },
      },
    },
    rollover: {
      initial: "idle",
      on: {
        prompted: ".idle",
        aborted: ".idle",
        checkpoint_withdrawn: ".idle",
        rolled_over: ".idle",
        checkpoint_requested: ".awaitingCheckpoint",
        manual_compaction: [
          {
            guard: { type: "hasInstructions", params: ({ event }) => event.instructions },
            actions: "askForCheckpoint",
          },
          { guard: "fresh", actions: "rollOverAndWait" },
          { actions: "askForCheckpoint" },
        ],
        checkpoint_run_ended: [
          { guard: "stopped", actions: "cancelCompaction" },
          { guard: "saved", actions: "rollOverAndWait" },
          { guard: { type: "wroteProse", params: ({ event }) => event.wroteProse }, actions: "saveProse" },
          { actions: "leaveToPi" },
        ],
        threshold_compaction: [
          { guard: { type: "fits", params: ({ event }) => event.fits }, actions: "cancelCompaction" },
          { guard: { type: "recentNote", params: ({ event }) => event.recentNote }, actions: "rollOverWithTail" },
          {
            guard: { type: "summaryWouldOverflow", params: ({ event }) => event.summaryWouldOverflow },
            actions: "cancelCompaction",
          },
        ],
      },
      states: {
        idle: {
          on: {
            new_context: [
              { guard: "windowUnused", actions: "refuseUnused" },
              { guard: "batchFailed", actions: "refuseFailed" },
              { guard: "batchUnsaved", actions: "refuseUnsaved" },
              { guard: { type: "enoughHistory", params: ({ event }) => event.enoughHistory }, actions: "accept" },
              { actions: "reportTooSmall" },
            ],
            accepted: "requested",
            turn_ended: {
              guard: { type: "overBudgetWithNote", params: ({ event }) => !event.aborted && event.overBudgetWithNote },
              actions: "rollOverWithTail",
            },
          },
        },
        requested: {
          on: {
            new_context: reportPending,
            reply_started: "idle",
            turn_ended: [
              {
                guard: { type: "completedAndSummarize", params: ({ event }) => !event.aborted && event.summarize },
                actions: "summarizeThenContinue",
              },
              { guard: { type: "completed", params: ({ event }) => !event.aborted }, actions: "rollOverAndContinue" },
            ],
          },
        },
        awaitingCheckpoint: { on: { new_context: reportPending, aborted: "stopped" } },
        /** The user aborted the run that was asked for a checkpoint. */
        stopped: { on: { new_context: { actions: "refuseUnsaved" } } },
      },
    },
  },
});
