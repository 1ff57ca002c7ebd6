import * as fc from "fast-check";
import { expect, test } from "vitest";
import { filesOf, scriptOf } from "../../../src/projections/record/file-uses.ts";
import { matchesPattern, resolvePath } from "../../../src/projections/record/paths.ts";
import { writeSeal } from "../../../src/projections/record/seal.ts";
import { Ledger } from "../../../src/projections/session/ledger.ts";

const usesOf = (name, args) =>
  filesOf({ name, arguments: args }, "text").map(({ how, path }) => `${how} ${path}`.trim());

test.each([
  ["cd src && nl -ba a.go | sed -n '1,9p'; rg foo b.go", ["printed src/a.go", "searched src/b.go"]],
  ["sed -i '' 's/a.b/c;d/' 'my file.ts'", ["changed my file.ts"]],
  ["Get-Content C:\\src\\说明.md", ["printed C:/src/说明.md"]],
  ["cp a.ts b.ts 2>/dev/null", ["changed b.ts"]],
  ["npm test > out.log 2>&1", ["changed out.log"]],
  ["cat > a.py <<'END'\nrm b.py\nEND", ["changed a.py", "written a.py"]],
  ["python3 - <<'END'\nopen('a.py', 'w').write('')\nEND", ["changed a.py"]],
  ["git checkout main", ["swept"]],
  ["git checkout -b new && git stash list && cargo fmt --check", []],
  ["apply_patch <<'END'\n*** Begin Patch\n*** Update File: a.ts\n@@\n-a\n+b\n*** End Patch\nEND", ["edited a.ts"]],
])("the files of %j", (cmd, uses) => {
  expect(usesOf("exec", { cmd })).toEqual(uses);
});

test.each([
  ["ls -la && git log | head", { onlyReads: true, reachesOut: false }],
  ["echo 'a & b' 2>&1", { onlyReads: true, reachesOut: false }],
  ["go test ./...", { onlyReads: false, reachesOut: false }],
  ["./serve.sh & echo $!", { reachesOut: true }],
  ["curl -X POST localhost/send", { reachesOut: true }],
  ["gh pr create --fill", { reachesOut: true }],
])("what %j does", (command, does) => {
  expect(scriptOf({ name: "bash", arguments: { command } })).toMatchObject(does);
});

test("a file has one spelling, on Windows too", () => {
  const spellings = ["src\\a.ts", "./src/x/../a.ts", "c:\\work\\src\\a.ts", "..\\work\\src\\a.ts", "@src/a.ts"];
  expect(new Set(spellings.map((path) => resolvePath(path, "C:\\work")))).toEqual(new Set(["src/a.ts"]));
  expect(resolvePath("/work2/a.ts", "/work")).toBe("/work2/a.ts");
});

test.each([
  ["*.sql", true],
  ["db", true],
  ["db/**/a (1).sql", true],
  ["db/*.sql", false],
  ["b", false],
  ["[", false],
])("the pattern %j", (pattern, matches) => {
  expect(matchesPattern("db/v1/a (1).sql", pattern)).toBe(matches);
});

test("a record of any calls, however malformed, is well-formed and within its room", () => {
  const key = fc.constantFrom(
    "path",
    "command",
    "cmd",
    "edits",
    "oldText",
    "newText",
    "content",
    "question",
    "todos",
    "plan",
  );
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom("a.md", "cat a.md", "😀".repeat(900)));
  const name = fc.constantFrom("read", "edit", "write", "bash", "ask", "skill", "todo", "other");
  const args = fc.oneof(fc.dictionary(key, value), fc.jsonValue({ maxDepth: 1 }), fc.constant(undefined));
  const calls = fc.array(fc.tuple(name, args, fc.constantFrom("", "x", "😀".repeat(2000)), fc.boolean()), {
    maxLength: 8,
  });
  const exchange = ([tool, given, text, isError]) => [
    {
      role: "assistant",
      content: [{ type: "toolCall", id: "c", name: tool, arguments: given }],
      stopReason: "toolUse",
    },
    { role: "toolResult", toolCallId: "c", toolName: tool, content: [{ type: "text", text }], isError },
  ];
  const holds = (work, room) => {
    const messages = [{ role: "user", content: "Follow a.md" }, ...work.flatMap(exchange)];
    const ledger = new Ledger("s").advance(messages.map((message, at) => ({ type: "message", id: `e${at}`, message })));
    const seal = writeSeal(ledger, messages.length, room);
    expect([seal.length <= room, seal.isWellFormed(), room < 800 || seal.includes("Follow a.md")]).toEqual([
      true,
      true,
      true,
    ]);
  };
  fc.assert(fc.property(calls, fc.integer({ min: 1, max: 6000 }), holds), { seed: 20270104, numRuns: 500 });
});
