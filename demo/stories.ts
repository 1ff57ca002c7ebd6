// What the scripted model does. The tools are Pi's own and really run.
import { call, textOf } from "../tests/support/scripted-model.ts";

const REGIONS = Array.from({ length: 36 }, (_, index) => `data/store-${index + 1}.csv`);
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");

export const PROJECT = {
  "package.json": { type: "module" },
  "src/parse.js": `export function parseRow(line) {
  const [id, customer, amount] = line.split(",");
  return { id, customer, cents: Math.round(Number(amount) * 100) };
}
`,
  "import.js": `import { readFileSync } from "node:fs";
import { parseRow } from "./src/parse.js";

for (const line of readFileSync(process.argv[2], "utf8").split("\\n")) {
  const row = parseRow(line);
  if (Number.isNaN(row.cents)) throw new Error(\`bad amount in invoice \${row.id}\`);
  console.log(\`imported \${row.id} for \${row.customer}: \${row.cents} cents\`);
}
`,
  "nightly.log": `${lines(700, (n) => `02:00 INFO imported INV-${n} for customer ${n % 40}: ${n * 137} cents`)}\n02:01 ERROR bad amount in invoice INV-701`,
  "data/nightly.csv": `INV-700,customer 20,959.00\nINV-701,customer 21,"1,250.00"`,
  ...Object.fromEntries(
    REGIONS.map((path, store) => [path, lines(150, (n) => `INV-${store}-${n},customer ${n % 40},${n}.50`)]),
  ),
};

const bash = (command, label = undefined) => ({ label, reply: call("bash", { command }) });
const manage = (label, action, range = undefined) => ({ label, reply: call("manage_context", { action, range }) });
const lastResult = (request) => textOf(request.turns.findLast((turn) => turn.role === "toolResult"));

/** Takes the first range that the listing offers, as a model would. */
const hideLargest = {
  label: "hide the largest thing that list named",
  reply: (request) =>
    call("manage_context", { action: "hide", range: /- range (\S+):/.exec(lastResult(request))?.[1] ?? "all" }),
};

const rollOver = (text) => [
  { label: "notes write: save a checkpoint", reply: call("notes", { action: "write", path: "checkpoint.md", text }) },
  { label: "new_context: a fresh window, with no summary call", reply: call("new_context") },
];

const [checkpoint, newWindow] = rollOver(
  "Fixed parseRow for quoted amounts. All 36 stores import. Left: rerun the nightly file.",
);

export const CODING_TASK = [
  {
    prompt: "The nightly import fails. Find out why. Never change the files in data/.",
    steps: [
      bash("cat nightly.log", "cat nightly.log"),
      bash("node import.js data/nightly.csv", "run the import, which fails"),
      { label: "read src/parse.js", reply: call("read", { path: "src/parse.js" }) },
      { reply: 'INV-701 has the quoted amount "1,250.00", and parseRow splits on every comma.' },
    ],
  },
  {
    prompt: "Fix it, then check that every store still imports.",
    steps: [
      manage("manage_context list", "list"),
      hideLargest,
      manage("unhide it", "unhide", "all"),
      manage("summarize the finished turn's tool work", "summarize", "2-7"),
      manage("restore that summary", "restore", "s1"),
      manage("fold the log and the failed run instead", "fold", "2-5"),
      {
        label: "edit src/parse.js",
        reply: call("edit", {
          path: "src/parse.js",
          edits: [
            {
              oldText: 'line.split(",");',
              newText: 'line.match(/"[^"]*"|[^,]+/g).map((cell) => cell.replace(/[",]/g, ""));',
            },
          ],
        }),
      },
      ...REGIONS.map((path, index) =>
        bash(`node import.js ${path}`, (index + 1) % 12 === 0 && `import store ${index + 1} of 36`),
      ),
      checkpoint,
      { ...newWindow, showBrief: true },
      { label: "history search: which invoice failed?", reply: call("history", { query: "ERROR bad amount" }) },
      bash("node import.js data/nightly.csv", "run the import, which passes"),
      { reply: "Fixed: quoted amounts now parse, and all 36 stores import." },
    ],
  },
];

export const ON_A_SESSION = [
  {
    prompt: "Show me what you can do with this context.",
    steps: [
      manage("reset: start from Pi's own context", "reset"),
      manage("manage_context list", "list"),
      hideLargest,
      manage("hide all finished turns", "hide", "all"),
      manage("unhide them", "unhide", "all"),
      manage("fold every exchange", "fold", "all"),
      manage("reset", "reset"),
      ...rollOver("Tried each action on a copy of the session."),
      { reply: "Done." },
    ],
  },
];
