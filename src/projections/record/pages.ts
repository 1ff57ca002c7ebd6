// The text that tool work brought in, kept up to date: each file's as it stands after the edits, and none that is stale.

import { OUR_TOOLS } from "../../events/names.ts";
import type { Rules } from "../../reducers/rules.ts";
import type { Unit } from "../session/transcript.ts";
import { isBlank } from "../text.ts";
import { type Act, actsOf, callKeyOf } from "./acts.ts";
import { type FileName, fileNameOf } from "./file-names.ts";
import type { Edit, FileUse } from "./file-uses.ts";
import { mayBeSame, nameOf } from "./paths.ts";

/** A shorter line, such as a lone brace, is no sign that two texts overlap. */
const TELLING_LINE_CHARS = 12;
const MIN_OVERLAP_CHARS = 200;
const REFORMATTED = /^(?:(?:re)?formatted|fix(?:ed|ing)) \S+$|^\S+ \d+ms$/gim;

/** The work so far on the files of one name. It goes by name, since a command may spell the path in any way. */
interface Activity {
  readonly name: FileName;
  usedAt: number;
  changed: boolean;
  readonly pages: Set<Page>;
}

/** Text that a log can show in place of the call that brought it. */
export interface Page {
  /** Where it came from. Events name a page by this act's id. */
  readonly act: Act;
  /** `whole` and `part` are the file's own text, `edit` is what an edit put in, and `output` is any other result. */
  readonly form: "whole" | "part" | "edit" | "output";
  readonly paths: readonly string[];
  /** For each path. The shelf keeps them current. */
  readonly files: readonly Activity[];
  fromLine: number | undefined;
  text: string;
  /** The last exchange that changed the text. It is true only from there on. */
  asOf: Unit;
  /** In exchanges: when it came, or was last edited. */
  usedAt: number;
  /** A later act that may have changed the file. */
  doubt: Act | undefined;
}

function removedLines({ oldText, newText }: Edit): string[] {
  return oldText
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= TELLING_LINE_CHARS && !newText.includes(line));
}

function withoutLines(text: string, removed: readonly string[]): string {
  const gone = removed.filter((line) => text.includes(line));
  if (gone.length === 0) return text;
  const lines = text.split("\n").map((line) => (gone.some((each) => line.includes(each)) ? "[…]" : line));
  return lines.filter((line, index) => line !== "[…]" || lines[index - 1] !== line).join("\n");
}

/** The length of the end of `first` with which `second` begins. */
function overlapOf(first: string, second: string): number {
  const at = second.length < MIN_OVERLAP_CHARS ? -1 : first.indexOf(second.slice(0, MIN_OVERLAP_CHARS));
  return at > 0 && second.startsWith(first.slice(at)) ? first.length - at : 0;
}

/** Takes from a part the lines that a later read repeats. */
function withoutOverlap(page: Page, later: string): void {
  const [start, end] = [overlapOf(later, page.text), overlapOf(page.text, later)];
  page.fromLine &&= page.fromLine + page.text.slice(0, start).split("\n").length - 1;
  page.text = page.text.slice(start, page.text.length - end);
}

/** The pages that are current after some exchanges, which it takes in order. */
export class Shelf {
  readonly pages = new Set<Page>();
  /** The exchanges taken so far. */
  steps = 0;
  /** Acts after which text of these files, shown earlier, is out of date. */
  readonly outdating = new Map<Act, string[]>();
  /** Exchanges that hold such text. */
  readonly outdated = new Set<Unit>();
  readonly #activity = new Map<string, Activity>();
  readonly #byCall = new Map<string, Page>();

  /** `withheld` is for an exchange that is hidden, removed or summarized: what it changed is unknown from there on. */
  take(unit: Unit, rules: Rules, withheld: boolean): void {
    this.steps++;
    for (const act of actsOf(unit, rules)) {
      if (withheld) for (const { how, path } of act.files) this.#forget(how === "searched" ? [] : this.pagesOf(path));
      else this.#takeAct(act);
    }
    for (const path of rules.observed.get(unit.items[0].id)?.changed ?? []) {
      const last = actsOf(unit, rules).at(-1);
      if (last) this.#outdate(last, path);
    }
  }

