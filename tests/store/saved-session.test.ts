import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readSavedSession, readSessionHeader } from "../../src/store/saved-session.ts";
import { scratchDir } from "../support/store/scenes.ts";
import { sessionText, user } from "../support/store/sessions.ts";

function saved(text) {
  const file = join(scratchDir(), "session.jsonl");
  writeFileSync(file, text);
  return file;
}

const idsOf = (entries) => entries.map((entry) => entry.id);
const PLAIN = sessionText([user("one"), user("two\u2028lines")]);

test.each(
  Object.entries({
    "a byte order mark": `\ufeff${PLAIN}`,
    CRLF: PLAIN.replaceAll("\n", "\r\n"),
    "no last newline": PLAIN.trimEnd(),
    "a torn last line": `${PLAIN}{"type":"message","id":"s-2","par`,
    "lines that are not entries": `\n${PLAIN.replaceAll("\n", '\nnull\n7\n"text"\n[]\n{}\n\n')}`,
  }),
)("a file with %s reads like a clean one", async (_name, text) => {
  const [session, clean] = await Promise.all([text, PLAIN].map((each) => readSavedSession(saved(each))));
  expect(idsOf(session.branch())).toEqual(["s-0", "s-1"]);
  expect(session.entries).toEqual(clean.entries);
  expect(await readSessionHeader(saved(text))).toEqual(clean.header);
});

test("a line of many chunks keeps its characters", async () => {
  const content = "é😀".repeat(200_000);
  const session = await readSavedSession(saved(sessionText([user(content), user("after")])));
  expect(session.branch().map((entry) => entry.message.content)).toEqual([content, "after"]);
});

test("a branch ends at any leaf, and a cycle of parents ends too", async () => {
  const entries = [{ ...user("a"), parentId: "s-2" }, user("b"), { ...user("c"), parentId: "s-0" }];
  const session = await readSavedSession(saved(sessionText(entries)));
  expect(idsOf(session.branch())).toEqual(["s-0", "s-2"]);
  expect(idsOf(session.branch("s-1"))).toEqual(["s-2", "s-0", "s-1"]);
  expect(session.branch("unknown")).toEqual([]);
});

test("a format-1 file has the same ids at every read", async () => {
  const lines = [{ type: "session", id: "old" }, user("a"), user("b"), { type: "compaction", firstKeptEntryIndex: 2 }];
  const file = saved(lines.map((line) => JSON.stringify(line)).join("\n"));
  const branch = (await readSavedSession(file)).branch();
  expect(new Set(idsOf(branch)).size).toBe(3);
  expect(branch[2].firstKeptEntryId).toBe(branch[1].id);
  expect((await readSavedSession(file)).branch()).toEqual(branch);
});

test("a file that is no session is refused by name", async () => {
  const file = saved('{"type":"row"}\n');
  await expect(readSavedSession(file)).rejects.toThrow(`${file} is not a Pi session`);
  expect(await readSessionHeader(file)).toBeUndefined();
});
