// How far a point has got. The folder is the only state, so any run takes up where the last one stopped.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ARMS, type Arm, hashOf, type Point } from "./points.ts";
import {
  answerPrompt,
  candidatesOf,
  gradePrompt,
  type Prompt,
  questionPrompt,
  unattributed,
  wholeText,
} from "./prompts.ts";
import { type Answer, type Grade, type Question, readAnswers, readGrades, readQuestions } from "./replies.ts";

export const REPLY_FILE = "reply.json";
export const MODEL_FILE = "model.txt";
const KEPT_QUESTIONS = "questions.json";

/** One call of a model. */
export interface Step<Reply = unknown> {
  kind: "questions" | "answer" | "grade";
  folder: string;
  prompt: Prompt;
  read(text: string): Reply;
  /** Why the reply in the folder cannot be used. */
  refusal?: string;
}

export type Mark = Question & Record<Arm, { answer: Answer; grade: Grade }>;

export interface Standing {
  point: Point;
  /** The steps that can be taken now. */
  open: Step[];
  /** The arms that have yet to answer, whether or not there are questions. */
  unanswered: readonly Arm[];
  /** Present once every step is done. */
  marks?: Mark[];
  /** Who wrote each reply. */
  models: Partial<Record<"questions" | Arm | "grade", string>>;
  warnings: string[];
}

/** An interrupted write must not leave half a reply. */
export function save(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.tmp`, text);
  renameSync(`${file}.tmp`, file);
}

function textAt(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

/** The step's reply. Without one, the step joins those that are open. */
function replyTo<Reply>(step: Step<Reply>, open: Step[]): Reply | undefined {
  try {
    const text = textAt(join(step.folder, REPLY_FILE));
    if (text !== undefined) return step.read(text);
    open.push(step);
  } catch (error) {
    open.push({ ...step, refusal: (error as Error).message });
  }
  return undefined;
}

/** Once any answer exists, even a stale one, the questions are those that it was given. */
function questionsOf(folder: string, { point, open, warnings }: Standing): Question[] | undefined {
  const prompt = questionPrompt(point.transcript);
  const step: Step<Question[]> = { kind: "questions", folder: join(folder, "questions"), prompt, read: readQuestions };
  const keptFile = join(folder, KEPT_QUESTIONS);
  const isAnswered =
    existsSync(folder) &&
    readdirSync(folder).some((name) => name.startsWith("answer-") && existsSync(join(folder, name, REPLY_FILE)));
  const written = replyTo(step, isAnswered ? [] : open);
  const text =
    written &&
    `${JSON.stringify(
      written.map((each, at) => ({ id: at + 1, ...each })),
      undefined,
      2,
    )}\n`;
  if (!isAnswered) {
    if (text) save(keptFile, text);
    return written;
  }
  const kept = textAt(keptFile);
  if (text && text !== kept) warnings.push("its questions were changed after an answer, and the change is ignored");
  try {
    return readQuestions(kept ?? "");
  } catch (error) {
    const cause = kept === undefined ? "it is missing" : (error as Error).message;
    throw new Error(`${keptFile} cannot be used: ${cause}. Restore it, or delete ${folder} to start the point again.`);
  }
}

export function standingOf(point: Point, out: string): Standing {
  const folder = join(out, point.name);
  const standing: Standing = { point, open: [], unanswered: ARMS, models: {}, warnings: [] };
  const noteModel = (role: keyof Standing["models"], stepFolder: string): void => {
    standing.models[role] = textAt(join(stepFolder, MODEL_FILE))?.trim() || "unnamed";
  };
  // A step's folder is named by its prompt, so a reply can never be taken for that of another context.
  const take = <Reply>(role: Arm | "grade", prompt: Prompt, read: Step<Reply>["read"]): Reply | undefined => {
    const kind = role === "grade" ? role : "answer";
    const stepFolder = join(folder, `${kind}-${hashOf(wholeText(prompt))}`);
    noteModel(role, stepFolder);
    const isOpen = standing.open.some((step) => step.folder === stepFolder);
    return isOpen ? undefined : replyTo({ kind, folder: stepFolder, prompt, read }, standing.open);
  };

  const questions = questionsOf(folder, standing);
  if (!questions) return standing;
  noteModel("questions", join(folder, "questions"));
  const [summary, ledger] = ARMS.map((arm) =>
    take(arm, answerPrompt(point.contexts[arm].text, questions), readAnswers),
  );
  standing.unanswered = ARMS.filter((arm) => !{ summary, ledger }[arm]);
  standing.open.sort((one, other) => one.folder.localeCompare(other.folder));
  if (!summary || !ledger) return standing;

  const candidates = candidatesOf([summary, ledger]);
  const grades =
    candidates.length === 0
      ? []
      : take("grade", gradePrompt(questions, candidates), (text) => readGrades(text, candidates.length));
  if (!grades) return standing;
  const mark = (sheet: readonly Answer[], at: number): Mark[Arm] => {
    const answer = sheet[at] ?? null;
    const index = candidates.findIndex((each) => each.at === at && answer && each.answer === unattributed(answer));
    return { answer, grade: grades[index] ?? "unknown" };
  };
  standing.marks = questions.map((each, at) => ({ ...each, summary: mark(summary, at), ledger: mark(ledger, at) }));
  return standing;
}
