import * as fc from "fast-check";
import { expect, test } from "vitest";
import { commandLabel } from "../../src/projections/record/commands.ts";

test.each([
  ["cd /home/me/app && npm test 2>&1 | tail -n 20", "npm test"],
  ['# build it\ncd "my app"; make \\\n  all | head -5 && ls', "make all && ls"],
  ["cd /home/me/app", "cd /home/me/app"],
  ["tail -20 build.log", "tail -20 build.log"],
  ["go test ./internal/store/...", "go test ./internal/store/..."],
  ["pytest /home/me/work/shop/services/billing/tests/test_tax.py -x", "pytest …/tests/test_tax.py -x"],
  ["pytest C:\\Users\\me\\work\\shop\\services\\billing\\tests\\test_tax.py", "pytest …\\tests\\test_tax.py"],
  ['go test -run TestRoundsTax -v | grep -E "PASS|FAIL|panic|missing"', "go test -run TestRoundsTax -v"],
])("%j is %j", (command, label) => {
  expect(commandLabel(command, 50)).toBe(label);
});

test("runs of different test files look different", () => {
  const run = (name) =>
    `npx vitest run --project unit --maxWorkers=1 --reporter=dot packages/shop/test/${name}.test.ts`;
  for (const name of ["cart", "tax"]) expect(commandLabel(run(name), 40)).toMatch(new RegExp(`^npx vitest.*${name}`));
});

test("a label is one well-formed line within its bound", () => {
  const command = fc.string({
    unit: fc.constantFrom("😀", "a/", "\n", " ", "cd x;", "\x1b", "| tail"),
    size: "medium",
  });
  const holds = (text, maxChars) => {
    const label = commandLabel(text, maxChars);
    return label.length <= maxChars && label.isWellFormed() && !/\p{Cc}/u.test(label);
  };
  fc.assert(fc.property(command, fc.integer({ min: 1, max: 80 }), holds), { seed: 1 });
  expect(holds("a/".repeat(1e6), 80)).toBe(true);
});
