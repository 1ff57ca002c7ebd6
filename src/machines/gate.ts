import { and, createMachine, or, stateIn } from "xstate";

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
    | "rolled_over";
};

/** What the host asks. These name an action and leave the state alone. */
export type GateQuestion =
  | { type: "new_context"; enoughHistory: boolean }
  | { type: "turn_ended"; aborted: boolean; final: boolean; summarize: boolean; overBudgetWithNote: boolean }
  | { type: "manual_compaction"; instructions: boolean }
  | { type: "threshold_compaction"; fits: boolean; recentNote: boolean };

export type GateObservation = GateFact | GateQuestion;

export type GateAction =
  | "accept"
  | "refuseUnused"
  | "refuseUnsaved"
  | "refuseFailed"
  | "reportPending"
  | "reportTooSmall"
  | "rollOverAndContinue"
  | "summarizeThenContinue"
  | "rollOverAndWait"
  | "rollOverWithTail"
  | "askForCheckpoint"
  | "reportNoCheckpoint"
  | "cancelCompaction";

const reportPending = { actions: "reportPending" } as const;

export const gateMachine = createMachine(
  {
    id: "gate",
    types: {} as { events: GateObservation },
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
          rolled_over: ".idle",
          checkpoint_requested: ".awaitingCheckpoint",
          manual_compaction: [{ guard: "freshAndPlain", actions: "rollOverAndWait" }, { actions: "askForCheckpoint" }],
          threshold_compaction: [
            { guard: "fits", actions: "cancelCompaction" },
            { guard: "recentNote", actions: "rollOverWithTail" },
          ],
        },
        states: {
          idle: {
            on: {
              new_context: [
                { guard: "windowUnused", actions: "refuseUnused" },
                { guard: "batchFailed", actions: "refuseFailed" },
                { guard: "batchUnsaved", actions: "refuseUnsaved" },
                { guard: "enoughHistory", actions: "accept" },
                { actions: "reportTooSmall" },
              ],
              accepted: "requested",
              turn_ended: { guard: "overBudgetWithNote", actions: "rollOverWithTail" },
            },
          },
          requested: {
            on: {
              new_context: reportPending,
              reply_started: "idle",
              turn_ended: [
                { guard: "completedAndSummarize", actions: "summarizeThenContinue" },
                { guard: "completed", actions: "rollOverAndContinue" },
              ],
            },
          },
          awaitingCheckpoint: {
            on: {
              new_context: reportPending,
              turn_ended: [
                { guard: "completedAndFresh", actions: "rollOverAndWait" },
                { guard: "final", actions: "reportNoCheckpoint" },
              ],
            },
          },
        },
      },
    },
  },
  {
    guards: {
      windowUnused: stateIn({ window: "unused" }),
      batchFailed: or([stateIn({ batch: "failed" }), stateIn({ batch: "pending" })]),
      batchUnsaved: stateIn({ batch: "unsaved" }),
      awaitingCheckpoint: stateIn({ rollover: "awaitingCheckpoint" }),
      fresh: stateIn({ run: "fresh" }),
      enoughHistory: ({ event }) => event.type === "new_context" && event.enoughHistory,
      plain: ({ event }) => event.type === "manual_compaction" && !event.instructions,
      fits: ({ event }) => event.type === "threshold_compaction" && event.fits,
      recentNote: ({ event }) => event.type === "threshold_compaction" && event.recentNote,
      completed: ({ event }) => event.type === "turn_ended" && !event.aborted,
      final: ({ event }) => event.type === "turn_ended" && event.final,
      completedAndSummarize: ({ event }) => event.type === "turn_ended" && !event.aborted && event.summarize,
      overBudgetWithNote: ({ event }) => event.type === "turn_ended" && !event.aborted && event.overBudgetWithNote,
      freshAndPlain: and(["fresh", "plain"]),
      completedAndFresh: and(["fresh", "completed"]),
    },
  },
);
