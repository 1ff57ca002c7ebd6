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
const RECENT_DIALOGS = 2;
const RECENT_COMMANDS = 8;
/** No record has room for more acts of one tool. */
const MAX_TURNS = 200;

export interface Work {
  /** Exchanges, oldest first. */
  units: readonly Unit[];
  rules: Rules;
  shelf: Shelf;
  /** Before this position a checkpoint or a summary tells the story, and only what lasts is added to it. */
  detailFrom: number;
  /** From this position on, no checkpoint knows what was done. */
  newsFrom: number;
}

/** Counts, from the newest back, how often each key has come up. */
function turns(): (key: string) => number {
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

function dialogForms(act: Act, turn: number): Form[] {
  const short = dialogOf(act, OLD_QUESTION_CHARS);
  const shortened = shortenedForm(act, short);
  if (turn >= RECENT_DIALOGS) return [{ tier: "words", text: short }];
  const whole = dialogOf(act, Number.POSITIVE_INFINITY);
  return [
    { tier: "plan", text: whole, turn: 1 },
    { tier: "plan", text: short, shortened },
    ...(turn === 0 ? [{ tier: "latest" as const, text: short }] : []),
  ];
}

/** A command's program, or a tool's action. */
function verbOf(act: Act): unknown {
  const { call } = act;
  const { action, op, operation, type, method } = call.arguments ?? {};
  return commandOf(call) === undefined ? (action ?? op ?? operation ?? type ?? method) : labelOf(act).split(" ")[0];
}

/** Tools and their verbs take turns, so that a hundred clicks or polls cannot push out the one job that was started. */
function happenedForms(act: Act, turnOf: (key: string) => number, isNews: boolean): Form[] {
  const turn = turnOf(`tool ${act.call.name}`);
  const verbTurn = turnOf(`verb ${act.call.name} ${verbOf(act)}`);
  if (verbTurn > MAX_TURNS && !isNews) return [];
  const line: Form = { tier: "happened", text: lineOf(act), turn: verbTurn };
  const forms: Form[] = [line];
  if (isNews) forms.push({ ...line, tier: "since" });
  if (turn === 0) forms.push({ ...line, tier: "latest", turn: 1 });
  if (!outgrowsLine(act) || (commandOf(act.call) !== undefined && turn > 0)) return forms;
  const short: Form = { tier: "findings", text: reportOf(act, 0, SHORT_REPORT_CHARS), turn };
  const long: Form = {
    tier: "findings",
    text: reportOf(act, turn > 0 ? 0 : REPORT_CHARS, REPORT_CHARS),
    turn: 4 * turn + 1,
  };
  return [...forms, short, long];
}

function lastingForms(act: Act, turnOf: (key: string) => number, isNews: boolean): Form[] {
  const { kind, call } = act;
  if (kind === "dialog") return dialogForms(act, turnOf(kind));
  if (kind === "happened") return happenedForms(act, turnOf, isNews);
  if (kind !== "list" || act.failed || turnOf(`list ${call.name}`) > 0) return [];
  const text = reportOf(act, LIST_CHARS, LIST_CHARS);
  return [
    { tier: "latest", text },
    { tier: "plan", text, shortened: shortenedForm(act, text) },
  ];
}

/** Two runs are of one command only if all of it is the same, since a label leaves some out. */
function subjectOf(act: Act): string {
  return commandOf(act.call) ?? labelOf(act);
}

function lineForms(act: Act, { shelf }: Work, turnOf: (key: string) => number, isNews: boolean): Form[] {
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
  if (stands && turnOf(`${call.name} ${subject}`) === 0)
    forms.push({ tier: isNews ? "since" : "outcomes", text, turn: isNews ? 3 : 0 });
  return forms;
}

/** Where a checkpoint tells the story, the last few commands still say how things stand. */
function verdictForms(act: Act, turnOf: (key: string) => number): Form[] {
  const isLatest = act.kind === "run" && turnOf(`${act.call.name} ${subjectOf(act)}`) === 0;
  return isLatest && turnOf("command") < RECENT_COMMANDS ? [{ tier: "outcomes", text: lineOf(act) }] : [];
}

function saidPart(unit: Unit): Part[] {
  const [{ id, message }] = unit.items;
  const said = textOf(message).trim().toWellFormed();
  const tier = said.length > REMARK_CHARS ? "replies" : "remarks";
  return said ? [{ id, unit, type: "aside", forms: [{ tier, text: `${id} said: ${said}` }] }] : [];
}

/** The parts of each exchange. */
export function workParts(work: Work): Map<Unit, Part[]> {
  const turnOf = turns();
  const parts = new Map<Unit, Part[]>();
  for (const unit of work.units.toReversed()) {
    const { position } = unit.items[0];
    const isNews = position >= work.newsFrom;
    const inDetail = position >= work.detailFrom;
    const calls = actsOf(unit, work.rules)
      .toReversed()
      .flatMap((act): Part | [] => {
        const forms = [
          ...lastingForms(act, turnOf, isNews),
          ...(inDetail ? lineForms(act, work, turnOf, isNews) : verdictForms(act, turnOf)),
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
