import { expect, test } from "vitest";
import { outcomeOf } from "../../../src/projections/record/outcome.ts";

/** The output, and what the detail must hold. */
const FAILURES = {
  jest: [
    "PASS src/error-handler.test.js\nFAIL src/cart.test.js\n  ● Console\n  ● cart › adds tax\n\n    expect(received).toBe(expected)\n\n    Expected: 3\n    Received: 2\n\nTests:       1 failed, 4 passed, 5 total",
    "● cart › adds tax — Expected: 3 Received: 2",
  ],
  "jest, cut to its tally": ["Test Suites: 1 failed, 1 total\nTime: 1 s", "1 failed"],
  vitest: [
    " FAIL  a.test.ts > adds\nAssertionError: expected 1 to be 2\n Tests  1 failed | 1 passed (2)",
    "adds — AssertionError: expected 1 to be 2",
  ],
  mocha: [
    "  2 passing (5ms)\n  1 failing\n\n  1) Cart\n       adds tax:\n     AssertionError [ERR_ASSERTION]: 1 == 2",
    "1 == 2",
  ],
  "node:test": [
    "✔ logs error (1ms)\n✖ adds (2ms)\nℹ pass 1\nℹ fail 1\n  AssertionError: 1 == 2",
    "adds (2ms) — Assert",
  ],
  tap: ["ok 1 - a\nnot ok 2 - adds\n  error: '1 == 2'\n# pass 1\n# fail 1", "not ok 2 - adds — error: '1 == 2'"],
  pytest: ["E   assert 2 == 3\nFAILED t.py::test_sum - assert 2 == 3\n=== 1 failed in 0.1s ===", "test_sum - assert 2"],
  unittest: ["FAIL: test_b (u.T)\nAssertionError: 1 != 2\nRan 2 tests in 0s\nFAILED (failures=1)", "(u.T) — Assertion"],
  go: ["--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 2\nFAIL\nok  \tx/b\t0.1s", "TestSum (0.00s) — sum_test.go:9"],
  "go build": ["# x/a\na/sum.go:19:10: undefined: errors", "undefined: errors"],
  cargo: [
    "test adds ... FAILED\nthread 'adds' panicked at src/lib.rs:2:19:\nassertion failed: a",
    "assertion failed: a",
  ],
  rustc: ["   Compiling thiserror v1\nerror[E0308]: mismatched types\n --> src/lib.rs:1:12", "types --> src/lib.rs"],
  tsc: ["> tsc\nsrc/a.ts(1,7): error TS2322: Type 'a' is wrong.", "TS2322"],
  eslint: ["/a.js\n  1:7  error  'a' is unused  no-unused-vars\n✖ 1 problem (1 error, 0 warnings)", "'a' is unused"],
  ruff: ["a.py:1:8: F401 `os` imported but unused\nFound 1 error.", "F401"],
  "ruff, in full": ["F401 `os` imported but unused\n --> a.py:1:8\nFound 1 error.", "unused --> a.py:1:8"],
  mypy: ["a.py:2: \x1b[1merror:\x1b(B\x1b[m Incompatible types", "a.py:2: error: Incompatible types"],
  "jest, unable to load": ["FAIL a.test.js\n  ● Test suite failed to run\n    Cannot find module 'b'", "module 'b'"],
  "maven, before any test": ["[INFO] BUILD FAILURE\n[ERROR] There is no POM here.", "no POM"],
  make: ["cc -Werror a.c\na.c:1:19: error: 'x' undeclared\nmake: *** [all] Error 1", "'x' undeclared"],
  maven: [
    "[ERROR] Tests run: 2, Failures: 1, Errors: 0\n[ERROR] adds(CartTest)  Time elapsed: 0 s  <<< FAILURE!\njava.lang.AssertionError: expected:<1>\n[INFO] BUILD FAILURE",
    "AssertionError: expected:<1>",
  ],
  gradle: ["CartTest > adds() FAILED\n    org.AssertionFailedError at Cart.java:9\nBUILD FAILED in 2s", "adds()"],
  dotnet: [
    "  Failed Cart.Adds [3 ms]\n  Error Message:\n   Assert.Equal() Failure\nFailed!  - Failed: 1, Passed: 2, Total: 3",
    "Cart.Adds [3 ms] — Assert.Equal() Failure",
  ],
  rspec: [
    "  1) Cart adds\n     Failure/Error: expect(a).to eq(3)\n2 examples, 1 failure\nrspec ./spec/a_spec.rb:4 # Cart adds",
    "Cart adds — Failure/Error",
  ],
  traceback: ["Traceback (most recent call last):\nKeyError: 'a'\nDuring handling:\nValueError: no port", "no port"],
  "a task runner's prefix": ["[lint] a.go:3:3: unused (vet)\n[lint] ERROR task failed", "a.go:3:3: unused"],
  "a failed build before passing tests": ["a.ts(1,1): error TS1: No.\n Tests  8 passed (8)", "TS1"],
  "a crash after a build": ["    Finished `dev` target(s) in 2s\nfatal runtime error: stack overflow", "overflow"],
  "jest's coverage": ['Jest: "global" coverage threshold for lines (90%) not met: 71%\nTests: 2 passed', "not met"],
  "pytest's coverage": ["ERROR: Coverage failure: total of 71 is less than 90\n== 2 passed in 1s ==", "total of 71"],
  "an interrupted pytest": ["!!!!! KeyboardInterrupt !!!!!\n== 3 passed in 60.2s ==", "KeyboardInterrupt"],
  "a status in a header": [
    "Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 1\nOutput:\n2 passed",
    "exit 1",
  ],
  "tsc, in a path with spaces": ["C:\\My Projects\\a.ts(3,5): error TS2322: No.", "TS2322"],
  mix: ["  1) test adds (CalcTest)\n1 doctest, 3 tests, 1 failure", "test adds"],
  flutter: ["00:02 +3 -1: adds [E]\n  Expected: <3>\n00:02 +3 -1: Some tests failed.", "adds [E] — Expected"],
  swift: ["\t Executed 4 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds", "1 failure"],
  "dotnet in Chinese": ["失败!  - 失败:     1,通过:    11,已跳过:     0,总计:    12", "失败: 1"],
  "a failure straight after a diff": ["@@ -1 +1 @@\n-a\n+b\n--- FAIL: TestSum (0.00s)", "TestSum"],
};

