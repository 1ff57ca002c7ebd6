import { expect, test } from "vitest";
import { call, emit, manage, startPi } from "../support/harness.ts";
import { bash } from "../support/work.ts";

const files = Object.fromEntries(
  [".env", "LICENSE", "s/a.js", "s/deep/b.js", "s/c.css"].map((path) => [path, `text of ${path}\n`.repeat(200)]),
);

test.each([
  ["cat .env", ".env", true],
  ["cat LICENSE", "LICENSE", true],
  ["cat s/*.js", "s/a.js", true],
  ["cd s && cat *.js", "s/a.js", true],
  ["cat s/*.js", "s/deep/b.js", false],
  ["cat s/*.js", "s/c.css", false],
  ["ls s/*.js", "s/a.js", false],
])("after `%s` is folded, a write of %s is held: %s", async (command, path, held) => {
  const pi = await startPi({ files });
  await pi.prompt("TASK", bash(command), emit("next"), manage("fold", "all"), "ok");
  await pi.prompt("on", call("write", { path, content: "from memory" }), "ok");
  expect(pi.result.text).toContain(held ? "Nothing was written" : "Successfully wrote");
});
