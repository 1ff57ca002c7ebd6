import { HISTORY, NOTES } from "../events/names.ts";
import type { ToolCall } from "../events/pi-types.ts";
import { type Context, callResults, perUnit, type Unit } from "./context.ts";
import { type Invocation, invocationsOf, pathOf, textOf } from "./messages.ts";
import type { View } from "./view.ts";

const PRINTS_FILES = /^(cat|bat|sed|awk|nl|head|tail|less|more|type|Get-Content)$/i;
const SEARCHES_FILES = /^(grep|rg|git|Select-String)$/i;
const FILE_NAME = /^[\w@./\\-]*\w\.[A-Za-z]\w{0,9}$|file$/;
const MAX_COMMAND_CHARS = 2000;
/** Fetching a short answer twice says nothing about whether it is needed. */
const MIN_REFETCH_TOKENS = 250;

/** An edit elsewhere says more that work has moved on than a look around or a test run does. */
const STEPS_PER_EDIT = 3;
/** How many steps after its last use a file still counts as being worked on. */
const STEPS_IF_CHANGED = 25;
const STEPS_IF_ONLY_READ = 20;
/** Small text costs little to carry and a whole request to fetch again, so it stays longer: this many token-steps. */
const CHEAP_TO_KEEP = 10_000;

interface FileUse {
  path: string;
  /** The last part of the path, which is the same however the path was spelled. */
  name: string;
  /** A search shows that a file is in use, but holds too little of it to edit from. */
  how: "changed" | "read" | "searched";
  /** The exchange holds the file's whole text, so it outdates every earlier one. */
  whole: boolean;
}

interface Traits {
  files: FileUse[];
  /** Equal for two exchanges that asked the same thing and got as much back. */
  fetches: string[];
}

function fileUse(path: string, how: FileUse["how"], whole = false): FileUse {
  return { path: path.replace(/^\.\//, ""), name: path.split(/[/\\]/).at(-1) ?? path, how, whole };
}

function filesInCommand(command: string): FileUse[] {
  return command
    .slice(0, MAX_COMMAND_CHARS)
    .split(/[;&|\n]+/)
    .flatMap((part) => {
      const [program = "", ...words] = part.split(/[\s()<>'"=:]+/).filter(Boolean);
      const prints = PRINTS_FILES.test(program) || (program === "git" && words[0] === "show");
      if (!prints && !SEARCHES_FILES.test(program)) return [];
      if (program === "git" && !prints && words[0] !== "diff") return [];
      const how = prints && !words.includes("-i") ? "read" : "searched";
      return words.filter((word) => FILE_NAME.test(word)).map((word) => fileUse(word, how));
    });
}

/** `output` is undefined for a call that failed, or whose output a script kept to itself. */
function filesOf(call: Invocation, output: string | undefined): FileUse[] {
  const { command, cmd, offset, limit } = call.arguments ?? {};
  const shell = command ?? cmd;
  const path = pathOf(call);
  if (!path) return typeof shell === "string" ? filesInCommand(shell) : [];
  if (call.name === "edit" || call.name === "write") {
    return [fileUse(path, "changed", call.name === "write" && output !== undefined)];
  }
  if (call.name === NOTES || /grep|find|search|^ls$/.test(call.name)) return [fileUse(path, "searched")];
  const whole = call.name === "read" && !offset && !limit && output?.slice(-200).includes("offset=") === false;
  return [fileUse(path, "read", whole)];
}

const traitsOf = perUnit((unit): Traits => {
  const pairs = callResults(unit);
  const fetchOf = (call: ToolCall, tokens: number): string[] =>
    tokens >= MIN_REFETCH_TOKENS ? [`${call.name} ${tokens} ${JSON.stringify(call.arguments)}`] : [];
  return {
    files: pairs.flatMap(({ call, result }) => [
      ...filesOf(call, result && !result.message.isError ? textOf(result.message) : undefined),
      ...(result ? invocationsOf(result.message).flatMap((nested) => filesOf(nested, undefined)) : []),
    ]),
    fetches: pairs.flatMap(({ call, result }) => fetchOf(call, result?.tokens ?? 0)),
  };
});

export const loadsSkill = perUnit((unit): boolean =>
  traitsOf(unit).files.some((file) => file.name === "SKILL.md" && file.how === "read"),
);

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

const activities = new WeakMap<Context, Activity>();

function fileActivity(context: Context, exchanges: readonly Unit[]): Activity {
  const activity = activities.get(context) ?? { files: new Map(), steps: 0, newest: { index: 0, stepsBefore: 0 } };
  activities.set(context, activity);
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
  context: Context,
  exchanges: readonly Unit[],
  kept: readonly Unit[],
  maxTokens: number,
): Unit[] {
  const activity = fileActivity(context, exchanges);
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
