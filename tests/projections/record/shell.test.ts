import { expect, test } from "vitest";
import { verdictOf } from "../../../src/projections/record/lines.ts";
import { readScript } from "../../../src/projections/record/shell.ts";

test.each([
  ["cat .env config/.env.local", ["printed .env", "printed config/.env.local"]],
  ["head -n 20 LICENSE s/*.js", ["printed LICENSE", "printed s/*.js"]],
  ["sed -n '1,5p' .gitignore", ["printed .gitignore"]],
  ["jq .name package.json", ["searched package.json"]],
  ["sed -i s/a/b/ src/*.ts", ["changed src/*.ts", "swept "]],
  ["prettier --ignore-path .gitignore --write .", ["swept "]],
  ["Get-Content f | Set-Content f", ["searched f", "changed f"]],
  [
    "(Get-Content a.cs) -replace 'a','b' | Set-Content a.cs; gc b.cs",
    ["searched a.cs", "changed a.cs", "printed b.cs"],
  ],
])("%s uses %j", (command, uses) => {
  expect(readScript(command).files.map(({ how, path }) => `${how} ${path}`)).toEqual(uses);
});

test("a pass is not known when head may have cut off the rest", () => {
  const output = "ok  \tx/a\t0.1s\nok  \tx/b\t0.1s\n";
  const verdict = (command) => verdictOf({ call: { name: "bash", arguments: { command } }, kind: "run", output });
  expect(verdict("go test ./... | head -2")).toBeUndefined();
  expect(verdict("go test ./... | head")).toBe("passed: ok, 2 packages");
});
