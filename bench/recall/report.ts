// The scores, as Markdown.
import { count, formatNumber, oneLine, sum } from "../../src/projections/text.ts";
import type { Arm } from "./points.ts";
import { GRADES, type Grade, KINDS } from "./replies.ts";
import type { Mark, Standing } from "./steps.ts";

const CREDIT: Record<Grade, number> = { right: 1, half: 0.5, unknown: 0, wrong: 0 };
const TARGET_SHARE = 0.9;
const NAMES: Record<Arm, string> = { summary: "real summary", ledger: "pi-context-ledger" };

const marksOf = (standings: readonly Standing[]): Mark[] => standings.flatMap(({ marks }) => marks ?? []);
const score = (marks: readonly Mark[], arm: Arm): number => sum(marks, (mark) => CREDIT[mark[arm].grade]);
const tally = (marks: readonly Mark[], arm: Arm, grade: Grade): number =>
  marks.filter((mark) => mark[arm].grade === grade).length;
const share = (marks: readonly Mark[], arm: Arm): string => `${((100 * score(marks, arm)) / marks.length).toFixed(1)}%`;
const meanTokens = (standings: readonly Standing[], arm: Arm): string =>
  formatNumber(sum(standings, ({ point }) => point.contexts[arm].tokens) / standings.length);

/** Recordings and replies are other people's text, and stay text in Markdown. */
const plain = (text: string): string => oneLine(text, 400).replace(/[\\`*_<[|]/g, "\\$&");

function table(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  return [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");
}

const COMPARED = ["questions", "summary: score", "ledger: score", "summary: wrong", "ledger: wrong"];
const compared = (marks: readonly Mark[]): (string | number)[] => [
  marks.length,
  share(marks, "summary"),
  share(marks, "ledger"),
  tally(marks, "summary", "wrong"),
  tally(marks, "ledger", "wrong"),
];

function targets(marks: readonly Mark[], recordings: readonly [string, Standing[]][]): string {
  const below = recordings.filter(([, each]) => score(marksOf(each), "ledger") < score(marksOf(each), "summary"));
  const aims: [string, boolean][] = [
    [`${100 * TARGET_SHARE}% or more`, score(marks, "ledger") >= TARGET_SHARE * marks.length],
    ["No more wrong answers than the summaries", tally(marks, "ledger", "wrong") <= tally(marks, "summary", "wrong")],
    ["No recording below its summaries", below.length === 0],
  ];
  return aims.map(([aim, isMet]) => `- ${aim}: ${isMet ? "met" : "missed"}`).join("\n");
}

/** Every question on which we fell short of the key, those where the summary did better first. */
function losses(standings: readonly Standing[]): string[] {
  const missed = standings.flatMap(({ point, marks = [] }) =>
    marks.flatMap((mark, at) => {
      const said = (arm: Arm): string => `  - ${NAMES[arm]}, ${mark[arm].grade}: ${plain(mark[arm].answer ?? "-")}`;
      const title = `- ${plain(point.name)}, question ${at + 1} (${mark.kind}): ${plain(mark.question)}`;
      const text = [title, `  - key: ${plain(mark.key)}`, said("ledger"), said("summary")].join("\n");
      const isLost = GRADES.indexOf(mark.ledger.grade) > GRADES.indexOf(mark.summary.grade);
      return mark.ledger.grade === "right" ? [] : [{ text, isLost }];
    }),
  );
  const list = (title: string, isLost: boolean): string[] => {
    const texts = missed.filter((each) => each.isLost === isLost).map(({ text }) => text);
    return texts.length > 0 ? [`### ${title}`, texts.join("\n")] : [];
  };
  return [...list("Lost to the summary", true), ...list("Missed, where the summary did no better", false)];
}

function caveats(standings: readonly Standing[]): string {
  const who = (...roles: (keyof Standing["models"])[]): string =>
    plain([...new Set(standings.flatMap(({ models }) => roles.flatMap((role) => models[role] ?? [])))].join(", "));
  const notes = standings.flatMap(({ point, models }) => [
    ...(models.summary === models.ledger ? [] : [`${plain(point.name)}: different models answered for the two arms.`]),
    ...(point.lacksSummary
      ? [`${plain(point.name)}: the replay fell back on Pi's summary, and our arm lacks its text.`]
      : []),
  ]);
  const credits = `Model-written (${who("questions")}), model-answered (${who("summary", "ledger")}) and model-graded (${who("grade")}).`;
  return [`${credits} This measures recall, and not whether a task gets done.`, ...notes].join("\n");
}

/** The report on some finished points. */
export function report(title: string, standings: readonly Standing[]): string {
  const marks = marksOf(standings);
  const recordings = [...Map.groupBy(standings, ({ point }) => point.recording)];
  const arms = (Object.keys(NAMES) as Arm[]).map((arm) => [
    NAMES[arm],
    share(marks, arm),
    ...GRADES.map((grade) => tally(marks, arm, grade)),
    meanTokens(standings, arm),
  ]);
  const byRecording = recordings.map(([name, each]) => [
    plain(name),
    ...compared(marksOf(each)),
    meanTokens(each, "summary"),
    meanTokens(each, "ledger"),
  ]);
  const byKind = KINDS.flatMap((kind) => {
    const ofKind = marks.filter((mark) => mark.kind === kind);
    return ofKind.length > 0 ? [[kind, ...compared(ofKind)]] : [];
  });
  return [
    `## ${title}: ${count(standings.length, "point")} in ${count(recordings.length, "recording")}`,
    table(["context", "score", ...GRADES, "mean tokens"], arms),
    targets(marks, recordings),
    table(["recording", ...COMPARED, "summary: tokens", "ledger: tokens"], byRecording),
    table(["kind", ...COMPARED], byKind),
    caveats(standings),
    ...losses(standings),
  ].join("\n\n");
}
