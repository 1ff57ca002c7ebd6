// Times the pi-ledger command on generated sessions of 5,000 and 50,000 entries. Linear growth is a ratio of 10 or less.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { table } from "../src/replay/terminal.ts";
import { generate, SHAPES } from "./sessions.ts";

const BIN = fileURLToPath(new URL("../bin/pi-ledger.mjs", import.meta.url));
const SIZES = [5000, 50_000];
const RUNS = Number(process.argv[2] ?? 3);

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
      ...["replay", "context", "notes", "check"].map((command) => timed(command, (file) => [command, file])),
      timed("explain", (file) => ["explain", file, "00000003"]),
      timed("replay --html", (file) => ["replay", file, "--html", `${file}.html`]),
      row("page size", megabytes(".html"), "MB"),
      row("session size", megabytes(""), "MB"),
    ];
    // It plays only the conversation, which is the same in every shape.
    if (shape === Object.values(SHAPES)[0])
      rows.splice(
        6,
        0,
        timed("estimate", (file) => ["estimate", file]),
      );
    console.log(`\n${table(rows, [1, 2, 3]).join("\n")}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
