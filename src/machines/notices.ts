import { assign, setup } from "xstate";
import { holds, named } from "./step.ts";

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

const actions = named("notify", "rearm");
export type NoticeAction = keyof typeof actions;

const notify = {
  guard: { type: "newLevelWithCandidates", params: ({ event }: { event: Measurement }) => event },
  actions: "notify",
} as const;

/** A measurement only names an action. The state moves when that action's event is recorded. */
export const noticesMachine = setup({
  types: { context: {} as { level: number }, events: {} as NoticeObservation },
  actions,
  guards: {
    newLevelWithCandidates: ({ context }, { level, hasCandidates }: Measurement) =>
      level > context.level && hasCandidates,
    belowEveryLevel: holds,
  },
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
        measured: [
          notify,
          { guard: { type: "belowEveryLevel", params: ({ event }) => event.level === 0 }, actions: "rearm" },
        ],
        rearmed: { target: "armed", actions: assign({ level: 0 }) },
        auto_folded: "held",
      },
    },
    // Folding saws usage up and down by itself, and a notice on every tooth would be noise.
    held: { on: { measured: notify, reduced: "notified" } },
  },
});
