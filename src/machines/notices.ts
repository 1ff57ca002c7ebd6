import { assign, setup } from "xstate";
import { named, when } from "./step.ts";

interface Measurement {
  /** The highest notice percentage that usage has reached, or 0. */
  level: number;
  hasCandidates: boolean;
}

export type NoticeObservation =
  | ({ type: "measured" } & Measurement)
  | { type: "noticed"; level: number }
  | { type: "rearmed" }
  | { type: "auto_folded" }
  /** The agent, the user or a compaction made the context smaller. */
  | { type: "reduced" };

const notify = {
  guard: when(
    "newLevelWithCandidates",
    ({ context, event }: { context: { level: number }; event: Measurement }) =>
      event.level > context.level && event.hasCandidates,
  ),
  actions: "notify",
} as const;

/** Gives one notice for each level. A measurement only names an action; the state moves when its event is recorded. */
export const noticesMachine = setup({
  types: { context: {} as { level: number }, events: {} as NoticeObservation },
  actions: named("notify", "rearm"),
}).createMachine({
  id: "notices",
  context: { level: 0 },
  initial: "armed",
  on: {
    noticed: { target: ".notified", actions: assign({ level: ({ event }) => event.level }) },
  },
  states: {
    armed: { on: { measured: notify } },
    notified: {
      on: {
        measured: [notify, { guard: when("belowEveryLevel", ({ event }) => event.level === 0), actions: "rearm" }],
        rearmed: { target: "armed", actions: assign({ level: 0 }) },
        auto_folded: "held",
      },
    },
    /** An automatic fold does not rearm the notices, or the same notice would come again after every fold. */
    held: { on: { measured: notify, reduced: "notified" } },
  },
});