  pagesOf(path: string): Page[] {
    const isSame = (each: string): boolean => mayBeSame(each, path);
    const pages: Page[] = [];
    for (const page of this.#activity.get(nameOf(path))?.pages ?? []) if (page.paths.some(isSame)) pages.push(page);
    return pages;
  }

  #activityOf(path: string): Activity {
    const name = nameOf(path);
    const activity = this.#activity.get(name) ?? {
      name: fileNameOf(name),
      usedAt: 0,
      changed: false,
      pages: new Set<Page>(),
    };
    this.#activity.set(name, activity);
    return activity;
  }

  #takeAct(act: Act): void {
    for (const use of act.files) {
      const activity = this.#activityOf(use.path);
      activity.usedAt = this.steps;
      activity.changed ||= use.how === "edited" || use.how === "written";
      if (act.images === 0) this.#apply(act, use);
    }
    if (act.kind === "file" && !act.keptAs) return;
    // Our own tools' answers give numbers and previews that later rules make false.
    if (OUR_TOOLS.includes(act.call.name)) return;
    if (act.kind === "dialog" || act.files.some((use) => "text" in use || "edits" in use)) return;
    const key = callKeyOf(act);
    const earlier = this.#byCall.get(key);
    if (earlier) this.#forget([earlier]);
    if (act.failed && act.kind !== "run") return;
    const paths = act.files.flatMap(({ how, path }) => (how === "printed" || how === "searched" ? path : []));
    this.#byCall.set(key, this.#add(act, "output", paths, act.output ?? ""));
  }

  #apply(act: Act, use: FileUse): void {
    const { path } = use;
    switch (use.how) {
      case "swept":
        this.#sweep(act, path);
        break;
      case "changed":
        this.#outdate(act, path);
        break;
      case "edited":
        for (const edit of use.edits) this.#edit(act, path, edit, use.everywhere);
        break;
      case "written":
        this.#forget(this.pagesOf(path));
        this.#add(act, "whole", [path], use.text);
        break;
      case "read":
        this.#read(act, use);
        break;
    }
  }

  /** Most runs of a formatter change nothing. The host reports the files that did change, and so may the output. */
  #sweep(act: Act, path: string): void {
    const reported = act.output?.match(REFORMATTED) ?? [];
    for (const page of path ? this.pagesOf(path) : [...this.pages]) {
      const [file] = page.paths;
      if (file && reported.some((line) => line.includes(nameOf(file)))) this.#outdate(act, file);
      else if (file) page.doubt = act;
    }
  }

  #read(act: Act, { path, text, whole, fromLine }: FileUse & { how: "read" }): void {
    // A part that the whole text lacks shows that the file has changed unseen.
    const isReplaced = (page: Page): boolean =>
      whole || (page.form === "whole" ? !page.text.includes(text) : text.includes(page.text));
    const earlier = this.pagesOf(path).filter((page) => page.paths.join() === path);
    this.#forget(earlier.filter(isReplaced));
    for (const page of earlier) if (page.form === "part" && !isReplaced(page)) withoutOverlap(page, text);
    this.#add(act, whole ? "whole" : "part", [path], text, fromLine);
  }

  #edit(act: Act, path: string, edit: Edit, everywhere = false): void {
    const removed = removedLines(edit);
    for (const page of this.pagesOf(path)) {
      // Pi matches an edit whatever the line endings.
      const text = page.text.includes(edit.oldText) ? page.text : page.text.replaceAll("\r\n", "\n");
      const holds = page.form !== "output" && text.includes(edit.oldText);
      const edited = holds
        ? text[everywhere ? "replaceAll" : "replace"](edit.oldText, () => edit.newText)
        : withoutLines(text, removed);
      if (edited !== text) Object.assign(page, { text: edited, asOf: act.unit, usedAt: this.steps });
      if (!holds && page.form === "whole") Object.assign(page, { form: "part" });
    }
    this.#add(act, "edit", [path], edit.newText);
  }

  #outdate(act: Act, path: string): void {
    const pages = this.pagesOf(path);
    if (pages.length > 0) this.outdating.set(act, [...(this.outdating.get(act) ?? []), path]);
    for (const page of pages) this.outdated.add(page.act.unit);
    this.#forget(pages);
  }

  #add(act: Act, form: Page["form"], paths: readonly string[], text: string, fromLine?: number): Page {
    const files = paths.map((path) => this.#activityOf(path));
    const page = { act, form, paths, files, fromLine, text, asOf: act.unit, usedAt: this.steps, doubt: undefined };
    if (isBlank(text)) return page;
    this.pages.add(page);
    for (const file of files) file.pages.add(page);
    return page;
  }

  #forget(pages: readonly Page[]): void {
    for (const page of pages) {
      this.pages.delete(page);
      for (const file of page.files) file.pages.delete(page);
    }
  }
}

/** Leaves out each page whose text a larger one of the same file holds, so that no text is shown twice. */
export function distinct(pages: readonly Page[]): Page[] {
  const held = new Set<Page>();
  for (const [path, group] of Map.groupBy(pages, (page) => page.form !== "output" && page.paths[0])) {
    if (path === false || group.length === 1) continue;
    const larger: Page[] = [];
    for (const page of group.sort((a, b) => b.text.length - a.text.length))
      if (larger.some(({ text }) => text.includes(page.text))) held.add(page);
      else larger.push(page);
  }
  return pages.filter((page) => !held.has(page));
}
