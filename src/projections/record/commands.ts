import { clip, sliceText } from "../text.ts";

/** Only the two ends of a command can show, and a script may be megabytes long. */
const END_CHARS = 2000;

/** Parts that most commands have, and that say nothing of what one does. */
const NOISE = [
  /^(?:\s*(?:#[^\n]*\n|(?:cd|pushd) +(?:"[^"\n]*"|'[^'\n]*'|(?:\\ |[^\s;&|])+)(?: 2>\S+)? *(?:&&|;|\r?\n)))+(?=\s*\S)/,
  / +(?:2>&1|2> ?\/dev\/null)|\\(?=\r?\n)/g,
  /(?:\| *(?:tail|head|cat)(?: +(?:-[nc] *)?[-+]?\d+)? *)+(?=$|[;&\r\n])/g,
];

const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;
/** A flag that picks what is run is as telling as a file. */
const SELECTOR = /^--?(?:[kt]|run|(?:test-?)?(?:name|path)[\w-]*|filter|grep|tests?|spec|only|example|Dtest)(?:=|$)/i;
const SETTING = /^(?:--?[a-z]|(?:\$env:)?[A-Z_]+=)/i;
const FILE = /[\p{L}\d]\.[a-z]\w{0,5}(?:$|:)/u;
/** Shorter flags, as in `rm -rf` or `sed -i`, say more than the room that they would free. */
const MIN_DROPPED_CHARS = 5;
/** Of a label that loses its middle, this share is the start. */
const START_SHARE = 0.45;

/** Ever shorter forms of a command. Each gives up less than the one after it. */
const SHORTENINGS: ((command: string, maxChars: number) => string)[] = [
  (command) => command.replace(/\becho (?:"[-=#][^"]*"|'[-=#][^']*'|-{3,}|"") ?(?:&&|;) /g, ""),
  (command) => withoutFolders(command, 2),
  (command) => command.replace(/ \| (?:e?grep|rg)(?: -\w+)* (?:"[^"]*"|'[^']*')(?= ?(?:$|[;&]|\| ))/g, ""),
  withoutSettings,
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

/** Drops runs of flags and variables, the longest first, until the command fits. */
function withoutSettings(command: string, maxChars: number): string {
  const parts: { text: string; isSetting: boolean }[] = [];
  for (const text of command.match(WORD) ?? []) {
    const isSetting = SETTING.test(text) && !SELECTOR.test(text) && !FILE.test(text);
    const last = parts.at(-1);
    if (isSetting && last?.isSetting) last.text += ` ${text}`;
    else parts.push({ text, isSetting });
  }
  let excess = command.length - maxChars;
  const settings = parts.filter(({ text, isSetting }) => isSetting && text.length >= MIN_DROPPED_CHARS);
  for (const part of settings.sort((a, b) => b.text.length - a.text.length)) {
    if (excess <= 0) break;
    excess -= part.text.length - 1;
    part.text = "…";
  }
  return parts.map(({ text }) => text).join(" ");
}

/** Where the last words that name a test, or else a file, end. */
function subjectEnd(command: string): number {
  const words = [...command.matchAll(WORD)];
  const selects = (word = ""): boolean => SELECTOR.test(word);
  const subject =
    words.findLast(([word], index) => (word.includes("=") && selects(word)) || selects(words[index - 1]?.[0])) ??
    words.findLast(([word]) => FILE.test(word));
  return subject ? subject.index + subject[0].length : 0;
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
  for (const shorten of SHORTENINGS) if (label.length > maxChars) label = shorten(label, maxChars);
  if (label.length <= maxChars || maxChars < 3) return clip(label, maxChars);
  // The program stands at the start, and the file or the test that it runs usually at the end.
  const startChars = Math.floor(maxChars * START_SHARE);
  const endChars = maxChars - startChars - 1;
  const subjectAt = subjectEnd(label);
  if (subjectAt > startChars && subjectAt < label.length - endChars / 2) {
    if (subjectAt < maxChars) return clip(label, maxChars);
    label = `${label.slice(0, subjectAt)}…`;
  }
  const end = label.slice(label.length - endChars).replace(/^\p{Cs}/u, "");
  return `${sliceText(label, 0, startChars)}…${end}`.toWellFormed();
}
