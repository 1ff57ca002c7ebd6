// Sorts tool work by what it would take to get it back.

import { OUR_TOOLS } from "../../events/names.ts";
import type { AgentMessage, ToolCall, ToolResultMessage } from "../../events/pi-types.ts";
import type { Rules } from "../../reducers/rules.ts";
import { type Invocation, imagesOf, nestedCallsOf, pathOf, textOf } from "../session/messages.ts";
import { callResults, perUnit, type Unit } from "../session/transcript.ts";
import { DOCUMENT_EXTENSION } from "./file-names.ts";
import { commandOf, type FileUse, filesOf, isChange, nameWords, scriptOf } from "./file-uses.ts";
import { matchesPattern, resolvePath } from "./paths.ts";
import type { Script } from "./shell.ts";

/**
 * - `dialog`: the user answered or refused. `skill`: instructions were loaded. `list`: a whole task list.
 * - `happened`: any tool that is not known only to read. `run`: a command that can be run again.
 * - `file`: a read, a write or an edit. `look`: a listing or a search.
 */
export type Kind = "dialog" | "skill" | "list" | "happened" | "run" | "file" | "look";

/** One call, with its result. */
export interface Act {
  /** The history id of the result, or of the reply where there is none. */
  id: string;
  unit: Unit;
  call: ToolCall;
  kind: Kind;
  /** Undefined when the call has no result. */
  output: string | undefined;
  failed: boolean;
  /** The call put a question, and the host saw a dialog open for it. */
  askedUser: boolean;
  images: number;
  /** With resolved paths. */
  files: FileUse[];
  /** The entry of the `keep` setting that names this call's tool, or the file of it that matches one. */
  keptAs: string | undefined;
  /** How the act reads in a record, once that has been worked out. */
  written: { key?: string; line?: string; target?: string };
}

type Reading = Omit<Act, "id" | "unit">;
type Surroundings = Rules["surroundings"];

const SHELL_NAME = /\b(?:(?:ba|z|pw)?sh|(?:power)?shell|exec(?:ute)?|terminal|command|cmd)\b/;
const BACKGROUND = /\b(?:background|bg|detach(?:ed)?|async|job|spawn)\b/;
const STILL_RUNNING = /^.{0,80}\b(?:in (?:the )?background|still running|running with session)/im;
/** A project's own script or target, named for what it does outside. */
const SENDING_SCRIPT =
  /(?:^|[;&|]\s*|\b(?:(?:ba)?sh|node|python3?|make|just|run) +)(?!-)[\w./:-]*(?:notify|send|announce|deploy|publish|release|mail|upload|migrate)/i;
