// Times the pi-ledger command on generated sessions of 5,000 and 50,000 entries. Linear growth is a ratio of 10 or less.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { encode } from "../src/events/codec.ts";
import { LEDGER_TYPE } from "../src/events/schema.ts";
import { table } from "../src/replay/terminal.ts";

const BIN = fileURLToPath(new URL("../bin/pi-ledger.mjs", import.meta.url));
const SIZES = [5000, 50_000];
const RUNS = Number(process.argv[2] ?? 3);
const EXCHANGES_A_PROMPT = 20;

/** After each prompt's work, a shape may add events. */
const SHAPES = {
  "folds, notes and a rollover every 1,000 entries": (session, { exchanges, prompt }) => {
    session.event({ type: "folded", by: "auto", id: `f${prompt}`, reason: "saving", ids: exchanges.slice(0, -2) });
    session.event({
      type: "note_written",
      by: "agent",
      path: `n${prompt % 50}.md`,
      mode: "append",
      text: `${prompt}\n`,
    });
    if (prompt % 22 > 0) return;
    const windows = { previousWindowId: `w${prompt - 22}`, windowId: `w${prompt}` };
    const details = { [LEDGER_TYPE]: encode({ type: "rolled_over", by: "auto", reason: "budget", ...windows }) };
    session.add({ type: "compaction", summary: `Brief ${prompt}. ${"word ".repeat(800)}`, details });
  },
  "one context, kept small by hiding": (session, { previous }) =>
    session.event({ type: "hidden", by: "agent", ids: previous }),
  "one context with no event": () => {},
};

function generate(size, shape) {
  const lines = [{ type: "session", version: 3, id: "bench", timestamp: new Date(0).toISOString(), cwd: "/" }];
  const nowMs = () => Date.UTC(2026, 0, 1) + lines.length * 1000;
  const add = (fields) => {
    const id = lines.length.toString(16).padStart(8, "0");
    const parentId = lines.length > 1 ? lines.at(-1).id : null;
    lines.push({ ...fields, id, parentId, timestamp: new Date(nowMs()).toISOString() });
    return id;
  };
  const say = (role, content, more) =>
    add({ type: "message", message: { role, content, ...more, timestamp: nowMs() } });
  const session = { add, event: (event) => add({ type: "custom", customType: LEDGER_TYPE, data: encode(event) }) };
  let previous = [];
  for (let prompt = 1; lines.length <= size; prompt++) {
    const start = lines.length;
    say("user", `Please work on part ${prompt} of the project.`);
    const exchanges = Array.from({ length: EXCHANGES_A_PROMPT }, (_, step) => {
      const call = {
        type: "toolCall",
        id: `c${lines.length}`,
        name: "read",
        arguments: { path: `${prompt}/${step}.ts` },
      };
      const reply = say("assistant", [call], { stopReason: "toolUse" });
      const text = `// ${call.arguments.path}\n${"const value = compute(input);\n".repeat(40)}`;
      say("toolResult", [{ type: "text", text }], { toolCallId: call.id, toolName: "read", isError: false });
      return reply;
    });
    say("assistant", [{ type: "text", text: `Part ${prompt} is done.` }], { stopReason: "stop" });
    shape(session, { exchanges, previous, prompt });
    previous = lines.slice(start).flatMap((line) => (line.message ? line.id : []));
  }
  return `${lines
    .slice(0, size + 1)
    .map((line) => JSON.stringify(line))
    .join("\n")}\n`;
}

function bestSeconds(args) {
  const times = Array.from({ length: RUNS }, () => {
    const startMs = performance.now();
    execFileSync(process.execPath, [BIN, ...args], { stdio: ["ignore", "ignore", "inherit"] });
    return (performance.now() - startMs) / 1000;
  });
  return Math.min(...times);
}

const folder = mkdtempSync(join(tmpdir(), "ledger-bench-"));
const row = (label, [small, large], unit) => [
  label,
  ...[small, large].map((each) => `${each.toFixed(2)} ${unit}`),
  (large / small).toFixed(1),
];
try {
  const tiny = join(folder, "tiny.jsonl");
  writeFileSync(
    tiny,
    generate(10, () => {}),
  );
  console.log(
    `Best of ${RUNS} runs. Each time includes start-up: ${bestSeconds(["replay", tiny]).toFixed(2)} s for 10 entries.`,
  );
  for (const [name, shape] of Object.entries(SHAPES)) {
    const files = SIZES.map((size) => join(folder, `${size}.jsonl`));
    for (const [index, file] of files.entries()) writeFileSync(file, generate(SIZES[index], shape));
    const timed = (label, argsOf) =>
      row(
        label,
        files.map((file) => bestSeconds(argsOf(file))),
        "s",
      );
    const megabytes = (suffix) => files.map((file) => statSync(file + suffix).size / 1e6);
    const rows = [
      [name, ...SIZES.map((size) => size.toLocaleString("en")), "ratio"],
      ...["replay", "context", "check"].map((command) => timed(command, (file) => [command, file])),
      timed("replay --html", (file) => ["replay", file, "--html", `${file}.html`]),
      row("page size", megabytes(".html"), "MB"),
      row("session size", megabytes(""), "MB"),
    ];
    // It plays only the conversation, which is the same in every shape.
    if (shape === Object.values(SHAPES)[0])
      rows.splice(
        4,
        0,
        timed("estimate", (file) => ["estimate", file]),
      );
    console.log(`\n${table(rows, [1, 2, 3]).join("\n")}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
