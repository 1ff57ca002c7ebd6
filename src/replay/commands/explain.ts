import { isBlank } from "../../projections/text.ts";
import { type Report, type Run, UsageError } from "../command.ts";
import { isSessionFile } from "../find.ts";
import { branchOf, chooseSession, leavesOf, ledgerAt, type Session } from "../session.ts";
import { Explainer } from "../story/explanation.ts";
import { findPhrase, type Subject, subjectOf } from "../story/mentions.ts";
import { findingsLines, findingsOf, MAX_ROWS, storyLines, storyOf } from "../story/story.ts";

function onAnotherBranch(session: Session, id: string): Report {
  const leaf = leavesOf(session).findLast((each) => session.branch(each).some((entry) => entry.id === id));
  const waysBack = ["In Pi, /tree moves to that branch.", `For its fate there, add --leaf ${leaf}.`];
  const verdict = "not on this branch, so the model does not see it";
  return {
    data: { id, inContext: false, state: "other-branch", verdict, causes: [], waysBack },
    lines: () => [`${id} is ${verdict}.`, ...waysBack],
  };
}

/** The agent may have worked on a `.jsonl` file too, so one alone is the session only if it is a session. */
async function split([first = "", ...rest]: string[]): Promise<{ file?: string; asked: string }> {
  const namesFile = (await isSessionFile(first)) || (rest.length > 0 && first.endsWith(".jsonl"));
  return namesFile ? { file: first, asked: rest.join(" ") } : { asked: [first, ...rest].join(" ") };
}

export const run: Run = async (positionals, { leaf, phrase, all }) => {
  const { file, asked } = await split(positionals);
  if (isBlank(asked)) throw new UsageError("explain needs a file name, a phrase, a message number or an id.");
  const session = await chooseSession(file);
  const ledger = ledgerAt(session, branchOf(session, leaf));
  const isElsewhere = !phrase && session.entry(asked) && ledger.branch.positionOf(asked) === undefined;
  if (isElsewhere) return onAnotherBranch(session, asked);

  const explainer = new Explainer(ledger);
  const subject: Subject = phrase ? { kind: "phrase", mentions: findPhrase(ledger, asked) } : subjectOf(ledger, asked);
  const [first] = subject.mentions;
  if (first && subject.kind === "message") {
    const story = storyOf(explainer, first);
    return { data: story, lines: () => storyLines(story) };
  }
  const findings = findingsOf(explainer, asked, subject, all ? Number.POSITIVE_INFINITY : MAX_ROWS);
  const more = findings.total > findings.messages.length ? ", and --all lists every one" : "";
  const next = findings.total > 1 ? ["", `explain ID tells the story of any row${more}.`] : [];
  return { data: findings, lines: () => [...findingsLines(findings), ...next], failed: !first && !findings.inContext };
};
