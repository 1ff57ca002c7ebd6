import { enableMapSet, produce } from "immer";
import type { Recorded } from "../events/schema.ts";
import { type Notes, reduceNotes } from "./notes.ts";
import { type Quirks, reduceQuirks } from "./quirks.ts";
import { isRuleEvent, noRules, RULE_REDUCERS, type Rules, reduceObserved } from "./rules.ts";
import { nameFirstWindow, reduceWindows, type Window } from "./windows.ts";

enableMapSet();

/** Holds ids and our own text only: immer would freeze Pi's objects. */
export interface State {
  rules: Rules;
  notes: Notes;
  windows: Window[];
  /** Our tools that the user turned off. */
  toolsOff: string[];
  /** By provider/id. */
  quirks: Map<string, Quirks>;
  /** Another extension takes text out of what `read` returns, so we give the model none from the disk. */
  redacts: boolean;
}

export function initialState(): State {
  return { rules: noRules(), notes: new Map(), windows: [], toolsOff: [], quirks: new Map(), redacts: false };
}

/** Changes `state` in place. */
export function apply(state: State, { event, position, timeMs }: Recorded): void {
  if (isRuleEvent(event)) {
    RULE_REDUCERS[event.type](state.rules, event as never, position);
    return;
  }
  switch (event.type) {
    case "note_written":
      reduceNotes(state.notes, event, timeMs);
      break;
    case "notes_cleared":
      state.notes.clear();
      break;
    case "rolled_over":
      reduceWindows(state.windows, event, position);
      break;
    case "window_named":
      nameFirstWindow(state.windows, event);
      break;
    case "tools_switched":
      state.toolsOff = [...event.off];
      break;
    case "observed":
      reduceObserved(state.rules, event);
      state.redacts ||= event.redacts === true;
      break;
    case "refused":
      reduceQuirks(state.quirks, event);
      break;
    // These move a machine.
    case "noticed":
    case "rearmed":
    case "reminded":
    case "checkpoint_requested":
    case "writes_settled":
    // These change the messages themselves, which the branch holds.
    case "sealed":
    case "anchored":
    case "carried":
    case "trimmed":
    case "altered":
    case "forgotten":
    case "checkpoint_withdrawn":
    // These only mark a moment.
    case "roles_listed":
    case "listed":
    case "rollover_failed":
      break;
    default:
      event satisfies never;
  }
}

/** One `produce` for the batch: one for each event would copy the maps each time. */
export function reduce(state: State, batch: readonly Recorded[]): State {
  return produce(state, (draft) => {
    for (const recorded of batch) apply(draft, recorded);
  });
}

/** The state of a branch from its root. Nobody holds the empty state, so it needs no draft, which triples the cost. */
export function replay(batch: readonly Recorded[]): State {
  const state = initialState();
  for (const recorded of batch) apply(state, recorded);
  return state;
}
