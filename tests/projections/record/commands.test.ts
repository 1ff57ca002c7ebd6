import * as fc from "fast-check";
import { expect, test } from "vitest";
import { commandLabel } from "../../../src/projections/record/commands.ts";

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

test.each([
  "python -m pytest -x -q --no-header tests/unit/test_NAME.py --tb=short --disable-warnings -p no:cacheprovider",
  "cd /d C:\\work\\app && npx vitest run src\\billing\\NAME.test.ts --reporter=verbose --no-color --coverage=false",
  '$env:CI="1"; dotnet test Billing.Tests.csproj --filter NAME --no-restore --logger "console;verbosity=detailed"',
  "NODE_OPTIONS=--max-old-space-size=4096 npx jest src/NAME.test.js --runInBand --no-coverage --silent",
  "cargo test --workspace --all-features --release NAME --no-fail-fast --message-format=short --locked",
  "docker compose run backend bundle exec rspec NAME_spec.rb && echo the run of the specs has now come to its end",
])("keeps what is run from the middle of %s", (command) => {
  expect(commandLabel(command.replace("NAME", "alpha"), 60)).toContain("alpha");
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
