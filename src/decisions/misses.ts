// What makes it cheap and harmless when the model acts on a file whose text we took away.
import { actsOf } from "../projections/record/acts.ts";
import { commandOf, type Edit, filesOf } from "../projections/record/file-uses.ts";
import { joinPath, matchesPattern, mayBeSame, nameOf, resolvePath } from "../projections/record/paths.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { callsOf, type Invocation, pathOf } from "../projections/session/messages.ts";
import { isExchange } from "../projections/session/transcript.ts";
import { clip, fence, sum } from "../projections/text.ts";
import { shelfOf } from "./working-set.ts";

const HELD = "[Context manager] Nothing was written";
/** As much as Pi's own `read` returns. */
const MAX_FILE_CHARS = 50_000;
const MAX_EXCERPT_CHARS = 8000;
/** Longer lines before the match would push it out of the excerpt. */
const MAX_LEAD_CHARS = 4000;
const MAX_EXCERPTS = 3;
const SURROUNDING_LINES = 15;

/** A file as it is on disk. */
export interface DiskFile {
  path: string;
  cwd: string;
  text: string;
}

function isFile({ path, cwd }: DiskFile, other: string): boolean {
  return resolvePath(other, cwd) === resolvePath(path, cwd);
}

/** Whether a read's result leaves out some of the lines that it covers. Lines that were only added to do not count. */
export function lacksText(file: DiskFile, read: { text: string; fromLine: number }, limit: number): boolean {
  if (file.text.includes(read.text) || read.text.startsWith("[Line ")) return false;
  const lines = file.text.split("\n").slice(read.fromLine - 1);
  return lines.slice(0, Math.min(limit, read.text.split("\n").length)).some((line) => !read.text.includes(line.trim()));
}

/** Whether a fold, a seal or a new window has taken away an exchange that held text of this file. */
function wasTaken({ branch, view }: Ledger, file: DiskFile): boolean {
  const { cut } = view.transcript;
  const { marks, folded } = view.rules;
  const name = nameOf(resolvePath(file.path));
  const full = joinPath(file.cwd, file.path);
  const depthOf = (path: string): number => path.split("/").length;
  const isInGlob = (glob: string): boolean =>
    matchesPattern(full, glob) && (glob.includes("**") || depthOf(glob) === depthOf(full));
  const holdsText = (call: Invocation): boolean => {
    const command = commandOf(call);
    if (!(pathOf(call) ?? command ?? name).includes(name) && !/[*?]/.test(command ?? "")) return false;
    return filesOf(call, "").some(({ how, path }) =>
      how === "printed"
        ? isFile(file, path) || isInGlob(joinPath(file.cwd, path))
        : /^(?:read|written|edited)$/.test(how) && isFile(file, path),
    );
  };
  // What one of Pi's summaries dropped is gone in stock Pi too.
  const from = branch.cuts.findLast(({ kind }) => kind === "summary")?.keptFrom ?? 0;
  for (let position = branch.entries.length - 1; position >= from; position--) {
    const id = branch.idAt(position);
    const isOut = position < (cut?.keptFrom ?? 0) || folded.has(id);
    const message = isOut && !marks.has(id) ? branch.messageAt(position) : undefined;
    if (message && callsOf(message).some(holdsText)) return true;
  }
  return false;
}

/** Whether the model has the file's text in front of it, or was given it when an earlier write was held. */
function isInView({ view }: Ledger, file: DiskFile): boolean {
  const { fates, rules, transcript } = view;
  const path = resolvePath(file.path, rules.surroundings.cwd);
  const shown = shelfOf(view)
    .pagesOf(path)
    .filter(({ act }) => !fates.has(act.unit) || rules.shown?.pages.has(act.id));
  if (shown.some(({ form, text }) => form === "whole" || text.includes(file.text.trim()))) return true;
  return transcript.units
    .filter((unit) => isExchange(unit) && !fates.has(unit))
    .slice(0, -1)
    .flatMap((unit) => actsOf(unit, rules))
    .some(({ output, files }) => output?.startsWith(HELD) && files.some((use) => mayBeSame(use.path, path)));
}