const READING_NAME = /\b(?:read|grep|find|glob|ls|search|fetch)\b/;
/** Whatever else its name says, such a tool does work that would have to be paid for again. */
const WORKER_NAME = /\b(?:(?:sub)?agents?|tasks?|jobs?|research|inbox)\b/;
const SKILL_NAME = /\b(?:skills?|instructions?|guidelines?|playbooks?)\b/;
const SKILL_TEXT = /^\s*(?:<skill\b|#+ *skill\b|---\r?\nname: .*\r?\ndescription:)/i;
const ASKING_NAME = /\b(?:ask|question(?:s|naire)?|confirm|approv(?:e|al)|clarify|interview|elicit|human)\b/;
const USER_RESPONDED =
  /^.{0,40}\b(?:(?:user|operator|human|reviewer)(?: has)? (?:selected|answered|chose|wrote|said|replied|approved|declined|rejected|denied|refused|vetoed|blocked|cancell?ed|requested|does ?n.t want)|(?:blocked|declined|denied|rejected|cancell?ed) by (?:the )?(?:user|operator))|^(?:用户|changes requested)/i;
/** Some tools report a failure as an ordinary result. */
const REPORTS_ERROR = /^\{\s*"(?:status":\s*"error"|error":\s*["{])/;
const CHECKBOX = /^\W{0,4}(?:#?\d+\W{1,2})?(?:\[(?:[ xX✓~-]|pending|completed|done|in.progress)\]|[☐☑✓○])/gm;
const LIST_ITEM = new RegExp(`${CHECKBOX.source}|^\\s*(?:[-*]|#?\\d+[.):]) `, "gm");

const MAX_UNASKED_ANSWER_CHARS = 20_000;
const MAX_ERROR_CHARS = 1000;
/** A result says what it is within this much. */
const OPENING_CHARS = 300;
const ANSWER_OPENING_CHARS = 120;
/** Text is a list when more than this share of its lines are items. */
const LIST_SHARE = 0.5;

function tellsOfAnswer(output: string): boolean {
  return USER_RESPONDED.test(output.slice(0, ANSWER_OPENING_CHARS));
}

function asksUser(call: Invocation): boolean {
  const { question, questions, plan, options, choices } = call.arguments ?? {};
  const offers = [questions, options, choices].some(Array.isArray);
  return offers || typeof (question ?? plan) === "string" || ASKING_NAME.test(nameWords(call));
}

function putsQuestion(call: Invocation): boolean {
  return Object.values(call.arguments ?? {}).some(
    (value) => typeof value === "string" && /^.{0,300}[?？]$/.test(value),
  );
}

function holdsList(call: Invocation, output: string): boolean {
  const isTask = (item: unknown): boolean =>
    typeof item === "object" && ["status", "state", "done", "completed"].some((key) => key in (item ?? {}));
  // One item may be an update to a list that is kept elsewhere.
  const isList = ([key, value]: [string, unknown]): boolean =>
    Array.isArray(value) && (value.length > 1 || /^(?:todos|plan)$/.test(key)) && value.every(isTask);
  // A subagent is a "task" too, and its report may well be in bullets.
  const item = /\btodos?\b/.test(nameWords(call)) ? LIST_ITEM : CHECKBOX;
  const isChecklist = (text: unknown): boolean =>
    typeof text === "string" && (text.match(item)?.length ?? 0) > Math.max(1, text.split("\n").length * LIST_SHARE);
  const given = Object.entries(call.arguments ?? {});
  const keepsTasks = /\b(?:todos?|tasks?|plan|checklist)\b/.test(nameWords(call));
  return given.some(isList) || (keepsTasks && [output, ...given.map(([, value]) => value)].some(isChecklist));
}

function kindOfCommand(call: Invocation, script: Script, output: string): Kind {
  const flags = Object.keys(call.arguments ?? {}).filter((key) => call.arguments?.[key] === true);
  const words = nameWords({ name: [call.name, ...flags].join(" ") });
  const startsJob = BACKGROUND.test(words) || (!script.onlyReads && STILL_RUNNING.test(output.slice(0, OPENING_CHARS)));
  if (startsJob || script.reachesOut || SENDING_SCRIPT.test(commandOf(call) ?? "") || !SHELL_NAME.test(words))
    return "happened";
  return script.onlyReads ? "look" : "run";
}

function loadsSkill(name: string, start: string): boolean {
  return (
    SKILL_NAME.test(name) || SKILL_TEXT.test(start) || (/\b(?:load|activate|use)\b/.test(name) && /^\s*# /.test(start))
  );
}

/** The kinds that a call's shape proves. Undefined for a tool that we know nothing of. */
function knownKind(call: Invocation, output: string, script = scriptOf(call)): Kind | undefined {
  const { pattern, query, url, method = "GET", skill } = call.arguments ?? {};
  if (OUR_TOOLS.includes(call.name)) return "look";
  if (filesOf(call, "", { files: [], onlyReads: true, reachesOut: false }).some(({ how }) => how !== "searched"))
    return "file";
  if (script) return kindOfCommand(call, script, output);
  if (typeof skill === "string" || loadsSkill(nameWords(call), output.slice(0, OPENING_CHARS))) return "skill";
  const seeks = (pathOf(call) ?? pattern ?? query ?? url) !== undefined && method === "GET";
  const reads = READING_NAME.test(nameWords(call)) && !WORKER_NAME.test(nameWords(call));
  return call.name === "ls" || (seeks && reads) ? "look" : undefined;
}

/** Around a tool that we know, a dialog mostly asks for permission, and only a refusal leaves the user's words. */
function isAnswer(call: ToolCall, result: ToolResultMessage, { dialog }: Seen): boolean {
  const output = textOf(result);
  const saysSo = tellsOfAnswer(output);
  if (result.isError) return (dialog || saysSo) && !/^Command (?:exited|timed)/m.test(output);
  if (dialog) return saysSo || putsQuestion(call);
  // Some tools report a refusal as an ordinary result. One that takes a file's new text prints nothing of its own.
  return saysSo && filesOf(call, "").some(({ how }) => how === "written" || how === "edited");
}

function kindOf(call: ToolCall, result: ToolResultMessage, script: Script | undefined, seen: Seen): Kind {
  const output = textOf(result);
  const known = knownKind(call, output, script);
  if (known) return isAnswer(call, result, seen) ? "dialog" : known;
  const responded = seen.dialog || tellsOfAnswer(output);
  // A dialog may also have been a permission that was granted, and the output of what then ran can be of any size.
  if (asksUser(call) || ((responded || putsQuestion(call)) && output.length <= MAX_UNASKED_ANSWER_CHARS))
    return "dialog";
  if (holdsList(call, output)) return "list";
  const nested = nestedCallsOf(result).map((each) => knownKind(each, "") ?? "happened");
  if (nested.length > 0 && !nested.some((kind) => kind === "happened"))
    return nested.includes("skill") ? "skill" : "run";
  return seen.readOnly ? "look" : "happened";
}

/** What the host saw of one call. */
interface Seen {
  dialog: boolean;
  readOnly: boolean;
}

function usesOf(call: ToolCall, result: ToolResultMessage, script: Script | undefined, failed: boolean): FileUse[] {
  const nested = nestedCallsOf(result).filter(({ status }) => status === "ok");
  const direct = filesOf(call, textOf(result), script);
  // A command that fails may have done its first steps; any other call that fails has done nothing.
  const done = direct.map((use): FileUse => {
    if (!failed || use.how === "swept") return use;
    return { how: script && isChange(use) ? "changed" : "searched", path: use.path };
  });
  const printed = (each: Invocation): FileUse[] =>
    filesOf(each, "").map((use) => (use.how === "read" ? { how: "printed", path: use.path } : use));
  return [...done, ...nested.flatMap(printed)];
}

function readAct(
  call: ToolCall,
  result: ToolResultMessage | undefined,
  surroundings: Surroundings,
  dialog: boolean,
): Reading {
  const askedUser = dialog && (asksUser(call) || putsQuestion(call));
  if (!result)
    return {
      call,
      askedUser,
      written: {},
      kind: "run",
      output: undefined,
      failed: false,
      images: 0,
      files: [],
      keptAs: undefined,
    };
  const { cwd, readOnly, keep } = surroundings;
  const output = textOf(result);
  const script = scriptOf(call);
  const kind = kindOf(call, result, script, { dialog, readOnly: readOnly.includes(call.name) });
  const failed = result.isError === true || (!script && output.length < MAX_ERROR_CHARS && REPORTS_ERROR.test(output));
  const uses = kind === "dialog" ? [] : usesOf(call, result, script, failed);
  const files = uses.map((use) => ({ ...use, path: use.path && resolvePath(use.path, cwd) }));
  const matched = files.find(({ how, path }) => how !== "searched" && isKeptFile(path, surroundings))?.path;
  const keptAs = failed ? undefined : (keep.find((entry) => matchesPattern(String(call.name), entry)) ?? matched);
  return { call, askedUser, written: {}, kind, output, failed, images: imagesOf(result).length, files, keptAs };
}

/** By result. Every cut builds its units anew, and would otherwise read all earlier work again. */
const readings = new WeakMap<
  AgentMessage,
  { id: string; surroundings: Surroundings; dialog: boolean; reading: Reading }
>();

function readActs(unit: Unit, { surroundings, observed }: Rules): Act[] {
  const [reply] = unit.items;
  return callResults(unit).map(({ call, result }): Act => {
    const { id, message } = result ?? reply;
    const dialog = observed.get(reply.id)?.dialogs.includes(call.id) === true;
    let known = readings.get(message);
    if (
      known?.reading.call !== call ||
      known.id !== id ||
      known.surroundings !== surroundings ||
      known.dialog !== dialog
    ) {
      known = { id, surroundings, dialog, reading: readAct(call, result?.message, surroundings, dialog) };
      readings.set(message, known);
    }
    return { id, unit, ...known.reading };
  });
}

export function isKeptFile(path: string, { keep, cwd }: Surroundings): boolean {
  return keep.some((pattern) => matchesPattern(path, resolvePath(pattern, cwd)));
}

/** The same for two calls of one tool with the same arguments. */
export function callKeyOf({ call, written }: Act): string {
  written.key ??= `${call.name} ${JSON.stringify(call.arguments)}`;
  return written.key;
}

const cacheOf = perUnit((): { acts?: Act[]; surroundings?: unknown; observed?: unknown } => ({}));

/** The calls of an exchange, in order. */
export function actsOf(unit: Unit, rules: Rules): readonly Act[] {
  const cache = cacheOf(unit);
  const { surroundings } = rules;
  const observed = rules.observed.get(unit.items[0].id);
  if (!cache.acts || cache.surroundings !== surroundings || cache.observed !== observed)
    Object.assign(cache, { acts: readActs(unit, rules), surroundings, observed });
  return cache.acts as Act[];
}

const MAY_LAST = new RegExp(
  `${DOCUMENT_EXTENSION}\\b|\\.(?:mdc|\\w+rules)\\b|[^&>]&(?![&>])|\\b(?:nohup|curl|gh|push|publish|deploy)\\b`,
  "i",
);

/** A quick test for work in the usual tools that touches no instructions and reaches nothing outside. */
export function isRoutine(call: Invocation, { keep }: Surroundings): boolean {
  if (OUR_TOOLS.includes(call.name)) return true;
  const isUsual = keep.length === 0 && /^(?:read|bash|exec|edit|write|grep|find|ls)$/.test(call.name);
  const command = commandOf(call) ?? "";
  return isUsual && !MAY_LAST.test(pathOf(call) ?? command) && !SENDING_SCRIPT.test(command);
}
