// A scripted model for the recall benchmark. It knows only what its prompt says, in the form `fact3=v3.`
import { appendFileSync, statSync } from "node:fs";
import { registerScriptedModel } from "./scripted-model.ts";

const KINDS = ["instructions", "decisions", "files", "results", "progress"];

export const QUESTIONS = Array.from({ length: 20 }, (_, at) => ({
  id: at + 1,
  kind: KINDS[Math.floor(at / 4)],
  question: `What is fact${at + 1}?`,
  key: `v${at + 1}`,
  evidence: "said",
}));

function gradeOf(key, answer) {
  if (answer === key) return "right";
  return key.startsWith(answer) ? "half" : "wrong";
}

export function replyTo(prompt) {
  if (prompt.startsWith("You will write")) return JSON.stringify(QUESTIONS);
  if (prompt.startsWith("You will answer")) {
    const known = (id) => new RegExp(`fact${id}=(\\w+)`).exec(prompt)?.[1] ?? null;
    return JSON.stringify(QUESTIONS.map(({ id }) => ({ id, answer: known(id) })));
  }
  const items = prompt.match(/^\{$.*?^\}$/gms).map((item) => JSON.parse(item));
  return JSON.stringify(items.map(({ id, key, answer }) => ({ id, grade: gradeOf(key, answer) })));
}

/** As a Pi extension. It adds a byte to the file CALLS for each call, and can fail or garble the nth. */
export function register(pi) {
  const { CALLS, FAIL_AT, GARBLE_AT } = process.env;
  registerScriptedModel(pi, [{ id: "examinee" }, { id: "tiny", contextWindow: 100 }], ({ text }) => {
    appendFileSync(CALLS, ".");
    const nth = String(statSync(CALLS).size);
    if (nth === FAIL_AT) return { error: "401 bad key" };
    return nth === GARBLE_AT ? "Let me think." : replyTo(text);
  });
}
