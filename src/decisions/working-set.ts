import { HISTORY } from "../events/names.ts";
import { type FileUse, traitsOf } from "../projections/record/file-uses.ts";
import { type Invocation, invocationsOf } from "../projections/session/messages.ts";
import type { Transcript, Unit } from "../projections/session/transcript.ts";
import type { View } from "../projections/session/view.ts";

/** An edit elsewhere says more that work has moved on than a look around or a test run does. */
const STEPS_PER_EDIT = 3;
/** How many steps after its last use a file still counts as being worked on. */
const STEPS_IF_CHANGED = 25;
const STEPS_IF_ONLY_READ = 20;
/** Small text costs little to carry and a whole request to fetch again, so it stays longer: this many token-steps. */
const CHEAP_TO_KEEP = 10_000;

const foldedFetches = new WeakMap<View, Set<string>>();

/** Among `kept`, the exchanges that brought back something that had been folded. */
export function fetchedAgain(view: View, kept: readonly Unit[]): Unit[] {
  const gone =
    foldedFetches.get(view) ??
    new Set(
      view.standIns.flatMap(({ kind, units }) =>
        kind === "folded" ? units.flatMap((unit) => traitsOf(unit).fetches) : [],
      ),
    );
  foldedFetches.set(view, gone);
  const readsHistory = (call: Invocation): boolean => call.name === HISTORY && call.arguments?.item_id !== undefined;
  return kept.filter(
    (unit) =>
      traitsOf(unit).fetches.some((fetch) => gone.has(fetch)) ||
      unit.items.some((item) => invocationsOf(item.message).some(readsHistory)),
  );
}

interface Activity {
  /** By name: the step at which each file was last used, and whether it was ever changed. */
  files: Map<string, { usedAt: number; changed: boolean }>;
  steps: number;
  /** Where counting resumes. The newest exchange may yet get more results, so it is counted again each time. */
  newest: { index: number; stepsBefore: number };
}

const activities = new WeakMap<Transcript, Activity>();

function fileActivity(transcript: Transcript, exchanges: readonly Unit[]): Activity {
  const activity = activities.get(transcript) ?? { files: new Map(), steps: 0, newest: { index: 0, stepsBefore: 0 } };
  activities.set(transcript, activity);
  activity.steps = activity.newest.stepsBefore;
  for (let { index } = activity.newest; index < exchanges.length; index++) {
    const { files } = traitsOf(exchanges[index] as Unit);
    activity.newest = { index, stepsBefore: activity.steps };
    activity.steps += files.some(({ how }) => how === "changed") ? STEPS_PER_EDIT : 1;
    for (const { name, how } of files) {
      const changed = how === "changed" || activity.files.get(name)?.changed === true;
      activity.files.set(name, { usedAt: activity.steps, changed });
    }
  }
  return activity;
}

/**
 * The exchanges among `kept` that hold current text of the files being worked on, however it was read, newest first
 * and within `maxTokens`. A model that loses this text edits from memory. `exchanges` are all of the context's.
 */
export function workingSet(
  transcript: Transcript,
  exchanges: readonly Unit[],
  kept: readonly Unit[],
  maxTokens: number,
): Unit[] {
  const activity = fileActivity(transcript, exchanges);
  const replaced: string[] = [];
  const isNeeded = ({ name, path, how }: FileUse, tokens: number): boolean => {
    const { usedAt = 0, changed } = activity.files.get(name) ?? {};
    const inUse = activity.steps - usedAt <= (changed ? STEPS_IF_CHANGED + CHEAP_TO_KEEP / tokens : STEPS_IF_ONLY_READ);
    return inUse && how !== "searched" && !replaced.some((later) => later === path || later.endsWith(`/${path}`));
  };
  const chosen: Unit[] = [];
  let left = maxTokens;
  for (const unit of kept.toReversed()) {
    const { files } = traitsOf(unit);
    if (unit.tokens <= left && files.some((file) => isNeeded(file, unit.tokens))) {
      chosen.push(unit);
      left -= unit.tokens;
    }
    for (const file of files) if (file.whole) replaced.push(file.path);
  }
  return chosen;
}
