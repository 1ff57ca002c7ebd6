import { assign, createMachine } from "xstate";

export type NoticeObservation =
  /** `level` is the highest notice percentage that usage has reached, or 0. */
  | { type: "measured"; level: number; hasCandidates: boolean }
  | { type: "noticed"; level: number }
  | { type: "rearmed" }
  | { type: "auto_folded" }
  /** The agent, the user or a compaction made the context smaller. */
  | { type: "reduced" };

export type NoticeAction = "notify" | "rearm";

const notify = { guard: "newLevelWithCandidates", actions: "notify" } as const;

/** A measurement only names an action. The state moves when that action's event is recorded. */
export const noticesMachine = createMachine(
  {
    id: "notices",
    types: {} as { context: { level: number }; events: NoticeObservation },
    context: { level: 0 },
    initial: "armed",
    on: {
      noticed: { target: ".notified", actions: assign({ level: ({ event }) => event.level }) },
    },
    states: {
      armed: { on: { measured: notify } },
      notified: {
        on: {
          measured: [notify, { guard: "belowEveryLevel", actions: "rearm" }],
          rearmed: { target: "armed", actions: assign({ level: 0 }) },
          auto_folded: "held",
        },
      },
      // Folding saws usage up and down by itself, and a notice on every tooth would be noise.
      held: { on: { measured: notify, reduced: "notified" } },
    },
  },
  {
    guards: {
      newLevelWithCandidates: ({ context, event }) =>
        event.type === "measured" && event.level > context.level && event.hasCandidates,
      belowEveryLevel: ({ event }) => event.type === "measured" && event.level === 0,
    },
  },
);
