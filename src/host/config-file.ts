import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type * as Jsonc from "jsonc-parser";
import { getAgentDir } from "../pi.ts";
import { messageOf } from "../projections/text.ts";

/** Loaded on first use: most users have neither file. */
// biome-ignore lint/style/noCommonJs: the settings parser is a seam
const jsonc = (): typeof Jsonc => require("jsonc-parser");

export type JsonObject = Record<string, unknown>;

/** Where users of pi-notes-compaction already keep these files. */
export function configPath(name: string): string {
  return resolve(getAgentDir(), "notes-compaction", name);
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function readText(path: string): string {
  return existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : "";
}

function parseObject(text: string): JsonObject {
  if (text === "") return {};
  const { parse, printParseErrorCode } = jsonc();
  const errors: Jsonc.ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new Error(`it is not UTF-8 JSON (${printParseErrorCode(error.error)} on line ${line})`);
  }
  if (!isJsonObject(value)) throw new Error("it must hold one JSON object");
  return value;
}

/** A missing or empty file is an empty object. People type these files, so comments and trailing commas pass. */
export function readConfig(path: string): { value: JsonObject; problem?: string } {
  try {
    return { value: parseObject(readText(path)) };
  } catch (error) {
    return { value: {}, problem: `${path} is ignored: ${messageOf(error)}.` };
  }
}

/** Sets keys atomically, and keeps the rest of the text. Throws, changing nothing, on a file that does not parse. */
export function updateConfig(path: string, changes: JsonObject): void {
  try {
    const { applyEdits, modify } = jsonc();
    let text = readText(path);
    parseObject(text);
    for (const [key, value] of Object.entries(changes)) {
      text = applyEdits(text, modify(text, [key], value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
    }
    const saved = parseObject(text);
    const shadowed = Object.keys(changes).find((key) => JSON.stringify(saved[key]) !== JSON.stringify(changes[key]));
    if (shadowed) throw new Error(`it has the key "${shadowed}" twice`);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // Renaming over a link would cut the file off from the user's dotfiles.
    const target = existsSync(path) ? realpathSync(path) : path;
    const temporary = `${target}.${process.pid}.tmp`;
    writeFileSync(temporary, text.endsWith("\n") ? text : `${text}\n`, { mode: 0o600 });
    renameSync(temporary, target);
  } catch (error) {
    throw new Error(`${path} was not changed: ${messageOf(error)}.`, { cause: error });
  }
}
