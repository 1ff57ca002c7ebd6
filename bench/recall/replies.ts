// Reads what a model wrote, as people and models save it. A reply that cannot be read throws its cause.
import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";

export const QUESTION_COUNT = 20;
export const KINDS = ["instructions", "decisions", "files", "results", "progress"] as const;
export const GRADES = ["right", "half", "unknown", "wrong"] as const;
export type Grade = (typeof GRADES)[number];

export interface Question {
  kind: (typeof KINDS)[number];
  question: string;
  key: string;
  evidence: string;
}

/** Null is "I do not know". */
export type Answer = string | null;

type Row = Record<string, unknown>;

/** Every JSON list of objects in the text, whatever stands around it, and the fault of the longest broken one. */
function listsIn(text: string): { lists: unknown[][]; fault: string | undefined } {
  const lists: unknown[][] = [];
  let broken = { length: 0, fault: undefined as string | undefined };
  const start = /\[\s*\{/g;
  for (let found = start.exec(text); found; found = start.exec(text)) {
    const errors: ParseError[] = [];
    const tree = parseTree(text.slice(found.index), errors, { allowTrailingComma: true });
    const [error] = errors;
    const isWhole = tree && text[found.index + tree.length - 1] === "]" && !(error && error.offset < tree.length);
    const isClosed = errors.every((each) => printParseErrorCode(each.error) !== "CloseBracketExpected");
    if (isWhole && isClosed) {
      lists.push(getNodeValue(tree));
      start.lastIndex = found.index + tree.length;
    } else if (error && error.offset > broken.length) {
      const line = text.slice(0, found.index + error.offset).split("\n").length;
      const cut = text.includes("]", found.index + error.offset) ? "" : ", and may be cut off";
      broken = { length: error.offset, fault: `line ${line} (${printParseErrorCode(error.error)})${cut}` };
    }
  }
  return { lists, fault: broken.fault };
}

/** The reply's rows in the order of their ids, which must be 1 to `count`. */
function rowsOf(text: string, count: number): Row[] {
  if (text.includes("\0")) throw new Error("it is not UTF-8 text. Save it as UTF-8");
  if (!text.trim()) throw new Error("it is empty");
  const { lists, fault } = listsIn(text);
  // A model may repeat the prompt's example, or its own list.
  const whole = new Map(lists.filter((list) => list.length === count).map((list) => [JSON.stringify(list), list]));
  if (whole.size > 1) throw new Error(`it holds ${whole.size} different lists. Keep one`);
  const [list] = whole.values();
  if (!list && fault) throw new Error(`its JSON is broken at ${fault}`);
  if (lists.length === 0) throw new Error("it holds no JSON list of objects");
  if (!list) throw new Error(`it has ${Math.max(...lists.map(({ length }) => length))} items, and needs ${count}`);
  return Array.from({ length: count }, (_, index) => {
    const row = (list as (Row | null)[]).find((each) => Number(String(each?.id).replace(/^[Q#]/i, "")) === index + 1);
    if (!row) throw new Error(`it has no item with "id": ${index + 1}`);
    return row;
  });
}

function textIn(row: Row, field: string): string {
  const parts = [row[field]].flat();
  const text = parts.every((part) => /string|number|boolean/.test(typeof part)) ? parts.join(", ").trim() : "";
  if (!text) throw new Error(`item ${row.id} has no text in "${field}"`);
  return text;
}

function choiceIn<Choice extends string>(row: Row, field: string, choices: readonly Choice[]): Choice {
  const text = textIn(row, field);
  const choice = choices.find((each) => each === text.toLowerCase());
  if (!choice) throw new Error(`item ${row.id} has "${field}": "${text}", which is none of ${choices.join(", ")}`);
  return choice;
}

export function readQuestions(text: string): Question[] {
  const questions = rowsOf(text, QUESTION_COUNT).map((row) => ({
    kind: choiceIn(row, "kind", KINDS),
    question: textIn(row, "question"),
    key: textIn(row, "key"),
    evidence: textIn(row, "evidence"),
  }));
  const repeat = questions.findIndex((one, at) => questions.findIndex((other) => other.question === one.question) < at);
  if (repeat >= 0) throw new Error(`item ${repeat + 1} repeats an earlier question`);
  return questions;
}

export function readAnswers(text: string): Answer[] {
  return rowsOf(text, QUESTION_COUNT).map((row) =>
    row.answer === null || row.answer === "" ? null : textIn(row, "answer"),
  );
}

export function readGrades(text: string, count: number): Grade[] {
  return rowsOf(text, count).map((row) => choiceIn(row, "grade", GRADES));
}
