// What a call does to files, read from its shape: tools go by many names, and their arguments by few.
import { OUR_TOOLS } from "../../events/names.ts";
import { type Invocation, pathOf } from "../session/messages.ts";
import { joinPath } from "./paths.ts";
import { readScript, type Script, type ShellUse } from "./shell.ts";

export interface Edit {
  oldText: string;
  newText: string;
}

export type FileUse =
  | { how: "read"; path: string; text: string; whole: boolean; fromLine: number }
  | { how: "edited"; path: string; edits: Edit[]; everywhere?: boolean }
  | ShellUse;

/** What `read` adds when it stops early. */
const READ_ON = /\n\n(?:\[|\.{3} \()[^\n]*offset=\d+[^\n]*$/;
const PATCHED_FILE = /^\*\*\* (Add|Update|Delete) File: (.+)\n?((?:(?!\*\*\* \w+ File).*\n?)*)/gm;

/** A tool's name as words, so that `readFile`, `read_file` and `mcp__fs__read` all hold "read". */
export function nameWords({ name }: Invocation): string {
  return String(name)
    .replace(/(?<=[a-z])(?=[A-Z])|[\W_]+/g, " ")
    .toLowerCase();
}

function firstText(...values: unknown[]): string | undefined {
  return values.find((value) => typeof value === "string");
}

export function commandOf(call: Invocation): string | undefined {
  const { command, cmd } = call.arguments ?? {};
  const given = command ?? cmd;
  if (pathOf(call)) return undefined;
  return Array.isArray(given) ? given.slice(/^-l?c$/.test(given[1]) ? 2 : 0).join(" ") : firstText(given);
}

export function scriptOf(call: Invocation): Script | undefined {
  const command = commandOf(call);
  if (command === undefined) return undefined;
  const script = readScript(command);
  const folder = firstText(call.arguments?.workdir, call.arguments?.cwd) ?? "";
  return { ...script, files: script.files.map((use) => ({ ...use, path: use.path && joinPath(folder, use.path) })) };
}

export function editsOf({ arguments: args = {} }: Invocation): Edit[] {
  const edits: Edit[] = [];
  for (const each of [args].concat(args?.edits as typeof args)) {
    const edit = each ?? {};
    const oldText = firstText(edit.oldText, edit.old_string, edit.oldString, edit.old_str);
    const newText = firstText(edit.newText, edit.new_string, edit.newString, edit.new_str);
    if (oldText && newText !== undefined) edits.push({ oldText, newText });
  }
  return edits;
}

/** The format of `apply_patch`, which GPT models use in a tool or in the shell. */
function patchedFiles(call: Invocation): FileUse[] {
  const patch = Object.values(call.arguments ?? {}).find((value) => `${value}`.includes("*** Begin Patch\n"));
  const side = (hunk: string, sign: string): string =>
    hunk
      .split("\n")
      .flatMap((line) => (line[0] === " " || line[0] === sign ? line.slice(1) : []))
      .join("\n");
  return [...String(patch ?? "").matchAll(PATCHED_FILE)].map(([, verb, path = "", body = ""]): FileUse => {
    if (verb === "Add") return { how: "written", path, text: side(body, "+") };
    const edits = body.split(/^@@.*/m).map((hunk) => ({ oldText: side(hunk, "-"), newText: side(hunk, "+") }));
    return verb === "Update"
      ? { how: "edited", path, edits: edits.filter((edit) => edit.oldText) }
      : { how: "changed", path };
  });
}

function useOfPath(call: Invocation, path: string, output: string | undefined): FileUse {
  const { content, file_text, offset, limit, replace_all, replaceAll, command, ...rest } = call.arguments ?? {};
  const words = `${nameWords(call)} ${firstText(command) ?? ""}`;
  const edits = editsOf(call);
  const text = firstText(content, file_text);
  if (edits.length > 0) return { how: "edited", path, edits, everywhere: (replace_all ?? replaceAll) === true };
  if (text !== undefined && /\b(?:write|create)\b/.test(words)) return { how: "written", path, text };
  if (/\b(?:edit|write|replace|patch|insert|append|delete|move)\b/.test(words)) return { how: "changed", path };
  if (output === undefined || !/\b(?:read|view|cat|open)\b/.test(words)) return { how: "searched", path };
  const body = output.replace(READ_ON, "");
  const whole = body === output && !offset && !limit && Object.keys(rest).length === 1;
  return { how: "read", path, text: body, whole, fromLine: Number(offset) || 1 };
}

/** The files of a call that went through. `output` is undefined where a script kept it to itself. */
export function filesOf(call: Invocation, output: string | undefined, script = scriptOf(call)): FileUse[] {
  if (OUR_TOOLS.includes(call.name)) return [];
  const path = pathOf(call);
  if (path) return [useOfPath(call, path, output)];
  const patched = patchedFiles(call);
  return patched.length > 0 ? patched : (script?.files ?? []);
}

export function isChange({ how }: FileUse): boolean {
  return how === "written" || how === "edited" || how === "changed";
}
