import { setup } from "xstate";
import { flag, named } from "./step.ts";

export type TurnObservation =
  /** A tool result or a final reply has come, and may be the last message of its turn. */
  | { type: "message_ended"; failed: boolean; aborted: boolean }
  /** The end of this turn may bring a cut or a message, which only a `turn_end` handler can add. */
  | { type: "draft_expected" }
  /** Pi has called our `turn_end` handler. */
  | { type: "turn_ended" }
  /** The next request is due, or the run has ended. */
  | { type: "moved_on" }
  | { type: "crossed" }
  /** The provider refused the request, and it has been mended. */
  | { type: "retry_wanted" }
  | { type: "run_started" }
  | { type: "settled" };

/**
 * Crosses the boundary after each turn once. Pi previews the whole session for each handler of `turn_end` or
 * `agent_before_settle`, so we have one only while it has something to do.
 */
export const turnMachine = setup({
  types: { events: {} as TurnObservation },
  actions: named(
    "crossCompleted",
    "crossAborted",
    "lookAhead",
    "hookTurnEnd",
    "unhookTurnEnd",
    "hookSettling",
    "unhookSettling",
  ),
}).createMachine({
  id: "turn",
  type: "parallel",
  states: {
    /** How the last turn ended, until the boundary after it is crossed. */
    boundary: {
      initial: "crossed",
      on: {
        message_ended: [{ guard: flag("aborted"), target: ".aborted" }, ".completed"],
        crossed: ".crossed",
        retry_wanted: ".crossed",
      },
      states: {
        crossed: {},
        completed: { on: { moved_on: { actions: "crossCompleted" } } },
        aborted: { on: { moved_on: { actions: "crossAborted" } } },
      },
    },
    turnEnd: {
      initial: "unhooked",
      states: {
        unhooked: {
          on: {
            message_ended: [
              { guard: flag("failed"), target: "hooked", actions: "hookTurnEnd" },
              { actions: "lookAhead" },
            ],
            draft_expected: { target: "hooked", actions: "hookTurnEnd" },
          },
        },
        hooked: { on: { turn_ended: { target: "unhooked", actions: "unhookTurnEnd" } } },
      },
    },
    /** An error ends Pi's loop whatever `turn_end` answers, so a retry resumes the run just before it settles. */
    retry: {
      initial: "none",
      states: {
        none: { on: { retry_wanted: { target: "due", actions: "hookSettling" } } },
        due: {
          on: {
            run_started: { target: "none", actions: "unhookSettling" },
            settled: { target: "none", actions: "unhookSettling" },
          },
        },
      },
    },
  },
});
