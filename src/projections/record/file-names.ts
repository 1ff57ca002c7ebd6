// What a file's name says about it.
import { nameOf } from "./paths.ts";

export const DOCUMENT_EXTENSION = "\\.(?:mdx?|markdown|txt|rst|adoc|org|tex|pdf|feature)";
const DOCUMENT = new RegExp(`${DOCUMENT_EXTENSION}$`, "i");
/** Such as SPEC or TODO. */
const BARE_DOCUMENT = /^[A-Z_]{4,}$/;
const INSTRUCTION_FILE =
  /^(?:(?:SKILL|AGENTS?|CLAUDE|GEMINI|QWEN|copilot-instructions)(?:\.\w+)?\.md|\.\w+rules|.*\.mdc)$/i;

export function holdsInstructions(path: string): boolean {
  return INSTRUCTION_FILE.test(nameOf(path));
}

export function isDocument(path: string): boolean {
  return DOCUMENT.test(path) || BARE_DOCUMENT.test(nameOf(path));
}

/** A name, made ready to be looked for in every request. */
export interface FileName {
  readonly upperCase: string;
  /** A document or an instruction file, which counts whether or not the task in hand spells out its name. */
  readonly isProse: boolean;
}

export function fileNameOf(name: string): FileName {
  return { upperCase: name.toUpperCase(), isProse: isDocument(name) || holdsInstructions(name) };
}

/** A file goes by its name in any case. A document also goes by its folder, and by its stem: "the design doc". */
export function namePattern(path: string): RegExp | undefined {
  const [name = "", folder] = path
    .split("/")
    .reverse()
    .map((part) => part.replace(/[^\w\P{ASCII}]/gu, "\\$&"));
  if (BARE_DOCUMENT.test(name)) return new RegExp(`\\b${name}\\b`);
  if (!name.includes(".")) return undefined;
  const stem = name.replace(/\\\.\w+$/, "");
  const others = DOCUMENT.test(path) ? [`\\bthe ${stem}\\b`, ...(folder ? [`\\b${folder}[/\\\\](?![\\w.])`] : [])] : [];
  return new RegExp([name, ...others].join("|"), "i");
}
