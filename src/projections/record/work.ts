// The parts of a record that come from tool work.
import { OUR_TOOLS } from "../../events/names.ts";
import type { Rules } from "../../reducers/rules.ts";
import { textOf } from "../session/messages.ts";
import type { Unit } from "../session/transcript.ts";
import { fence, oneLine } from "../text.ts";
import { type Act, actsOf } from "./acts.ts";
import { commandOf, isChange } from "./file-uses.ts";
import { dialogOf, headOf, labelOf, lineOf, outgrowsLine, reportOf } from "./lines.ts";
import type { Page, Shelf } from "./pages.ts";
import { shortenedBy } from "./quotes.ts";
import type { Form, Part } from "./writer.ts";

/** Longer than this, what the agent says along with a call is a reply in its own right, such as a plan. */
const REMARK_CHARS = 400;
/** How much of a long result is kept, with room and without. A report's finding stands at its end. */
const REPORT_CHARS = 1800;
const SHORT_REPORT_CHARS = 600;
const MAX_PATH_CHARS = 300;
const LIST_CHARS = 6000;
/** Of a question that was settled long ago. */
const OLD_QUESTION_CHARS = 1500;
/** With little room, the user's last answer goes first: the agent can write its list again. */
const LATEST_RANK = { answer: 0, list: 1, act: 2 };
const RECENT_DIALOGS = 2;
const RECENT_COMMANDS = 8;
/** No record has room for more. */
const MAX_ACTS_OF_A_VERB = 200;
/** A result's long form waits for the short forms of this many older results. */
const LONG_FORM_DELAY = 4;
/** In the work since a checkpoint, what happened outside goes ahead of outcomes that can be had again. */
const REPEATABLE_RANK = 3;

export interface Work {
  /** Exchanges, oldest first. */
  units: readonly Unit[];
  rules: Rules;
  shelf: Shelf;
  /** Before this position a checkpoint or a summary covers the work, so only what cannot be fetched again is kept. */
  detailFrom: number;
  /** From this position on, no checkpoint knows what was done. */
  newsFrom: number;
}

/** Is asked from the newest act back, and gives how many later acts had the same key. */
type CountLater = (key: string) => number;

function counter(): CountLater {
  const seen = new Map<string, number>();
  return (key) => {
    seen.set(key, (seen.get(key) ?? -1) + 1);
    return seen.get(key) as number;
  };
}

function shortenedForm(act: Act, form: string): Form["shortened"] {
  const text = form.slice(headOf(act).length).replace(/^,? ?/, "");
  return shortenedBy(`${headOf(act)}\n`, "output", { attributes: "", text, pointer: `history read ${act.id}` });
}

function dialogForms(act: Act, later: number): Form[] {
  const short = dialogOf(act, OLD_QUESTION_CHARS);
  const shortened = shortenedForm(act, short);
  if (later >= RECENT_DIALOGS) return [{ tier: "words", text: short }];
  const whole = dialogOf(act, Number.POSITIVE_INFINITY);
  return [
    { tier: "plan", text: whole, rank: 1 },
    { tier: "plan", text: short, shortened },
    ...(later === 0 ? [{ tier: "latest" as const, text: short, rank: LATEST_RANK.answer }] : []),
  ];
}

/** A command's program, or a tool's action. */
function verbOf(act: Act): unknown {
  const { call } = act;
  const { action, op, operation, type, method } = call.arguments ?? {};
  return commandOf(call) === undefined ? (action ?? op ?? operation ?? type ?? method) : labelOf(act).split(" ")[0];
}

/** Tools and their verbs take turns, so that a hundred clicks or polls cannot push out the one job that was started. */
function happenedForms(act: Act, countLater: CountLater, isNews: boolean): Form[] {
  const later = countLater(`tool ${act.call.name}`);
  const laterOfVerb = countLater(`verb ${act.call.name} ${verbOf(act)}`);
  if (laterOfVerb > MAX_ACTS_OF_A_VERB && !isNews) return [];
  const line: Form = { tier: "happened", text: lineOf(act), rank: laterOfVerb };
  const forms: Form[] = [line];
  if (isNews) forms.push({ ...line, tier: "since" });
  if (later === 0) forms.push({ ...line, tier: "latest", rank: LATEST_RANK.act });
  if (!outgrowsLine(act) || (commandOf(act.call) !== undefined && later > 0)) return forms;
  const short: Form = { tier: "findings", text: reportOf(act, 0, SHORT_REPORT_CHARS), rank: later };
  const long: Form = {
    tier: "findings",
    text: reportOf(act, later > 0 ? 0 : REPORT_CHARS, REPORT_CHARS),
    rank: LONG_FORM_DELAY * later + 1,
  };
  return [...forms, short, long];
}

