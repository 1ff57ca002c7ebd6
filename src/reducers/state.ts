import { enableMapSet, produce } from "immer";
import type { Recorded } from "../events/schema.ts";
import { type Notes, reduceNotes } from "./notes.ts";
import { noRules, type Rules, reduceRules } from "./rules.ts";
import { reduceWindows, type Window } from "./windows.ts";

enableMapSet();

/** Holds ids and our own text only: immer would freeze Pi's objects. */
export interface State {
  rules: Rules;
  notes: Notes;
  windows: Window[];
  /** Our tools that the user turned off. */
  toolsOff: string[];
}

export function initialState(): State {
  return { rules: noRules(), notes: new Map(), windows: [], toolsOff: [] };
}

/** One `produce` for the batch: one for each event would copy the maps each time. */
export function reduce(state: State, batch: readonly Recorded[]): State {
  return produce(state, (draft) => {
    for (const { event, position, timeMs } of batch) {
      if (event.type === "note_written") reduceNotes(draft.notes, event, timeMs);
      else if (event.type === "rolled_over") reduceWindows(draft.windows, event, position);
      else if (event.type === "tools_switched") draft.toolsOff = [...event.off];
      else reduceRules(draft.rules, event, position);
    }
  });
}
