import { or, setup, stateIn } from "xstate";
import { flag, named, when } from "./step.ts";

/** What the branch shows. These facts move the machine, live and in replay alike. */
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

/** What a decision asks. A question names an action, and leaves the state alone. */
export type GateQuestion =
  | { type: "new_context"; enoughHistory: boolean }
  | { type: "checkpoint_run_ended"; wroteProse: boolean }
  | { type: "turn_ended"; aborted: boolean; summarize: boolean; overBudgetWithNote: boolean }
  | { type: "manual_compaction"; hasInstructions: boolean }
  | { type: "threshold_compaction"; fits: boolean; recentNote: boolean; summaryWouldOverflow: boolean };

/** The actions that may answer each question. The gate always names exactly one. */
export const ANSWERS = {
  new_context: ["accept", "refuseUnused", "refuseUnsaved", "refuseFailed", "reportPending", "reportTooSmall"],
  checkpoint_run_ended: ["rollOverAndWait", "saveProse", "leaveToPi", "cancelCompaction"],
  turn_ended: ["rollOverAndContinue", "summarizeThenContinue", "rollOverWithTail", "carryOn"],
  manual_compaction: ["rollOverAndWait", "askForCheckpoint"],
  threshold_compaction: ["rollOverWithTail", "leaveToPi", "cancelCompaction"],
} as const satisfies Record<GateQuestion["type"], string[]>;
export type AnswerTo<Question extends GateQuestion["type"]> = (typeof ANSWERS)[Question][number];

const reportPending = { actions: "reportPending" } as const;

/** Decides whether a window may end, by whether a checkpoint has been saved for what would leave. */
export const gateMachine = setup({
  types: { events: {} as GateFact | GateQuestion },
  actions: named(...Object.values(ANSWERS).flat()),
  guards: {
    windowUnused: stateIn({ window: "unused" }),
    batchFailed: or([stateIn({ batch: "failed" }), stateIn({ batch: "pending" })]),
    batchUnsaved: stateIn({ batch: "unsaved" }),
    awaitingCheckpoint: stateIn({ rollover: "awaitingCheckpoint" }),
    stopped: stateIn({ rollover: "stopped" }),
    fresh: stateIn({ run: "fresh" }),
    saved: or([stateIn({ run: "saved" }), stateIn({ run: "fresh" })]),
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
    /** The last batch of tool work. One failed write fails the whole batch, because that note is lost. */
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
     * asked for a checkpoint may retry a failed write.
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
        turn_ended: { actions: "carryOn" },
        manual_compaction: [
          { guard: flag("hasInstructions"), actions: "askForCheckpoint" },
          { guard: "fresh", actions: "rollOverAndWait" },
          { actions: "askForCheckpoint" },
        ],
        checkpoint_run_ended: [
          { guard: "stopped", actions: "cancelCompaction" },
          { guard: "saved", actions: "rollOverAndWait" },
          { guard: flag("wroteProse"), actions: "saveProse" },
          { actions: "leaveToPi" },
        ],
        threshold_compaction: [
          { guard: flag("fits"), actions: "cancelCompaction" },
          { guard: flag("recentNote"), actions: "rollOverWithTail" },
          { guard: flag("summaryWouldOverflow"), actions: "cancelCompaction" },
          { actions: "leaveToPi" },
        ],
      },
      states: {
        idle: {
          on: {
            new_context: [
              { guard: "windowUnused", actions: "refuseUnused" },
              { guard: "batchFailed", actions: "refuseFailed" },
              { guard: "batchUnsaved", actions: "refuseUnsaved" },
              { guard: flag("enoughHistory"), actions: "accept" },
              { actions: "reportTooSmall" },
            ],
            accepted: "requested",
            turn_ended: {
              guard: when("overBudgetWithNote", ({ event }) => !event.aborted && event.overBudgetWithNote),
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
                guard: when("completedAndSummarize", ({ event }) => !event.aborted && event.summarize),
                actions: "summarizeThenContinue",
              },
              { guard: when("completed", ({ event }) => !event.aborted), actions: "rollOverAndContinue" },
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
