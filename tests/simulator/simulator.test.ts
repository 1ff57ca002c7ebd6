import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyOfPackage } from "../support/harness.ts";
import { simulate } from "./simulate.ts";

test("a quick seeded run finds no fault", async () => {
  const { steps, events } = await simulate({ seed: 1, runs: 12, shrink: false });
  expect(steps).toBeGreaterThan(200);
  const types = new Set(Object.keys(events).map((name) => name.split(" ")[0]));
  expect([...types]).toEqual(
    expect.arrayContaining(["hidden", "folded", "sealed", "rolled_over", "carried", "noticed"]),
  );
});

/** A copy of the package with one line changed. */
function withFault(file, right, wrong) {
  const root = copyOfPackage();
  const source = readFileSync(join(root, "src", file), "utf8");
  expect(source).toContain(right);
  writeFileSync(join(root, "src", file), source.replace(right, wrong));
  return root;
}

test.each([
  ["validity", "projections/request/project.ts", "return repair(managed);", "return managed;"],
  ["privacy", "host/compactions.ts", "filterCompaction(this.#journal.read(ctx), event);", ""],
  ["task", "projections/record/said.ts", 'return [quoteForm("request", marked, LABELS[request.from])];', "return [];"],
  ["privacy", "host/projection-hooks.ts", "journal.read(ctx).forgetting.scrub(given)", "given"],
  ["lasting", "projections/record/work.ts", 'if (kind === "dialog") return dialogForms(act, countLater(kind));', ""],
  ["recall", "reducers/notes.ts", "old.text + event.text", "event.text"],
  [
    "prefix",
    "projections/request/project.ts",
    "repair(managed);",
    "repair(managed.length > 9 ? managed.toSpliced(2, 2) : managed);",
  ],
  ["replay", "host/journal.ts", "stop?.id === ledger.branch.entries.at(-1)?.id", "stop"],
])("the %s checker catches a planted fault", async (checker, file, right, wrong) => {
  const failure = await simulate({
    seed: 1,
    runs: 60,
    shrink: false,
    packageRoot: withFault(file, right, wrong),
  }).catch((error) => error);
  expect(failure.cause?.message).toContain(`[${checker}]`);
});
