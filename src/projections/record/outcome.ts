import { oneLine } from "../text.ts";

export interface Outcome {
  verdict: "passed" | "failed" | "unknown";
  /** One line: the cause of a failure or the tally of a pass. Empty when the verdict is unknown. */
  detail: string;
}

const DETAIL_CHARS = 240;
const TEST_NAME_CHARS = 144;
/** With more words than this that no tally uses, a line of counts is a sentence. */
const MAX_OTHER_WORDS = 3;
/** A line tells its kind at its start, and minified output has lines of megabytes. */
const LINE_CHARS = 400;
/** How far below the name of a failing test its reason is looked for. */
const REASON_LINES = 80;

/**
 * - `test` names a failing test, `diagnostic` is a compiler's or linter's finding, and `failure` is a verdict that
 *   gives no cause. Each proves that the run failed.
 * - `exception` proves it unless a pass follows, since passing tests log the errors that they provoke.
 * - `mark` and `reason` prove nothing, but explain a run that is known to have failed.
 * - `doubt` proves nothing, but no pass stands beside it. `start` opens a run, for which no earlier pass speaks.
 */
type Kind = "test" | "diagnostic" | "failure" | "exception" | "mark" | "reason" | "doubt" | "start" | "pass";

/** The first match decides. Shapes are anchored, so that source code, quotations and grep hits match none. */
const SHAPES: [Kind, RegExp][] = [
  ["failure", /^(?:FAIL(?:ED|URES?)?!?$|FAIL\t|FAILED \(|FAILURE: |\s?FAIL +\S+(?: \([\d.]+ m?s\))?$|Result: FAIL)/],
  ["failure", /^(?:\*\* )?(?:build|tests?(?: run)?|compilation) fail(?:ed|ure)(?:[.!]|$| in \d| \*\*|: | with \d)/i],
  ["failure", /^(?:g?make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) |\s?(?:ELIFECYCLE|ERR_PNPM_\w+) |ninja: build stop)/],
  [
    "failure",
    /^(?:ERROR task failed|exit status [1-9]\d*$|error:? (?:Command|Recipe|script|test) .*(?:failed|exited))/,
  ],
  // A run can fail as a whole though each of its tests passed.
  ["failure", /^(?:Jest: .*threshold.* not met|ERROR: Coverage |!{3,} .*(?:Interrupt|Exit|stopping).* !{3,}$)/],
  [
    "failure",
    /^(?:[\d:]+ \+\d+(?: ~\d+)? -\d+: Some tests failed|The following tests FAILED:|\*{3} \d+ TESTS? FAILED)/,
  ],
  ["test", /^(?:[\d:]+ \+\d+(?: ~\d+)? -\d+: .* \[E\]$|Test Case '.*' failed \(|- .* \*{3} FAILED \*{3}$)/],
  ["test", /^\s*失败 \S+.* \[[<\d ]+ ?m?s\]$/],
  ["test", /^(?:\s*--- FAIL: |\s?FAIL(?:ED)?:? +[^\s=]|ERROR:? \S+(?:::|\.py\b| \(\w+\.)|\(fail\) |\[ +FAILED +\] \D)/],
  ["test", /^\s*(?:not ok \d+(?!.*# (?:TODO|SKIP))|Failed \S+.* \[[<\d ]+ ?m?s\]$|# +Failed test |rspec \.\/)/],
  [
    "test",
    /^(?:(?:test \S+ \.{3}|\S+::\S+|[\w.]+ > .+|\w.*\.{3}) ?FAIL(?:ED)?(?: +[[(].*)?$|\S.* <<< (?:FAILURE|ERROR)!)/,
  ],
  [
    "diagnostic",
    /^(?:[^\s:]|:[\\/])+(?::\d+(?::\d+)?| ?\(\d+(?:,\d+)?\))(?::| -) (?:fatal )?error\b(?:\[\w+\]| \w+)?: /,
  ],
  ["diagnostic", /^(?:[^\s:]|:[\\/])+\.\w+:(?:\d+:\d+:|\[\d+,\d+\]) (?!warning|note|info|required from|in )[\w"'`‘[]/i],
  // A path may hold spaces where the finding has a code, which a sentence would not.
  ["diagnostic", /^[\p{L}\d_./\\](?:[^:"'`]|:[\\/])*\.\w+(?:\(\d+,\d+\):|:\d+:\d+ -) error [A-Z]+\d+: /u],
  ["diagnostic", /^(?:\s+\d+:\d+ +error {2}|error(?:\[\w+\]| [A-Z]+\d+): |e: \S+:\d|\S.*: undefined reference to )/],
  [
    "exception",
    /^(?:Uncaught |Unhandled exception\. |Exception in thread ".*" )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: .*[^,;{]$/,
  ],
  [
    "exception",
    /^(?:(?:error|ERROR|fatal(?: (?:runtime )?error)?|panic): .*[^,;{]$|\w+(?:\.\w+)*\.\w*(?:Error|Exception)$|AssertionError$)/,
  ],
  [
    "exception",
    /^(?:\S+:\d+:in .*\(\w[\w:]*\)$|thread '.*panicked at |(?:PHP )?(?:Fatal|Parse) error: |Segmentation fault)/,
  ],
  ["exception", /^(?:\S+: )?(?:line \d+: )?\S+: (?:command not found|No such file or directory|Permission denied)$/],
  ["mark", /^\s*(?:[✕✗✘×✖❌●] (?!Console$|failing tests)|\d+\) )\S/u],
  [
    "reason",
    /^\s*(?:E {3}|[\w.]*(?:Error|Exception)(?: \[\w+\])?: +\S|\S+_test\.go:\d+: \S|error: ['"\w]|Failure\/Error: )/,
  ],
  ["reason", /^[\s#]*(?:expected|assert(?:ion|\.\w+\(\))?|got|cannot|could not)[: ]/i],
  ["doubt", /^(?:[#ℹ] cancelled [1-9]|\d+ (?:scenario|step)s? \(.*\d (?:undefined|ambiguous)| {4}\[[\w -]+\] › )/],
  ["doubt", /^\W*(?:\w+ ){0,2}exit(?:ed with)?(?:[ _]?(?:code|status))?"?[ :=]+-?[1-9]\d*\W*$/i],
  [
    "start",
    /^(?:\s+(?:Running|Doc-tests) \S|running [1-9]\d* tests?$|=== RUN |=+ test session starts| RUN +v\d|> \S+ test\b)/,
  ],
  ["pass", /^(?:ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|PASS$|Result: PASS|OK \(\d+ tests?\b)/],
  [
    "pass",
    /^(?:\*\* |[✓✔✅] )?(?:build|test run|all [\w -]*(?:tests|checks)) (?:succe\w+|passed)(?:[.!]?$| in \d| \*\*)/i,
  ],
  [
    "pass",
    /^(?:\s+Finished .* target\(s\) in |Success: no issues found|Ran [1-9]\d* tests? in \S+ OK|\s*✓ built in \d)/,
  ],
];

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal escapes start with one
const ESCAPES = /\x1b(?:\[[\d;?]*[A-Za-z]|\([A-Z0]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))/g;
/** What task runners, Maven and Compose put before each line of the tool that they run. */
const RUNNER_PREFIX = /^(?:\[[\w:@/.-]+\] |[@\w/-]+:[a-z][\w:-]*: (?<!\d: |error: )|[\w-]+-\d+ +\| )/;
const EXIT_STATUS = /^(?:(?:Command|Process) exited with code|Exit code:?) (-?\d+)$|^Command (timed out.*|aborted)$/;
/** What some shell tools put around the status, before the output. */
const TOOL_HEADER = /^(?:Command: |Chunk ID: |Wall time: |Original token count: |Output:$)/;
const HEADER_LINES = 6;
/** Output quoted in Markdown, as in an issue or a README, is some other run's. */
const QUOTED_BLOCK = /^```.*[\s\S]*?^```/gm;
const DIFF_HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const NAMES_TROUBLE = /\b(?:error|fail|fatal|denied|refused|not found|no such|cannot|can't|could not|unable|invalid)/i;
/** After the last pass, a word is enough to withhold it. Paths, flags and counts of zero are not such words. */
const HINTS_AT_FAILURE =
  /(?<![\w/.-]|\b(?:0|no|without) )(?:errors?|fail(?:ed|ures?)?|fatal|panic|killed|aborted|terminated|interrupted|timed out|core dumped|not met|would reformat)(?![\w/-]|\.\w|\W+0\b)|失败|错误/i;

const COUNTED = "pass(?:ed|ing|es)?|succeeded|fail(?:ed|ing|ures?|s)?|errors?|issues?|offenses?";
const COUNT = new RegExp(
  `(?:^[#ℹ] (${COUNTED}) |\\b(${COUNTED}) ?[:=] *)(\\d+)|\\b(\\d+) (?:(?:test|spec|check|example)s? )?(${COUNTED})\\b(?! ?[:=] *\\d)`,
  "gi",
);
const TALLY_WORDS = new RegExp(
  `\\b(?:${COUNTED}|(?:(?:doc)?test|suite|file|spec|example|check|assertion|problem|warning|run|second|case)s?|total|result|ok|` +
    "skip(?:ped|s)?|pending|todo|ignored|measured|filtered|out|deselected|x(?:fail|pass)ed|finished|completed|found|" +
    "detected|inspected|generated|executed|excluded|unexpected|propert(?:y|ies)|duration|time|summary|all|and|with|in|of|m?s)\\b",
  "gi",
);
const QUOTES_OR_CODE = /["'`{}]| = |[,;]$|^\s*(?:\/\/|[-+*>] |\d+[:\t-])|^\S+:\d+[:-]|^[\da-f]{7,} /;

/** The words of a tally from a runner that speaks Chinese. */
const TRANSLATIONS: Record<string, string> = {
  失败: "failed",
  通过: "passed",
  已通过: "passed",
  已跳过: "skipped",
  总计: "total",
  持续时间: "duration",
  个错误: "errors",
};

/** Reads a line of counts, such as "1 failed, 2 passed" or "Failures: 0, Errors: 1", whichever runner wrote it. */
function tallyKind(text: string): Kind | undefined {
  if (!/\d/.test(text)) return undefined;
  const line = text.replace(/\p{sc=Han}+/gu, (word) => TRANSLATIONS[word] ?? word);
  const counts = [...line.matchAll(COUNT)].map(([, tapWord, label, after, before, word]) => ({
    good: /^(?:pass|succ)/i.test(tapWord ?? label ?? word ?? ""),
    amount: Number(after ?? before),
    labelled: label !== undefined,
  }));
  if (counts.length === 0 || QUOTES_OR_CODE.test(line)) return undefined;
  const otherWords =
    line
      .replace(/[\dℹ]+/g, " ")
      .replace(TALLY_WORDS, "")
      .match(/\p{L}[^\s,]*/gu) ?? [];
  // A sentence may mention one count, and so may a line of YAML.
  if (counts.length === 1 ? otherWords.length > 0 || counts[0]?.labelled : otherWords.length > MAX_OTHER_WORDS)
    return undefined;
  if (counts.some(({ good, amount }) => !good && amount > 0)) return "failure";
  const ranNothing = /^\W*(?:0 (?:example|test|run|spec)|Tests run: 0|fail 0)/.test(line);
  return ranNothing || counts.some(({ good, amount }) => good && amount === 0) ? undefined : "pass";
}

interface Line {
  text: string;
  kind: Kind | undefined;
}

function withoutDiffs(lines: readonly string[]): string[] {
  // A hunk's header counts the lines before and after, so an unchanged line counts twice.
  let left = 0;
  return lines.filter((line) => {
    if (left > 0 && /^(?:[ +]|-(?!-- FAIL))/.test(line)) {
      left -= line.startsWith(" ") ? 2 : 1;
      return false;
    }
    const hunk = DIFF_HUNK.exec(line);
    left = hunk ? Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1) : 0;
    return true;
  });
}

/** The lines in which the command speaks for itself, as a terminal would show them. */
function linesOf(output: string): Line[] {
  const lines: Line[] = [];
  const plain = output.replace(ESCAPES, "").replace(QUOTED_BLOCK, "");
  for (const raw of withoutDiffs(plain.split(/[\r\n]+/))) {
    let text = raw.slice(0, LINE_CHARS).trimEnd().replace(RUNNER_PREFIX, "");
    // A bare OK could be anything's. Python's unittest says on the line before what it is about.
    if (/^OK\b/.test(text) && lines.at(-1)?.text.startsWith("Ran ")) text = `${lines.pop()?.text} ${text}`;
    const tally = tallyKind(text);
    const shaped = tally === "failure" ? undefined : SHAPES.find(([, shape]) => shape.test(text))?.[0];
    const kind = shaped === "doubt" ? shaped : (tally ?? shaped);
    if (text) lines.push({ text, kind: kind ?? (raw.startsWith("[ERROR] ") ? "reason" : undefined) });
  }
  return lines;
}

/** The line at an index, with the next where it only introduces that one. */
function statementAt(lines: readonly Line[], index: number): string {
  const text = lines[index]?.text.trim() ?? "";
  const next = lines[index + 1]?.text.trim() ?? "";
  return text.endsWith(":") || /^(?:--> |Received|Expected)/.test(next) ? `${text} ${next}` : text;
}

/** Where no line names a cause, a program's last words come closest, and the first words of a tool's own message. */
function causeOf(lines: readonly Line[], isProgram: boolean): string {
  const first = (...kinds: Kind[]): number => lines.findIndex(({ kind }) => kind && kinds.includes(kind));
  const explains = ({ kind }: Line): boolean => kind === "reason" || kind === "exception" || kind === "diagnostic";
  const test = [first("test"), first("diagnostic") < 0 ? first("mark") : -1].find((index) => index >= 0);
  if (test !== undefined) {
    const name = oneLine(lines[test]?.text ?? "", TEST_NAME_CHARS);
    const below = lines.slice(test + 1, test + REASON_LINES).findIndex(explains);
    const index = below >= 0 ? test + 1 + below : lines.slice(0, test).findLastIndex(explains);
    // pytest's summary line gives the reason itself.
    return index < 0 || /^\w+ \S+\.py\S* - /.test(name)
      ? statementAt(lines, test)
      : `${name} — ${statementAt(lines, index)}`;
  }
  const candidates = [
    first("diagnostic"),
    // Of chained tracebacks, the last is the one that ended the program.
    lines.some(({ text }) => text.startsWith("Traceback "))
      ? lines.findLastIndex(({ kind }) => kind === "exception")
      : first("exception"),
    // Some linters put a finding's place on the line below it.
    lines.findIndex((_, index) => /^ *--> \S+:\d/.test(lines[index + 1]?.text ?? "")),
    first("failure") < 0 ? -1 : first("reason"),
    lines.findIndex(({ kind, text }) => kind === "failure" && !/^npm \S+ (?:code|errno|syscall|path) /.test(text)),
    lines.findLastIndex(({ text }) => NAMES_TROUBLE.test(text) && !QUOTES_OR_CODE.test(text.replace(/["'`]/g, ""))),
    isProgram ? lines.findLastIndex(({ text }) => /^(?!hint: |\(no output\)).*\p{L}/u.test(text)) : 0,
  ];
  return statementAt(lines, candidates.find((index) => index >= 0) ?? -1);
}

function tallyOf(lines: readonly Line[]): string {
  const passes = lines.filter(({ kind }) => kind === "pass").map(({ text }) => text);
  const packages = passes.filter((text) => /^ok\s/.test(text)).length;
  if (packages > 1) return `ok, ${packages} packages`;
  const tally = passes.findLast((text) => /\d.*(?:pass|fail)|pass.*\d/i.test(text)) ?? passes.at(-1) ?? "";
  return tally.replace(/^[\s=#ℹ]+|[\s=]+$/g, "");
}

/**
 * What a command's output says about how it went. The exit status is not enough, since `npm test | tail` exits 0
 * when tests fail: a pass needs the runner's own word for it, and output with no verdict in it is `unknown`.
 */
export function outcomeOf(output: string, isError: boolean): Outcome {
  const lines = linesOf(output).filter(({ text }, index) => index >= HEADER_LINES || !TOOL_HEADER.test(text));
  // Pi puts the status last, and other shell tools put it first.
  const statusAt = [lines.length - 1, 0].find((index) => EXIT_STATUS.test(lines[index]?.text ?? ""));
  const [, code, ending] = (statusAt !== undefined && EXIT_STATUS.exec(lines.splice(statusAt, 1)[0]?.text ?? "")) || [];
  const status = Number(code) ? `exit ${code}` : ending;

  const lastPass = lines.findLastIndex(({ kind }) => kind === "pass");
  const provesFailure = ({ kind }: Line, index: number): boolean =>
    kind === "test" || kind === "diagnostic" || kind === "failure" || (kind === "exception" && index > lastPass);
  if (isError || status || lines.some(provesFailure)) {
    return {
      verdict: "failed",
      detail: oneLine([status, causeOf(lines, status !== undefined)].filter(Boolean).join(": "), DETAIL_CHARS),
    };
  }
  // A cross after the last tally belongs to a run whose own tally is missing.
  const unsettles = ({ kind, text }: Line, index: number): boolean =>
    kind === "doubt" || (index > lastPass && (kind === "mark" || kind === "start" || HINTS_AT_FAILURE.test(text)));
  if (lastPass < 0 || lines.some(unsettles)) return { verdict: "unknown", detail: "" };
  return { verdict: "passed", detail: oneLine(tallyOf(lines), DETAIL_CHARS) };
}
