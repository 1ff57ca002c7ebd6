// Writes a step as files, so that any model, or an agent with a file viewer, can take it.
import { globSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { wholeText } from "./prompts.ts";
import { REPLY_FILE, type Step, save } from "./steps.ts";

/** File viewers cut off long lines and long files. */
const LONG_LINE = /[^\n]{1000}(?=[^\n])/gu;
const PART_CHARS = 88_000;
/** A viewer puts a number before each line. */
const LINE_NUMBER_CHARS = 8;

export interface Written {
  file: string;
  parts: number;
  chars: number;
}

const wrapped = (text: string): string =>
  text
    .split("\n")
    .map((line) => (line.length > 1000 ? line.replace(LONG_LINE, "$&↩\n") : line))
    .join("\n");

function partsOf(text: string): string[] {
  const parts: string[][] = [];
  let room = 0;
  for (const line of wrapped(text).split("\n")) {
    const chars = line.length + LINE_NUMBER_CHARS;
    if (chars > room) {
      parts.push([]);
      room = PART_CHARS;
    }
    parts.at(-1)?.push(line);
    room -= chars;
  }
  return parts.map((lines) => lines.join("\n"));
}

export function writePrompt({ folder, prompt }: Step): Written {
  const file = join(folder, "prompt.md");
  const manners =
    "Open no file that is not named here, and run or search nothing. A line that ends in ↩ goes on in the next.";
  const delivery = `Write that list, and nothing else, to the file ${join(folder, REPLY_FILE)}
If you cannot write files, give it as your reply, to be saved there.`;
  const promptWith = (material: string): string =>
    wrapped(wholeText({ opening: `${prompt.opening}\n${manners}`, material, task: `${prompt.task}\n\n${delivery}` }));

  const whole = promptWith(prompt.material);
  const parts = partsOf(whole).length > 1 ? partsOf(prompt.material) : [];
  const partFile = (index: number): string => join(folder, `part-${String(index + 1).padStart(2, "0")}.md`);
  for (const [index, part] of parts.entries()) {
    const place = `part ${index + 1} of ${parts.length}`;
    save(partFile(index), `[Start of ${place}. The task is in prompt.md.]\n${part}\n[End of ${place}.]\n`);
  }
  const contents = `The material is in ${parts.length} files. Read each to its end, in this order, before you write:
${parts.map((_, index) => partFile(index)).join("\n")}`;
  const text = parts.length > 0 ? promptWith(contents) : whole;
  save(file, text);
  return { file, parts: parts.length, chars: text.length + parts.join("").length };
}

/** Leaves only the prompts that still want a reply. Replies stay, and count again if their prompt comes back. */
export function clearPrompts(pointFolder: string, open: readonly Step[]): void {
  for (const name of globSync("{questions,answer-*,grade-*}/{prompt,part-*}.md", { cwd: pointFolder })) {
    const file = join(pointFolder, name);
    if (!open.some(({ folder }) => folder === dirname(file))) rmSync(file);
  }
}
