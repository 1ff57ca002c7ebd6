import {
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type EventFromLogic,
  type ExecutableActionsFrom,
  initialTransition,
  type SnapshotFrom,
  transition,
} from "xstate";

export type ActionOf<Machine extends AnyStateMachine> = Exclude<
  ExecutableActionsFrom<Machine>["type"],
  `xstate.${string}`
>;

/** A machine at rest, and the actions that it named on the way there. */
export interface Step<Machine extends AnyStateMachine> {
  readonly snapshot: SnapshotFrom<Machine>;
  readonly actions: readonly ActionOf<Machine>[];
  next(observation: EventFromLogic<Machine>): Step<Machine>;
}

const started = new Map<AnyStateMachine, unknown>();

/**
 * Starts a machine that is stepped with XState's pure `transition`. Observations and states are few, so each
 * transition is computed once: a replay of a long session then costs a map lookup for each entry.
 */
export function start<Machine extends AnyStateMachine>(machine: Machine): Step<Machine> {
  if (started.has(machine)) return started.get(machine) as Step<Machine>;
  const exits = new Map<string, Map<string, Step<Machine>>>();

  function stepAt(snapshot: SnapshotFrom<Machine>, actions: readonly { type: string }[]): Step<Machine> {
    const { value, context }: AnyMachineSnapshot = snapshot;
    const state = JSON.stringify([value, context]);
    const known = exits.get(state) ?? new Map<string, Step<Machine>>();
    exits.set(state, known);
    const next = (observation: EventFromLogic<Machine>): Step<Machine> => {
      const key = JSON.stringify(observation);
      let step = known.get(key);
      if (!step) {
        step = stepAt(...transition(machine, snapshot, observation));
        known.set(key, step);
      }
      return step;
    };
    return { snapshot, actions: actions.map(({ type }) => type as ActionOf<Machine>), next };
  }

  const initial = stepAt(initialTransition<AnyStateMachine>(machine)[0] as SnapshotFrom<Machine>, []);
  started.set(machine, initial);
  return initial;
}

/** Declares a machine's actions. A machine only names them, and whoever steps it performs them. */
export function named<const Name extends string>(...names: Name[]): Record<Name, () => void> {
  return Object.fromEntries(names.map((name) => [name, () => {}])) as Record<Name, () => void>;
}

/** A guard written in its transition, where the observation has its exact type. The diagrams show its name. */
export function when<Args>(name: string, test: (args: Args) => boolean): (args: Args) => boolean {
  return Object.assign(test, { type: name });
}

/** The guard that is true when the observation's field of this name is. */
export function flag<Name extends string>(name: Name): (args: { event: Record<NoInfer<Name>, boolean> }) => boolean {
  return when(name, ({ event }) => event[name]);
}
