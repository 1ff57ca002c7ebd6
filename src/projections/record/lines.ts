// How one call reads in a record. Nothing here is written as a call, so the model has no shortened call to imitate.
import type { ToolCall } from "../../events/pi-types.ts";
import { pathOf } from "../session/messages.ts";
import { count, fence, isBlank, oneLine, sliceText } from "../text.ts";
import type { Act } from "./acts.ts";
import { commandLabel } from "./commands.ts";
import { commandOf } from "./file-uses.ts";
import { outcomeOf } from "./outcome.ts";
import { bothEnds } from "./quotes.ts";

const TARGET_CHARS = 60;
/** What an act was asked to do, and what came of it, in a line. */
const ACT_CHARS = 200;
/** An answer this short costs less to keep than to fetch again. */
const SHORT_OUTPUT_CHARS = 40;
/** Past this, the line cannot show the arguments, so it also names the entry that holds them. */
const LONG_INPUT_CHARS = 2000;
const MIN_PLAN_CHARS = 500;

/** Arguments as plain words, with no escapes. */
function describe(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value ?? "");
  if (Array.isArray(value)) return value.map((item) => `\n- ${describe(item)}`).join("");
  return Object.entries(value)
    .map(([key, item]) => `${key}: ${describe(item)}`)
    .join(", ");
}

/** The end of a long path tells files apart; its start is the same on every line. */
function pathEnd(path: string): string {
  if (path.length <= TARGET_CHARS) return path;
  const end = sliceText(path, path.length - TARGET_CHARS + 1);
  return `…${/(?:[/\\][^/\\]*){1,3}$/.exec(end)?.[0] ?? end}`;
}

export function targetOf(call: ToolCall): string {
  const command = commandOf(call);
  if (command !== undefined) return commandLabel(command, TARGET_CHARS);
  const { query, pattern, url, action, offset, ...rest } = call.arguments ?? {};
  const path = pathOf(call);
  const named = [action, query, pattern, url].filter((value) => typeof value === "string");
  const asked =
    named.length > 0 || path ? named.join(" ") : Object.values(rest).find((value) => typeof value === "string");
  const where = path ? oneLine(`${pathEnd(path)}${offset ? `:${offset}` : ""}`, 2 * TARGET_CHARS) : "";
  return `${oneLine(String(asked ?? ""), TARGET_CHARS)} ${where}`.trim();
}

function excerpt(text: string, maxChars: number): string {
  return oneLine(bothEnds(text.trim(), maxChars, " … "), maxChars);
}

/** Whether `head` may have dropped the end of the output, and with it the failures that came later. */
function lacksEnd(command: string, output: string): boolean {
  const head = /\| *head(?: +(?:-n *|-)(\d+))?\s*$/.exec(command.slice(-TARGET_CHARS));
  return head !== null && output.trimEnd().split("\n").length >= Number(head[1] ?? 10);
}

/** Says "passed" only on the runner's word. Undefined when nothing is known of how the call went. */
export function verdictOf({ call, kind, output = "", failed, files }: Act): string | undefined {
  const runs = kind === "run" || kind === "happened" || commandOf(call) !== undefined;
  // What a command prints of a source file is no verdict on the command, but a log of a run is that run's.
  const showsSource =
    kind === "look" && files.some(({ path }) => /(?:\.(?!(?:log|out|output|txt)$)\w+|file)$/.test(path));
  if (!failed && (!runs || showsSource)) return undefined;
  const { verdict, detail } = outcomeOf(kind === "file" ? output.replace(/\n<file[\s\S]*/, "") : output, failed);
  if (verdict === "passed" && lacksEnd(commandOf(call) ?? "", output)) return undefined;
  return verdict === "unknown" ? undefined : `${verdict === "failed" ? "FAILED" : verdict}${detail && `: ${detail}`}`;
}

/** Says "ok" only for a file tool, whose lack of an error proves it. */
function resultOf(act: Act): string {
  const { kind, output, failed, images } = act;
  if (output === undefined) return "no result";
  const verdict = verdictOf(act);
  const quoted = (maxChars: number): string => `"${excerpt(output, maxChars)}"`;
  if (verdict) return kind === "happened" && !failed ? `${verdict}; ${quoted(ACT_CHARS)}` : verdict;
  if (kind === "file" && images === 0) return "ok";
  if (/^(?:\([\w ]*no output\))?$/.test(output.trim())) return images > 0 ? count(images, "image") : "no output";
  if (kind === "happened") return quoted(ACT_CHARS);
  const isShort = output.length <= (kind === "run" ? ACT_CHARS : SHORT_OUTPUT_CHARS);
  if (images > 0) return count(images, "image");
  return isShort ? quoted(ACT_CHARS) : count(output.trimEnd().split("\n").length, "line");
}

export function headOf({ id, call }: Act): string {
  return `${id} ${oneLine(String(call.name), TARGET_CHARS)}`;
}

/** The target of the act's call. A command's takes long to work out. */
export function labelOf({ call, written }: Act): string {
  written.target ??= targetOf(call);
  return written.target;
}

function writeLine(act: Act): string {
  const { call, kind, unit } = act;
  const input = JSON.stringify(call.arguments ?? {}).length > LONG_INPUT_CHARS ? ` (input ${unit.items[0].id})` : "";
  const isTool = kind === "happened" && commandOf(call) === undefined;
  const target = isTool ? excerpt(describe(call.arguments), ACT_CHARS) : labelOf(act);
  return `${`${headOf(act)} ${target}`.trim()} → ${resultOf(act)}${input}`.toWellFormed();
}

export function lineOf(act: Act): string {
  act.written.line ??= writeLine(act);
  return act.written.line;
}

/** An act with its arguments and its result, each whole up to a size. */
export function reportOf(act: Act, maxInput: number, maxOutput: number): string {
  const { call, output = "", failed } = act;
  const input = commandOf(call) === undefined ? describe(call.arguments).trim() : labelOf(act);
  const gap = `\n[… all of it: history read ${act.id} …]\n`;
  const result = isBlank(output) ? "" : `\n${fence("output", "", bothEnds(output.trim(), maxOutput, gap))}`;
  const inLine = Math.min(input.length, maxInput) <= ACT_CHARS;
  const asked = inLine ? ` ${excerpt(input, ACT_CHARS)}` : `\n${fence("input", "", bothEnds(input, maxInput, " … "))}`;
  return `${headOf(act)}${failed ? " FAILED" : ""}${asked}${result}`.toWellFormed();
}

/** Whether the act's line leaves out some of what was asked or of what came back. */
export function outgrowsLine({ call, output = "" }: Act): boolean {
  return output.length > ACT_CHARS || (commandOf(call) === undefined && describe(call.arguments).length > ACT_CHARS);
}

/** The answer is whole. A plan that the answer repeats is given once, with the question. */
export function dialogOf(act: Act, maxQuestion: number): string {
  const { call, output = "", unit } = act;
  const repeated = Object.values(call.arguments ?? {}).filter(
    (value) => typeof value === "string" && value.length > MIN_PLAN_CHARS,
  );
  const answer = repeated.reduce<string>((text, value) => text.replace(`${value}`.trim(), "[as above]"), output);
  const gap = `\n[… all of it: history read ${unit.items[0].id} …]\n`;
  const question = fence("asked", "", bothEnds(describe(call.arguments).trim(), maxQuestion, gap));
  return `${headOf(act)}, a dialog\n${question}\n${fence("answer", act.askedUser ? 'from="user"' : "", answer.trim())}`.toWellFormed();
}
