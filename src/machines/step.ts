import { type AnyMachineSnapshot, type AnyStateMachine, type EventObject, initialTransition, transition } from "xstate";

/** A machine at rest, and the actions that it named on the way there. */
export interface Step<Observation, Action> {
  readonly snapshot: AnyMachineSnapshot;
  readonly actions: readonly Action[];
  next(observation: Observation): Step<Observation, Action>;
}

const started = new Map<AnyStateMachine, unknown>();

/**
 * Starts a machine that is stepped with XState's pure `transition`. Observations and states are few, so each
 * transition is computed once: a replay of a long session then costs a map lookup for each entry.
 */
export function start<Observation extends EventObject, Action extends string>(
  machine: AnyStateMachine,
): Step<Observation, Action> {
  if (started.has(machine)) return started.get(machine) as Step<Observation, Action>;
  const exits = new Map<string, Map<string, Step<Observation, Action>>>();

  function stepAt(snapshot: AnyMachineSnapshot, actions: Action[]): Step<Observation, Action> {
    const state = JSON.stringify([snapshot.value, snapshot.context]);
    const known = exits.get(state) ?? new Map<string, Step<Observation, Action>>();
    exits.set(state, known);
    const next = (observation: Observation): Step<Observation, Action> => {
      const key = JSON.stringify(observation);
      let step = known.get(key);
      if (!step) {
        const [after, named] = transition(machine, snapshot, observation);
        step = stepAt(
          after,
          named.map((action) => action.type as Action),
        );
        known.set(key, step);
      }
      return step;
    };
    return { snapshot, actions, next };
  }

  const initial = stepAt(initialTransition(machine)[0], []);
  started.set(machine, initial);
  return initial;
}

/** Declares a machine's actions. A machine only names them, and whoever steps it performs them. */
export function named<const Name extends string>(...names: Name[]): Record<Name, () => void> {
  return Object.fromEntries(names.map((name) => [name, () => {}])) as Record<Name, () => void>;
}

/** The guard for a condition that its transition reads off the event, where the event has its exact type. */
export function holds(_machine: unknown, condition: boolean): boolean {
  return condition;
}
