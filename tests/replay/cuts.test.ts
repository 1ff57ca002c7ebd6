import { expect, test } from "vitest";
import { cli, event, json, reply, saved, timeAt, transcript, user } from "../support/replay.ts";

const message = (customType, content, details) => ({ type: "custom_message", customType, content, details });
const compaction = (summary, firstKeptEntryId, details) => ({ type: "compaction", summary, firstKeptEntryId, details });
const oldWindow = (currentWindowId) =>
  message("notes-compaction:window:v1", "window", {
    protocol: 1,
    kind: "window",
    identity: { currentWindowId },
    trim: true,
  });

test("an older package's window message is in context until a later window cuts it, for no known reason", async () => {
  const anchor = compaction("", "e2", { "pi-notes-compaction/window-checkpoint": 1 });
  const file = saved(transcript(user("one"), oldWindow("w1"), reply("ok"), anchor, user("two"), oldWindow("w2")));
  expect((await json("explain", file, "e2", "--leaf", "e5")).state).toBe("in-context");
  expect(await json("explain", file, "e2")).toMatchObject({
    state: "compacted",
    causes: [{ id: "e6", why: "New window: an older package opened it, and saved no reason" }],
  });
});

test("a reminder in the tail that a compaction kept is no longer sent", async () => {
  const reminder = message("context-ledger", "NEARLY FULL", event("reminded", { kind: "reminder" }).data);
  const file = saved(
    transcript(user("one"), reply("ok"), user("two"), reminder, compaction("gist", "e3"), reply("ok")),
  );
  expect(await json("explain", file, "e4")).toMatchObject({ state: "not-sent", causes: [{ id: "e5" }] });
  expect((await json("explain", file, "e3")).state).toBe("in-context");
  expect((await cli("context", file, "--at", "e6")).stdout).not.toContain("NEARLY FULL");
  expect((await json("check", file)).ok).toBe(true);
});

test.each([
  { type: "thinking_level_change", thinkingLevel: "high" },
  { type: "usage", kind: "summary" },
])("a rule made while a reply streamed is not in its request, with a $type entry after it", async (entry) => {
  const late = [event("hidden", { ids: ["e1", "e2"] }), entry];
  const file = saved(
    transcript(user("EARLY"), reply("ok"), user("two"), late, reply("slow", { timestamp: timeAt(3) })),
  );
  expect((await cli("context", file, "--at", "e6")).stdout).toContain("EARLY");
});

test("notes takes a path under any name of the session's own agent, and no other", async () => {
  const data = { protocol: 1, sessionId: "r", threadId: "made-up", agentName: "/root/kid" };
  const note = event("note_written", { path: "k.md", text: "KID", mode: "write" });
  const file = saved(transcript({ type: "custom", customType: "codex-context-agent", data }, note));
  for (const agent of ["/root/kid", "/made-up"])
    expect((await cli("notes", file, `${agent}/notes/k.md`)).stdout).toBe("KID\n");
  expect((await cli("notes", file, "/root/notes/k.md")).stderr).toContain("has no note");
});

test("OMP's /clear empties the context in every command", async () => {
  const old = `OLD ${"word ".repeat(8000)}`;
  const file = saved(transcript(user(old), reply("ok"), { type: "reset_boundary" }, user("NEW"), reply("ok")));
  expect((await json("context", file, "--at", "e5")).messages).toMatchObject([{ content: "NEW" }]);
  expect(await json("explain", file, "e1")).toMatchObject({ state: "cleared", causes: [{ id: "e3", by: "user" }] });
  expect((await json("replay", file)).events[1]).toMatchObject({ type: "cleared", tokens: { after: 0 } });
  expect((await json("estimate", file)).total.stock.inputTokens).toBeLessThan(15_000);
  expect((await json("check", file)).ok).toBe(true);
});