/** The answer that takes the place of a write which would destroy text that the model no longer sees. */
export function holdWrite(ledger: Ledger, file: DiskFile, content: string): string | undefined {
  if (content.includes(file.text.trim()) || isInView(ledger, file) || !wasTaken(ledger, file)) return undefined;
  const why = `${HELD}: the text of ${file.path} had left your context, and this write would replace all of it.`;
  if (ledger.state.redacts) return `${why} Read it first; a second write goes through.`;
  const rest = file.text.length > MAX_FILE_CHARS ? " It is cut short; read the rest." : "";
  return (
    `${why} Here it is as it stands.${rest} Edit it, or write again; a second write goes through.\n` +
    fence("file", "", clip(file.text, MAX_FILE_CHARS))
  );
}

function wordsOf(text: string): Set<string> {
  return new Set(text.match(/\w+|[^\s\p{ASCII}]/gu));
}

/** The first line of the stretch that shares most with `wanted`. A rare word counts for more than a common one. */
function nearestLine(lines: readonly string[], wanted: string, length: number): number {
  const sought = wordsOf(wanted);
  const shared = lines.map((line) => [...wordsOf(line)].filter((word) => sought.has(word)));
  const uses = Map.groupBy(shared.flat(), (word) => word);
  const scores = shared.map((words) => sum(words, (word) => 1 / (uses.get(word)?.length ?? 1)));
  const best = { line: 0, score: 0 };
  let score = 0;
  for (const [index, each] of scores.entries()) {
    score += each - (scores[index - length] ?? 0);
    if (score > best.score) Object.assign(best, { line: Math.max(0, index - length + 1), score });
  }
  return best.line;
}

/** Where an edit that failed was probably aimed: at each of several matches, or at the nearest thing to one. */
function aimsOf(text: string, lines: readonly string[], oldText: string): { line: number; length: number }[] {
  const length = oldText.split("\n").length;
  const before = text.split(oldText, MAX_EXCERPTS + 1).slice(0, -1);
  if (before.length === 0) return [{ line: nearestLine(lines, oldText, length), length }];
  const lineOf = (index: number): number =>
    before
      .slice(0, index + 1)
      .join(oldText)
      .split("\n").length - 1;
  return before.length > 1 ? before.map((_, index) => ({ line: lineOf(index), length })) : [];
}

/** What is added to the error of an edit, so that the retry needs no read. */
export function textForRetry(ledger: Ledger, file: DiskFile, edits: readonly Edit[]): string | undefined {
  if (ledger.state.redacts || !wasTaken(ledger, file)) return undefined;
  const text = file.text.replaceAll("\r\n", "\n");
  const lines = text.split("\n");
  const aims = edits
    .flatMap(({ oldText }) => aimsOf(text, lines, oldText.replaceAll("\r\n", "\n")))
    .slice(0, MAX_EXCERPTS);
  let shownTo = 0;
  const excerpts = aims
    .sort((a, b) => a.line - b.line)
    .flatMap(({ line, length }) => {
      const lead = lines.slice(Math.max(0, line - SURROUNDING_LINES), line).join("").length < MAX_LEAD_CHARS;
      const from = Math.max(shownTo, line - (lead ? SURROUNDING_LINES : 0));
      shownTo = Math.max(shownTo, Math.min(lines.length, line + length + SURROUNDING_LINES));
      const excerpt = clip(lines.slice(from, shownTo).join("\n"), MAX_EXCERPT_CHARS);
      return from < shownTo ? fence("file", `lines="${from + 1}-${shownTo}"`, excerpt) : [];
    });
  if (excerpts.length === 0) return undefined;
  return [`[Context manager] The current text of ${file.path} around the nearest match:`, ...excerpts].join("\n");
}
