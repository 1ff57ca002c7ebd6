import type { ToolCall } from "../events/pi-types.ts";
import { HISTORY } from "../events/tool-names.ts";
import { callResults, type Unit } from "./context.ts";
import { type Invocation, invocationsOf, pathOf, textOf } from "./messages.ts";

const PRINTS_FILES = /(^|[\s;&|(])(cat|bat|sed|awk|nl|head|tail|less|grep|rg|diff|show|Get-Content|type)\s/;
const FILE_NAME = /^[\w@./\\-]*\w\.[A-Za-z]\w{0,9}$|file$/;
const MAX_COMMAND_CHARS = 2000;
/** Fetching a short answer twice says nothing about whether it is needed. */
const MIN_REFETCH_TOKENS = 250;

interface FileUse {
  path: string;
  /** The last part of the path, which is the same however the path was spelled. */
  name: string;
  changes: boolean;
  /** The exchange holds the file's whole text, so it outdates every earlier one. */
  whole: boolean;
}

interface Traits {
  results: number;
  files: FileUse[];
  /** Equal for two exchanges that asked the same thing and got as much back. */
  fetches: string[];
}

function fileUse(path: string, changes: boolean, whole: boolean): FileUse {
  return { path: path.replace(/^\.\//, ""), name: path.split(/[/\\]/).at(-1) ?? path, changes, whole };
}

function filesOf(call: Invocation, output: string | undefined): FileUse[] {
  const { command, offset, limit } = call.arguments ?? {};
  const path = pathOf(call);
  if (path && (call.name === "edit" || call.name === "write"))
    return [fileUse(path, true, call.name === "write" && output !== undefined)];
  if (path && call.name === "read") {
    const whole = output !== undefined && !offset && !limit && !output.slice(-200).includes("offset=");
    return [fileUse(path, false, whole)];
  }
  const shell = typeof command === "string" ? command.slice(0, MAX_COMMAND_CHARS) : "";
  const words = PRINTS_FILES.test(shell) ? shell.split(/[\s;&|()<>'"=:]+/) : [call.name === "grep" ? (path ?? "") : ""];
  return words.filter((word) => FILE_NAME.test(word)).map((word) => fileUse(word, false, false));
}

const known = new WeakMap<Unit, Traits>();

function traitsOf(unit: Unit): Traits {
  const cached = known.get(unit);
  if (cached?.results === unit.items.length) return cached;
  const pairs = callResults(unit);
  const fetchOf = (call: ToolCall, tokens: number): string[] =>
    tokens >= MIN_REFETCH_TOKENS ? [`${call.name} ${tokens} ${JSON.stringify(call.arguments)}`] : [];
  const traits = {
    results: unit.items.length,
    files: pairs.flatMap(({ call, result }) => [
      ...filesOf(call, result && !result.message.isError ? textOf(result.message) : undefined),
      ...(result ? invocationsOf(result.message).flatMap((nested) => filesOf(nested, undefined)) : []),
    ]),
    fetches: pairs.flatMap(({ call, result }) => fetchOf(call, result?.tokens ?? 0)),
  };
  known.set(unit, traits);
  return traits;
}

export function loadsSkill(unit: Unit): boolean {
  return traitsOf(unit).files.some((file) => file.name === "SKILL.md" && !file.changes);
}

/** Among `kept`, the exchanges that brought back something that had been folded. */
export function fetchedAgain(kept: readonly Unit[], folded: readonly Unit[]): Unit[] {
  const gone = new Set<string>();
  for (const unit of folded) for (const fetch of traitsOf(unit).fetches) gone.add(fetch);
  const readsHistory = (call: Invocation): boolean => call.name === HISTORY && call.arguments?.item_id !== undefined;
  return kept.filter(
    (unit) =>
      traitsOf(unit).fetches.some((fetch) => gone.has(fetch)) ||
      unit.items.some((item) => invocationsOf(item.message).some(readsHistory)),
  );
}

/**
 * The exchanges among `kept` that hold current text of the files used in `lately`, however it was read, newest first
 * and within `maxTokens`. A model that loses this text edits from memory.
 */
export function workingSet(kept: readonly Unit[], lately: readonly Unit[], maxTokens: number): Unit[] {
  const inUse = new Set(lately.flatMap((unit) => traitsOf(unit).files.map((file) => file.name)));
  const replaced: string[] = [];
  const isCurrent = (file: FileUse): boolean =>
    inUse.has(file.name) && !replaced.some((path) => path === file.path || path.endsWith(`/${file.path}`));
  const chosen: Unit[] = [];
  let left = maxTokens;
  for (const unit of kept.toReversed()) {
    const { files } = traitsOf(unit);
    if (unit.tokens <= left && files.some(isCurrent)) {
      chosen.push(unit);
      left -= unit.tokens;
    }
    for (const file of files) if (file.whole) replaced.push(file.path);
  }
  return chosen;
}
