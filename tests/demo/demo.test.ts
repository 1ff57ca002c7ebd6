import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { emit, startPi } from "../support/harness.ts";
import { PACKAGE_ROOT } from "../support/real-pi.ts";

const demo = (...args) =>
  execFileSync(process.execPath, ["demo/demo.ts", ...args], { cwd: PACKAGE_ROOT, encoding: "utf8" });

function shrinks(output, label) {
  const line = output.split("\n").find((each) => each.includes(label));
  const [before, after] = /([\d,]+) → *([\d,]+)$/
    .exec(line)
    .slice(1)
    .map((amount) => Number(amount.replaceAll(",", "")));
  return after < before;
}

test("the demo shows each action's effect on the real request", () => {
  const output = demo();
  const labels = [
    "hide the largest",
    "unhide",
    "summarize",
    "restore",
    "fold the log",
    "automatic fold",
    "new_context",
  ];
  expect(labels.map((label) => shrinks(output, label))).toEqual([true, false, true, false, true, true, true]);
  expect(output).toContain("│ The nightly import fails.");
  expect(output).not.toContain("refused");
});

test("the demo runs on a copy of a session", async () => {
  const pi = await startPi({ withPackage: false });
  await pi.prompt("work", emit("A", 5000), emit("B", 5000), "done");
  const original = readFileSync(pi.file, "utf8");
  expect(shrinks(demo(pi.file), "hide all")).toBe(true);
  expect(readFileSync(pi.file, "utf8")).toBe(original);
});
