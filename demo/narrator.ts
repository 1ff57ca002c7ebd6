// Loaded into Pi: plays a story as the model, and prints the size of each request that it is really sent.
import { writeSync } from "node:fs";
import { registerScriptedModel, textOf } from "../tests/support/scripted-model.ts";
import { CODING_TASK, ON_A_SESSION } from "./stories.ts";

const print = (line) => writeSync(3, `${line}\n`);
const tokens = (amount) => amount.toLocaleString("en-US").padStart(9);
const row = (label, before, after) => print(`  ${label.padEnd(56)}${tokens(before)} →${tokens(after)}`);

export default function narrator(pi) {
  const onSession = process.env.DEMO_STORY === "session";
  const story = onSession ? ON_A_SESSION : CODING_TASK;
  const steps = story.flatMap(({ prompt, steps: each }) =>
    each.map((step, index) => ({ ...step, prompt: index === 0 && prompt })),
  );
  let previous;
  let session;
  let seen;

  pi.on("session_start", (_event, ctx) => {
    session = ctx.sessionManager;
    seen = session.getBranch().length;
    print(`${"Tokens in the request".padEnd(58)}   before      after`);
  });

  function automaticFolds() {
    const branch = session.getBranch();
    const events = branch.slice(seen).map((entry) => entry.customType === "context-ledger" && entry.data);
    seen = branch.length;
    return events.filter((event) => event?.type === "folded" && event.by === "auto");
  }

  function narrate(request, step) {
    const result = request.turns.findLast((turn) => turn.role === "toolResult");
    const label =
      previous?.label && result?.isError && result.toolName === "manage_context"
        ? `${previous.label}: refused`
        : previous?.label;
    const folds = automaticFolds();
    if (step.prompt) print(`\nUser: ${step.prompt}`);
    if (label) row(label, previous.tokens, request.tokens);
    for (const { ids, size } of folds) {
      row(`(automatic fold of ${ids.length} exchanges)`, request.tokens + size.before - size.after, request.tokens);
    }
    if (previous?.showBrief) print(`\n${textOf(request.turns[0]).replace(/^/gm, "    │ ")}\n`);
  }

  // A recorded session may be of any size.
  registerScriptedModel(pi, [{ id: "demo", contextWindow: onSession ? 10_000_000 : 200_000 }], (request) => {
    if (request.kind === "summary")
      return "The import fails on a quoted amount in the nightly file; src/parse.js splits on every comma.";
    const step = steps.shift();
    narrate(request, step);
    previous = { ...step, tokens: request.tokens };
    return step.reply;
  });
}
