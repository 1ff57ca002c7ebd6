import { enableMapSet, produce } from "immer";
import type { Recorded } from "../events/schema.ts";
import { type Notes, reduceNotes } from "./notes.ts";
import { noRules, type Rules, reduceRules } from "./rules.ts";
import { nameFirstWindow, reduceWindows, type Window } from "./windows.ts";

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

/** Changes `state` in place. */
export function apply(state: State, { event, position, timeMs }: Recorded): void {
  if (event.type === "note_written") reduceNotes(state.notes, event, timeMs);
  else if (event.type === "rolled_over") reduceWindows(state.windows, event, position);
  else if (event.type === "notes_cleared") state.notes.clear();
  else if (event.type === "window_named") nameFirstWindow(state.windows, event);
  else if (event.type === "tools_switched") state.toolsOff = [...event.off];
  else reduceRules(state.rules, event, position);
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