function lastingForms(act: Act, countLater: CountLater, isNews: boolean): Form[] {
  const { kind, call } = act;
  if (kind === "dialog") return dialogForms(act, countLater(kind));
  if (kind === "happened") return happenedForms(act, countLater, isNews);
  if (kind !== "list" || act.failed || countLater(`list ${call.name}`) > 0) return [];
  const text = reportOf(act, LIST_CHARS, LIST_CHARS);
  return [
    { tier: "latest", text, rank: LATEST_RANK.list },
    { tier: "plan", text, shortened: shortenedForm(act, text) },
  ];
}

/** Two runs are of one command only if all of it is the same, since a label leaves some out. */
function subjectOf(act: Act): string {
  return commandOf(act.call) ?? labelOf(act);
}

function lineForms(act: Act, { shelf }: Work, countLater: CountLater, isNews: boolean): Form[] {
  const { kind, call, files } = act;
  // The checkpoint and the rollover speak for themselves.
  if (kind === "dialog" || (isNews && OUR_TOOLS.includes(call.name))) return [];
  const outdated = shelf.outdating.get(act);
  const line = kind === "list" ? `${headOf(act)} → ${act.failed ? "FAILED" : "a list, since replaced"}` : lineOf(act);
  const text = outdated ? `${line} (earlier text of ${outdated.join(", ")} is out of date)` : line;
  const forms: Form[] = [{ tier: "progress", text }];
  // The latest run of a command, and the latest change to a file, say how things stand.
  const stands = kind === "run" || outdated || files.some(isChange);
  const subject = kind === "file" ? files[0]?.path : subjectOf(act);
  if (stands && countLater(`${call.name} ${subject}`) === 0)
    forms.push({ tier: isNews ? "since" : "outcomes", text, rank: isNews ? REPEATABLE_RANK : 0 });
  return forms;
}

/** Even where a checkpoint covers the work, the verdicts of the last few commands are kept. */
function verdictForms(act: Act, countLater: CountLater): Form[] {
  const isLatest = act.kind === "run" && countLater(`${act.call.name} ${subjectOf(act)}`) === 0;
  return isLatest && countLater("command") < RECENT_COMMANDS ? [{ tier: "outcomes", text: lineOf(act) }] : [];
}

function saidPart(unit: Unit): Part[] {
  const [{ id, message }] = unit.items;
  const said = textOf(message).trim().toWellFormed();
  const tier = said.length > REMARK_CHARS ? "replies" : "remarks";
  return said ? [{ id, unit, type: "aside", forms: [{ tier, text: `${id} said: ${said}` }] }] : [];
}

/** The parts of each exchange. */
export function workParts(work: Work): Map<Unit, Part[]> {
  const countLater = counter();
  const parts = new Map<Unit, Part[]>();
  for (const unit of work.units.toReversed()) {
    const { position } = unit.items[0];
    const isNews = position >= work.newsFrom;
    const inDetail = position >= work.detailFrom;
    const calls = actsOf(unit, work.rules)
      .toReversed()
      .flatMap((act): Part | [] => {
        const forms = [
          ...lastingForms(act, countLater, isNews),
          ...(inDetail ? lineForms(act, work, countLater, isNews) : verdictForms(act, countLater)),
        ];
        return forms.length > 0 ? { id: act.id, unit, type: "call", forms } : [];
      });
    parts.set(unit, [...(inDetail ? saidPart(unit) : []), ...calls.reverse()]);
  }
  return parts;
}

/** The line that introduces a page, and that names it when its text is left out. */
export function pageTitle({ act, form, paths: [path = ""], fromLine, asOf, doubt }: Page): string {
  const extent = { whole: "", part: `, from about line ${fromLine ?? 1}`, edit: ", edited parts", output: "" }[form];
  const what = form === "output" ? lineOf(act) : `${act.id} ${oneLine(path, MAX_PATH_CHARS)}${extent}`;
  const edited = asOf === act.unit || form === "edit" ? "" : ", as edited";
  return `${what}${edited}${doubt ? ` (may be out of date after ${doubt.id} ${oneLine(labelOf(doubt), 24)})` : ""}`;
}

/** One page, or all that edits put into one file. */
export function pageText(pages: readonly Page[]): string {
  const last = pages.at(-1) as Page;
  const text = pages.map((page) => page.text).join("\n[…]\n");
  return `${pageTitle(last)}\n${fence(last.form === "output" ? "output" : "file", "", text.toWellFormed())}`;
}
