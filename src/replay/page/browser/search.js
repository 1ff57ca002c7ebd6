import { cached, callParts, wholeText } from "./replay.js";

/** A shorter line, such as a closing brace, could be from any file. */
const MIN_LINE_CHARS = 16;
/** A record that repeats this share of the lines of a read or a write holds that text. */
const TEXT_SHARE = 0.5;
/** Files have a few lines in common, such as their imports, so fewer than this prove nothing. */
const MIN_SHARED_LINES = 8;
const LINE_NUMBER = /^\s*\d+[\t→:|]/;
const EXCERPT_CHARS = { before: 30, after: 120 };

/** Matches the words as typed, in either case and either Unicode form. It captures, so that `split` keeps the match. */
export function patternOf(query) {
  const literal = (form) => query.normalize(form).replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  return query.trim() ? new RegExp(`(${literal("NFC")}|${literal("NFD")})`, "iu") : undefined;
}

export function findMessages(replay, query) {
  const pattern = patternOf(query);
  return replay.messages.filter(
    ({ id, parts, copyOf }) =>
      copyOf === undefined && (id === query.trim() || parts.some(([, text]) => pattern.test(text))),
  );
}

export function findFiles(replay, query) {
  const pattern = patternOf(query.trim().replaceAll("\\", "/").replace(/^\.\//, ""));
  // Paths are shown from the project's folder, and one may be pasted in full.
  return replay.files.filter(({ path }) => !pattern || pattern.test(path) || query.trim().endsWith(`/${path}`));
}

export function excerptOf(message, pattern) {
  const text = wholeText(message);
  const at = Math.max(0, text.search(pattern));
  const from = Math.max(0, at - EXCERPT_CHARS.before);
  return `${from > 0 ? "…" : ""}${text.slice(from, at + EXCERPT_CHARS.after).toWellFormed()}`;
}

function linesIn(text) {
  const lines = text.split("\n").map((line) => line.replace(LINE_NUMBER, "").trim());
  return new Set(lines.filter((line) => line.length >= MIN_LINE_CHARS));
}

const linesOfRecord = cached((record) => linesIn(wholeText(record)));

/** How much of a file a record repeats. It goes by the lines that they share, whatever the record says of itself. */
function shareIn(record, sources) {
  const shares = sources.map(({ lines, isWhole }) => {
    const shared = lines.intersection(linesOfRecord(record)).size;
    if (isWhole && shared > 0 && shared >= lines.size * TEXT_SHARE) return "text";
    return shared >= MIN_SHARED_LINES && "lines";
  });
  return ["text", "lines"].find((share) => shares.includes(share));
}

/** Lines that are surely this file's: one reply may write several files, and one output may print several. */
function sourcesOf(replay, { uses }) {
  const ownText = ({ message, call, isAlone }) =>
    isAlone
      ? wholeText(call === undefined ? replay.messages[message] : { parts: callParts(replay.messages[message], call) })
      : "";
  return uses.map((use) => ({ lines: linesIn(ownText(use)), isWhole: use.isWhole }));
}

/** The messages that hold a file's `text`, and those that hold only some `lines` of it. */
export const holdersOf = cached((replay, file) => {
  const holding = (uses) => [...new Set(uses.map(({ message }) => replay.messages[message]))];
  const [text, lines] = [true, false].map((whole) => holding(file.uses.filter(({ isWhole }) => isWhole === whole)));
  const name = file.path.split("/").at(-1);
  const naming = replay.records.filter((record) => wholeText(record).includes(name));
  const sources = naming.length > 0 ? sourcesOf(replay, file) : [];
  const records = Object.groupBy(naming, (record) => shareIn(record, sources));
  return { text: text.concat(records.text ?? []), lines: lines.concat(records.lines ?? []) };
});

export const spansOf = (messages) => messages.flatMap((message) => message.spans);
