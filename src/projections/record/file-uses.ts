import { NOTES } from "../../events/names.ts";
import type { ToolCall } from "../../events/pi-types.ts";
import { type Invocation, invocationsOf, pathOf, textOf } from "../session/messages.ts";
import { callResults, perUnit } from "../session/transcript.ts";

const PRINTS_FILES = /^(cat|bat|sed|awk|nl|head|tail|less|more|type|Get-Content)$/i;
const SEARCHES_FILES = /^(grep|rg|git|Select-String)$/i;
const FILE_NAME = /^[\w@./\\-]*\w\.[A-Za-z]\w{0,9}$|file$/;
const MAX_COMMAND_CHARS = 2000;
/** Fetching a short answer twice says nothing about whether it is needed. */
const MIN_REFETCH_TOKENS = 250;

export interface FileUse {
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

export const traitsOf = perUnit((unit): Traits => {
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