const PASSES = {
  jest: ["PASS a.test.js\nTests:       4 passed, 4 total\nTime: 1 s", "Tests: 4 passed, 4 total"],
  "a logged error": ["Error: refused\n ✓ fails on error\n Tests  8 passed (8)", "Tests 8 passed (8)"],
  mocha: ["  2 passing (5ms)", "2 passing (5ms)"],
  "node:test": ["ℹ tests 2\nℹ pass 2\nℹ fail 0", "pass 2"],
  pytest: ["==== 3 passed, 1 xfailed in 0.12s ====", "3 passed, 1 xfailed in 0.12s"],
  unittest: ["Ran 2 tests in 0.1s\n\nOK", "Ran 2 tests in 0.1s OK"],
  go: ["ok  \tx/errors\t0.1s\n?   \tx/c\t[no test files]\nok  \tx/b\t(cached)", "ok, 2 packages"],
  cargo: [
    "test result: ok. 2 passed; 0 failed\ntest result: ok. 0 passed; 0 failed",
    "test result: ok. 2 passed; 0 failed",
  ],
  maven: ["[INFO] Tests run: 2, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS", "Tests run: 2, Failures: 0, Errors: 0"],
  gradle: ["BUILD SUCCESSFUL in 2s", "BUILD SUCCESSFUL in 2s"],
  dotnet: ["Passed!  - Failed: 0, Passed: 3", "Passed! - Failed: 0, Passed: 3"],
  "a pass before harmless words": ["2 passed\nNo errors in src/error.ts", "2 passed"],
  rspec: ["2 examples, 0 failures", "2 examples, 0 failures"],
};

const SILENT = {
  nothing: "",
  "a run cut off before its tally": "PASS a.test.js\n--- PASS: TestA (0.00s)",
  "a run of no tests": "ok  \tx/a\t0.1s [no tests to run]\n0 examples, 0 failures\nℹ pass 0\nℹ fail 0",
  "a build whose tests were cut off": "    Finished `test` target(s) in 2s\n     Running unittests\ntest a ... ok",
  "a pass before a kill": "ok  \tx/a\t0.1s\nKilled",
  "a pass before a failure in other words": "✓ built in 2.1s\n测试失败:3 个用例未通过",
  "a pass beside an echoed status": "lint\nEXIT=2\n3 passed",
  "a cancelled test": "ℹ pass 3\nℹ fail 0\nℹ cancelled 1",
  "a bare OK": "OK",
  source: 'throw new Error("3 failed");\n  error: string;\n  failed: 1,\n// 2 tests failed\nFAILED = 3\nerrors: 2',
  "grep hits": "a.go:12:\tt.Fatal(err)\nci.log:3:--- FAIL: TestA\n14:Error: no\na.ts:9:  error: string\n7:1 failed",
  "a diff": "@@ -1,2 +1,3 @@\n FAIL a.test.js\n+Error: no\n   1 failing",
  "a git log": "43a06312 Fix 3 failing tests\nFixed 2 errors",
  "a quoted log": "It says:\n```\nTypeError: no\n```",
  warnings: "a.c:1:2: warning: unused",
};

const coloured = (output) => output.replace(/.+/g, "\x1b[31m$&\x1b[0m").replaceAll("\n", "\r\n");

test.each(Object.entries(FAILURES))("reads the failure of %s, though the command exited 0", (_, [output, cause]) => {
  expect(outcomeOf(output, false)).toEqual({ verdict: "failed", detail: expect.stringContaining(cause) });
  expect(outcomeOf(coloured(output), false)).toEqual(outcomeOf(output, false));
});

test.each(Object.entries(PASSES))("gives the tally of %s", (_, [output, detail]) => {
  for (const form of [output, coloured(output)]) expect(outcomeOf(form, false)).toEqual({ verdict: "passed", detail });
});

test.each(Object.entries(SILENT))("finds no verdict in %s", (_, output) => {
  expect(outcomeOf(output, false)).toEqual({ verdict: "unknown", detail: "" });
});

test.each([
  ["3 passed\nupload refused\nbye\n\nCommand exited with code 2", "exit 2: upload refused"],
  ["Exit code 1\nnothing to commit\n---", "exit 1: nothing to commit"],
  ["(no output)\n\nCommand exited with code 1", "exit 1"],
  ["waiting\n\nCommand timed out after 5 seconds", "timed out after 5 seconds: waiting"],
  ["The user declined.\nWait for them.", "The user declined."],
])("an error is a failure, with its status: %j", (output, detail) => {
  expect(outcomeOf(output, true)).toEqual({ verdict: "failed", detail });
});

test("finds a failure amid megabytes, and keeps the detail to one short line", () => {
  const noise = `${"a line of no interest\n".repeat(50_000)}${"x".repeat(1e6)}\n`;
  const { detail } = outcomeOf(`${noise}--- FAIL: TestDeep ${"😀".repeat(500)}\n${noise}`, false);
  expect(detail).toMatch(/^--- FAIL: TestDeep .{1,221}$/);
  expect(detail.isWellFormed()).toBe(true);
});
