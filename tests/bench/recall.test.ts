import { spawnSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { writePrompt } from "../../bench/recall/files.ts";
import { pointsOf } from "../../bench/recall/points.ts";
import { candidatesOf, wholeText } from "../../bench/recall/prompts.ts";
import { readAnswers, readGrades, readQuestions } from "../../bench/recall/replies.ts";
import { report } from "../../bench/recall/report.ts";
import { save, standingOf } from "../../bench/recall/steps.ts";
import { QUESTIONS, replyTo } from "../support/examinee.ts";
import { event, exchange, reply, saved, scratch, transcript, user } from "../support/replay.ts";

const OPTIONS = { window: 200_000, firstOnly: false };
const times = (length, make) => Array.from({ length }, (_, index) => make(index + 1));
const work = (tag, length, chars = 0) =>
  times(length, (n) => exchange("bash", { command: `step ${n}` }, `${tag}-${n};${" pad".repeat(chars / 4)}`));
const summary = (text, firstKeptEntryId, more = {}) => ({
  type: "compaction",
  summary: text,
  firstKeptEntryId,
  ...more,
});

/** The user states facts 1 to 18. The summary has 1 to 10, gets 11 wrong and half of 12. Only the summary has 19. */
const FACTS = times(18, (n) => `fact${n}=v${n}.`).join(" ");
const SUMMARY = `${times(10, (n) => `fact${n}=v${n}.`).join(" ")} fact11=false. fact12=v. fact19=v19.`;
const SESSION = [user(FACTS), reply("Noted."), user("Go on."), summary(SUMMARY, "e3"), work("late", 12)];

const pointOf = async (...parts) => (await pointsOf(saved(transcript(...parts)), OPTIONS))[0];
const answer = (step) => save(join(step.folder, "reply.json"), replyTo(wholeText(step.prompt)));

function finish(point, out) {
  for (let round = 0; round < 3; round++) standingOf(point, out).open.forEach(answer);
  return standingOf(point, out);
}

describe("points", () => {
  test("the baseline is the summary, the kept tail and ten replies, and ours is the replay's request", async () => {
    const secret = {
      type: "message",
      message: { role: "bashExecution", command: "env", output: "SECRET", excludeFromContext: true },
    };
    const early = work("early", 60, 8000);
    const failed = reply("FAILED", { stopReason: "error" });
    const point = await pointOf(user("THE TASK"), early, summary("GIST", "e120"), secret, failed, work("late", 12));
    const { summary: theirs, ledger: ours } = point.contexts;

    expect(theirs.text).toMatch(/GIST.*early-60;.*late-10;/s);
    expect(theirs.text).not.toMatch(/THE TASK|early-59;/);
    expect(ours.text).toMatch(/THE TASK.*late-10;/s);
    expect(ours.tokens).toBeLessThan(point.transcript.length / 4 / 2);
    expect(point.transcript).toMatch(/THE TASK.*early-1;.*late-10;/s);
    expect(point.transcript + ours.text).not.toContain("GIST");
    expect(point.transcript + ours.text + theirs.text).not.toMatch(/late-11;|SECRET|FAILED/);
  });

  test("each summary with ten replies before the next is a point", async () => {
    const parts = [work("a", 10), work("b", 9), work("c", 10)].flatMap((each, at) => [summary(`S${at}`, "e1"), each]);
    const file = saved(transcript(user("go"), ...parts));
    const points = await pointsOf(file, OPTIONS);
    expect(points.map(({ ordinal }) => ordinal)).toEqual([1, 3]);
    expect(points[1].contexts.summary.text).toContain("S2");
    expect(await pointsOf(file, { ...OPTIONS, firstOnly: true })).toEqual([points[0]]);
  });

  test("format 1 gives the same point at every read", async () => {
    const lines = transcript(...SESSION)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const old = lines.map(({ id, parentId, version, firstKeptEntryId, ...rest }) =>
      JSON.stringify({ ...rest, ...(version && { id }), ...(firstKeptEntryId && { firstKeptEntryIndex: 3 }) }),
    );
    const file = saved(old.join("\n"));
    const [point] = await pointsOf(file, OPTIONS);
    expect(point.contexts).toEqual((await pointOf(...SESSION)).contexts);
    expect(await pointsOf(file, OPTIONS)).toEqual([point]);
  });

  test("says when our arm lacks a summary that a model would have written", async () => {
    const chat = times(40, () => [user("word ".repeat(2000)), reply("word ".repeat(2000))]);
    const file = saved(transcript(chat, user("go"), summary("GIST", "e81"), work("late", 10)));
    const [point] = await pointsOf(file, { ...OPTIONS, window: 40_000 });
    expect(point.lacksSummary).toBe(true);
    expect(point.contexts.ledger.text).not.toContain("ssssssss");
  });

  test.each([
    [[user("hi"), work("a", 12)], "has no summary to compare with"],
    [
      [user("hi"), summary("brief", "e1", { details: { "context-ledger": {} } }), work("a", 12)],
      "no summary to compare",
    ],
    [[user("hi"), summary("S", "e1"), work("a", 9)], "no summary with 10 replies after it"],
    [[user("hi"), event("hidden"), summary("S", "e1"), work("a", 12)], "recorded with this package"],
  ])("a recording with no point says why (%#)", async (parts, cause) => {
    await expect(pointOf(...parts)).rejects.toThrow(cause);
  });
});

describe("replies", () => {
  const rows = [
    { id: 1, grade: "right" },
    { id: 2, grade: "wrong" },
  ];
  const json = JSON.stringify(rows, undefined, 2);

  test.each([
    `\uFEFF${json.replaceAll("\n", "\r\n")}\r\n`,
    `Here [as asked], in the form [{"id": 1, "grade": "..."}]:\n\`\`\`json\n${json}\n\`\`\`\nThat's all [{sic}].`,
    JSON.stringify({ grades: rows }),
    `${json}\nAgain:\n${json}`,
    '[{"id": "Q2", "grade": " Wrong"}, // sure\n{"id": "1", "grade": "RIGHT",},]',
  ])("reads %j", (text) => {
    expect(readGrades(text, 2)).toEqual(["right", "wrong"]);
  });

  test.each([
    [" \n", "empty"],
    ["All are right.", "no JSON list"],
    [json.slice(0, -1), "cut off"],
    [json.replace('"wrong"', "“wrong”"), "broken at line 8"],
    [JSON.stringify(rows.slice(1)), "has 1 items, and needs 2"],
    [json.replace("2", "1"), 'no item with "id": 2'],
    [json.replace("wrong", "fine"), '"fine", which is none of'],
    [json + json.replace("wrong", "half"), "2 different lists"],
    [Buffer.from(json, "utf16le").toString(), "UTF-8"],
  ])("refuses %j", (text, cause) => {
    expect(() => readGrades(text, 2)).toThrow(cause);
  });

  test("an answer may be a number or null, but not absent, and a question needs its key", () => {
    const sheet = (first) => JSON.stringify(times(20, (id) => ({ id, answer: id === 1 ? first : null })));
    expect(readAnswers(sheet(0)).slice(0, 2)).toEqual(["0", null]);
    expect(() => readAnswers(sheet(undefined))).toThrow('item 1 has no text in "answer"');
    expect(() => readQuestions(JSON.stringify(QUESTIONS.with(4, { ...QUESTIONS[4], key: "" })))).toThrow("item 5");
  });
});

describe("steps", () => {
  test("scores each arm, counts wrong apart from unknown, and lists what we lost", async () => {
    const text = report("Recall", [finish(await pointOf(...SESSION), scratch())]);
    expect(text).toContain("| real summary | 57.5% | 11 | 1 | 7 | 1 |");
    expect(text).toContain("| pi-context-ledger | 90.0% | 18 | 0 | 2 | 0 |");
    expect(text).toContain("| progress | 4 | 25.0% | 50.0% | 0 | 0 |");
    expect(text).toMatch(/Lost to the summary\n\n.*question 19 .*Missed, where.*question 20 /s);
    expect(text).not.toContain(": missed");
  });

  test("a change to our context makes only our answers and the grading stale", async () => {
    const [point, out] = [await pointOf(...SESSION), scratch()];
    finish(point, out);
    const changed = { ...point, contexts: { ...point.contexts, ledger: { text: "fact1=other.", tokens: 3 } } };
    const [step, ...more] = standingOf(changed, out).open;
    expect([step.kind, step.prompt.material, more]).toEqual(["answer", expect.stringContaining("fact1=other"), []]);
    answer(step);
    expect(standingOf(changed, out).open.map(({ kind }) => kind)).toEqual(["grade"]);
    expect(report("", [finish(changed, out)]).match(/: missed/g)).toHaveLength(2);
    expect(standingOf(point, out).open).toEqual([]);
  });

  test("questions can be corrected until an answer exists, and never after", async () => {
    const [point, out] = [await pointOf(...SESSION), scratch()];
    const file = join(out, point.name, "questions/reply.json");
    const rekey = (key) => save(file, JSON.stringify(QUESTIONS.with(0, { ...QUESTIONS[0], key })));
    rekey("first");
    standingOf(point, out);
    rekey("second");
    answer(standingOf(point, out).open[0]);
    rekey("third");
    const { marks, warnings } = finish(point, out);
    expect([marks[0].key, warnings]).toEqual(["second", [expect.stringContaining("ignored")]]);
    rmSync(file);
    expect(standingOf(point, out).marks).toEqual(marks);
  });

  test("the grader gets the same list whichever arm said what, with no word of an answer's source", () => {
    const one = ["a", "According to the folded log, b", "c (history id 00000012)", null, "the summary is cut"];
    const other = ["z", "b, per the summary", "y (from the summary)", "x", null];
    const candidates = candidatesOf([one, other]);
    expect(candidatesOf([other, one])).toEqual(candidates);
    expect(candidates.map((each) => each.answer).sort()).toEqual(["a", "b", "c", "the summary is cut", "x", "y", "z"]);
  });

  test("a long prompt goes whole into numbered parts that a file viewer can show", () => {
    const folder = scratch();
    const material = `${"😀x".repeat(60_000)}\n${"line\n".repeat(20_000)}END`;
    const { file, parts } = writePrompt({ folder, prompt: { opening: "", material, task: "" } });
    const prompt = readFileSync(file, "utf8");
    const texts = prompt.match(/^.*part-\d+\.md$/gm).map((part) => readFileSync(part, "utf8"));
    expect(prompt).toContain(join(folder, "reply.json"));
    expect(texts).toHaveLength(parts);
    for (const text of texts) expect([text.length < 90_000, /.{1002}/u.test(text)]).toEqual([true, false]);
    expect(
      texts
        .map((text) => text.split("\n").slice(1, -2).join("\n"))
        .join("\n")
        .replaceAll("↩\n", ""),
    ).toBe(material);
  });
});

describe("the command", () => {
  function setUp() {
    const home = scratch();
    const [sessions, out, extensions] = ["sessions", "out", "agent/extensions"].map((name) => join(home, name));
    for (const folder of [sessions, extensions]) mkdirSync(folder, { recursive: true });
    for (const name of ["one", "two"]) writeFileSync(join(sessions, `${name}.jsonl`), transcript(...SESSION));
    const examinee = JSON.stringify(join(import.meta.dirname, "../support/examinee.ts"));
    writeFileSync(join(extensions, "model.ts"), `export { register as default } from ${examinee};`);
    const run = (args, more = {}) =>
      spawnSync(
        process.execPath,
        [join(import.meta.dirname, "../../bench/recall/main.ts"), sessions, "--out", out, ...args],
        {
          encoding: "utf8",
          env: {
            HOME: home,
            PI_CODING_AGENT_DIR: dirname(extensions),
            PI_OFFLINE: "1",
            CALLS: join(home, "calls"),
            ...more,
          },
        },
      );
    const calls = () => (existsSync(join(home, "calls")) ? readFileSync(join(home, "calls"), "utf8").length : 0);
    return { sessions, out, run, calls };
  }

  test("with no model, it leads through the prompt files to a report, and keeps held-out points apart", () => {
    const { sessions, out, run } = setUp();
    writeFileSync(join(sessions, "short.jsonl"), transcript(user("hi")));
    const serve = ({ stdout }) =>
      stdout.match(/^\S+prompt\.md/gm).map((file) => {
        const prompt = readFileSync(file, "utf8");
        writeFileSync(/to the file (.*)/.exec(prompt)[1], replyTo(prompt));
        return file;
      });
    const first = run(["--hold-out", "two"]);
    expect(first).toMatchObject({ status: 0, stderr: expect.stringContaining("short.jsonl has no summary") });
    writeFileSync(join(dirname(serve(first)[0]), "reply.json"), "Sorry.");
    const refused = run([]);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("is refused: it holds no JSON list") });
    expect([refused, undefined, undefined].map((done) => serve(done ?? run([])).length)).toEqual([3, 3, 1]);

    const { stdout } = run([]);
    expect(stdout).toMatch(/\| one \| 20 \| 57.5% \| 90.0% .*Held out until --reveal: 1 point/s);
    expect(stdout).not.toContain("two");
    expect(readFileSync(join(out, "report.md"), "utf8")).toBe(stdout);
    expect(globSync("**/prompt.md", { cwd: out })).toEqual([]);
    expect(run(["--reveal"]).stdout).toMatch(/## Recall: 1 point.*## Held out: 1 point.*\| two \|/s);
  });

  test("with a model of Pi's, it gives the cost first, and takes up after an interruption", () => {
    const { run, calls } = setUp();
    const model = ["--model", "scripted/examinee"];
    expect(run([...model, "--estimate"]).stdout).toMatch(/^Estimate: 8 calls .* about \$0\.\d\d/);
    expect(calls()).toBe(0);
    const stopped = run(model, { FAIL_AT: "3" });
    expect(stopped).toMatchObject({ status: 1, stderr: expect.stringMatching(/Estimate.*point 1 of 2.*bad key/s) });
    const resumed = run(model, { GARBLE_AT: "4" });
    expect(resumed).toMatchObject({ status: 0, stderr: expect.stringContaining("Estimate: 6 calls") });
    expect(resumed.stdout).toMatch(/\| pi-context-ledger \| 90.0% \| 36 .*model-graded \(scripted\/examinee\)/s);
    expect(calls()).toBe(8 + 2);
  });

  test.each([
    [["--model", "scripted/none"], 'Pi has no model "scripted/none"'],
    [["--model", "scripted/tiny"], "does not fit the window"],
    [["--hold-out", "three"], "names no recording or point"],
    [["--window", "200k"], 'not "200k"'],
  ])("%j is refused", (args, cause) => {
    const { run, calls } = setUp();
    expect(run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
    expect(calls()).toBe(0);
  });
});
