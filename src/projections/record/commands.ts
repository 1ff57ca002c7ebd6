import { clip, sliceText } from "../text.ts";

/** Only the two ends of a command can show, and a script may be megabytes long. */
const END_CHARS = 2000;

/** Parts that most commands have, and that say nothing of what one does. */
const NOISE = [
  /^(?:\s*(?:#[^\n]*\n|(?:cd|pushd) +(?:"[^"\n]*"|'[^'\n]*'|(?:\\ |[^\s;&|])+)(?: 2>\S+)? *(?:&&|;|\r?\n)))+(?=\s*\S)/,
  / +(?:2>&1|2> ?\/dev\/null)|\\(?=\r?\n)/g,
  /(?:\| *(?:tail|head|cat)(?: +(?:-[nc] *)?[-+]?\d+)? *)+(?=$|[;&\r\n])/g,
];

/** Ever shorter forms of a command. Each gives up less than the one after it. */
const SHORTENINGS: ((command: string) => string)[] = [
  (command) => command.replace(/\becho (?:"[-=#][^"]*"|'[-=#][^']*'|-{3,}|"") ?(?:&&|;) /g, ""),
  (command) => withoutFolders(command, 2),
  (command) => command.replace(/ \| (?:e?grep|rg)(?: -\w+)* (?:"[^"]*"|'[^']*')(?= ?(?:$|[;&]|\| ))/g, ""),
  (command) => withoutFolders(command, 1),
];

function withoutFolders(command: string, keptParts: number): string {
  return command.replace(/[\p{L}\d_.~@$:+…/\\-]+/gu, (path) => {
    // Go's "/..." and a trailing slash belong to the last name.
    const parts = path.split(/(?<=[\p{L}\d])(?=[/\\](?:\.?[\p{L}\d_@]))/u);
    const short = `…${parts.slice(-keptParts).join("")}`;
    return parts.length > keptParts && short.length < path.length ? short : path;
  });
}

/** Names a command in one line of at most `maxChars`, keeping what tells it from the commands around it. */
export function commandLabel(command: string, maxChars: number): string {
  const ends =
    command.length > 2 * END_CHARS
      ? `${sliceText(command, 0, END_CHARS)}…${sliceText(command, command.length - END_CHARS)}`
      : command;
  let label = NOISE.reduce((text, noise) => text.replace(noise, ""), ends)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  for (const shorten of SHORTENINGS) if (label.length > maxChars) label = shorten(label);
  if (label.length <= maxChars || maxChars < 3) return clip(label, maxChars);
  // The program stands at the start, and the file or the test that it runs usually at the end.
  const startChars = Math.floor(maxChars * 0.45);
  const end = label.slice(label.length - (maxChars - startChars - 1)).replace(/^\p{Cs}/u, "");
  return `${sliceText(label, 0, startChars)}…${end}`.toWellFormed();
}
