// One Pi process that saves a note, rolls over and searches, round after round: `agent-process.ts HOME NAME ROUNDS`.
// It prints a line of JSON for each round, and starts when its standard input closes.
import { writeSync } from "node:fs";
import { text } from "node:stream/consumers";
import { RealPi } from "../real-pi.ts";
import { call } from "../scripted-model.ts";

const [home, name, rounds] = process.argv.slice(2);
const report = (fields) => writeSync(1, `${JSON.stringify(fields)}\n`);

const pi = await RealPi.start({ home });
const libraries = process.report.getReport().sharedObjects;
report({
  file: pi.file,
  id: pi.session.sessionId,
  sqliteAtStart: libraries.some((path) => path.includes("better-sqlite3")),
});
await text(process.stdin);

for (let round = 0; round < Number(rounds); round++) {
  const path = `${round}.md`;
  const acknowledge = () => {
    if (!pi.result.isError) report({ acknowledged: path });
    return call("new_context");
  };
  await pi.prompt(
    `${name} does round${round}`,
    call("notes", { action: "write", path, text: `${name} ${path}` }),
    acknowledge,
    call("history", { query: `round${round}`, role: "user" }),
    "done",
  );
  const errors = [...pi.problems, ...pi.results.filter((result) => result.isError).map((result) => result.text)];
  const { search_mode: mode, items } = pi.result.value ?? {};
  report({ errors, mode, hits: items?.map((item) => item.truncated_content) });
}
// No shutdown: the process must end by itself although the worker is still there.
