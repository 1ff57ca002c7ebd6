// The fixture is what release 0.1.0 wrote. It must open in every later release, so it is never edited.
import { join } from "node:path";
import { expect, test } from "vitest";
import { manage, newContext, save, startPi } from "../support/harness.ts";

test("a session in event format 1 opens whole", async () => {
  const pi = await startPi({ session: join(import.meta.dirname, "../fixtures/format-1.jsonl") });
  const read = async (path) => (await pi.use("notes", { action: "read", path })).value.file.content;
  expect([await read("plan.md"), await read("dir/other.md")]).toEqual(["step one\nstep two", "other note"]);
  expect(pi.told).toEqual([]);
  expect(pi.last.tools).not.toContain("get_context_remaining");
  expect(pi.last.text).toMatch(/exact words.*RULE: use tabs.*THE GIST.*emit .*FOLDED.*PINNED pad/s);
  expect(pi.last.text).not.toMatch(/SECRET|HIDDEN|SUMMED|FOLDED (pad ){400}/);
  expect((await pi.use("history", { action: "list_windows" })).value.windows).toHaveLength(4);

  await pi.prompt("undo", manage("unhide", "all"), manage("restore", "s2"), [save("state"), newContext()], "ok");
  expect(pi.requests.at(-2).text).toMatch(/HIDDEN pad.*SUMMED pad/s);
  expect(pi.last.text).toMatch(/RULE: use tabs.*TASK: long run.*PINNED pad/s);
  expect(pi.last.text).not.toContain("SECRET");
});
