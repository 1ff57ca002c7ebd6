import { createHash } from "node:crypto";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { requestViolations } from "../../src/replay/invariants.ts";
import { save, startPi } from "../support/harness.ts";
import {
  cli,
  event,
  exchange,
  json,
  reply,
  saved,
  scratch,
  spawnCli,
  timeAt,
  transcript,
  user,
} from "../support/replay.ts";

const note = (path, text, mode = "write") => event("note_written", { path, text, mode });
const BASIC = transcript(
  user("one"),
  exchange("read", { path: "a" }, "text"),
  reply("done"),
  user("two"),
  event("hidden", { ids: ["e2", "e3"] }),
  reply("ok"),
);
const ONE_LINE = /^pi-ledger: [^\n]+\n$/;

/** Every command that prints session text, as text and as JSON, and the page. */
async function everyOutput(file, ids) {
  const page = `${file}.html`;
  const commands = [
    ...["replay", "context", "notes", "check", "estimate", "savings"].map((command) => [command, file]),
    ...ids.flatMap((id) => [
      ["explain", file, id],
      ["context", file, "--at", id],
    ]),
    ...["MARK", "echo"].map((phrase) => ["explain", file, phrase]),
    ["notes", file, "plan.md"],
    ["replay", file, "--html", page],
  ];
  let output = "";
  for (const args of commands.flatMap((each) => [each, [...each, "--json"]])) {
    const { stdout, stderr } = await cli(...args);
    output += stdout + stderr;
  }
  return output + readFileSync(page, "utf8");
}

describe("session files", () => {
  const lines = BASIC.trimEnd().split("\n");
  const rewritten = (change) => `${lines.map((line) => JSON.stringify(change(JSON.parse(line)))).join("\n")}\n`;
  const FORMS = {
    CRLF: BASIC.replaceAll("\n", "\r\n"),
    "a BOM": `\uFEFF${BASIC}`,
    "no last newline": BASIC.trimEnd(),
    "blank lines": BASIC.replaceAll("\n", "\n\n"),
    "format 2": rewritten((line) => (line.type === "session" ? { ...line, version: 2 } : line)),
    "a torn last line": `${BASIC}{"type":"message","id":"e8","par`,
  };

  test.each(Object.keys(FORMS))("open with %s, and are left as they were", async (form) => {
    const file = saved(FORMS[form]);
    const { messages } = await json("context", file, "--at", "e7");
    expect(messages.map((message) => message.role)).toEqual(["user", "assistant", "user"]);
    expect((await cli("check", file)).status).toBe(form === "a torn last line" ? 1 : 0);
    await everyOutput(file, ["e2"]);
    expect(readFileSync(file, "utf8")).toBe(FORMS[form]);
  });

  test("of format 1 get ids that hold from one command to the next", async () => {
    const text = rewritten((line) =>
      line.type === "session" ? { ...line, version: undefined } : { ...line, id: undefined, parentId: undefined },
    );
    const file = saved(text);
    const { requests } = await json("replay", file);
    expect((await json("context", file, "--at", requests[1].id)).messages).toHaveLength(3);
    expect(readFileSync(file, "utf8")).toBe(text);
  });

  test("of pi-context-manager and pi-notes-compaction replay too", async () => {
    const custom = (customType, data) => ({ type: "custom", customType, data });
    const first = JSON.stringify({ timestamp: timeAt(1), ...user("OLD").message });
    const hidden = [createHash("sha256").update(first).digest("hex").slice(0, 32)];
    const revision = { path: "old.md", text: "from before", mode: "replace", createdAt: 1, updatedAt: 1 };
    const theirs = [
      custom("pi-context-manager-state", { hidden, removed: [], summaries: [] }),
      custom("notes-compaction:note:v1", { protocol: 1, revision }),
    ];
    const file = saved(transcript(user("OLD"), reply("ok"), user("two"), theirs, reply("ok")));
    expect(await json("explain", file, "e1")).toMatchObject({ state: "hidden", causes: [{ id: "e4" }] });
    expect((await cli("notes", file, "old.md")).stdout).toBe("from before\n");
    expect((await cli("check", file)).status).toBe(0);
  });

  test.each([
    ["empty", "", "is not a Pi session"],
    ["prose", "hello\n", "is not a Pi session"],
    ["other JSON lines", '{"type":"log","id":"1"}\n', "is not a Pi session"],
  ])("that are %s get one line", async (_name, text, why) => {
    for (const command of ["replay", "context", "notes", "estimate", "savings"]) {
      const { status, stdout, stderr } = await cli(command, saved(text));
      expect([status, stdout]).toEqual([1, ""]);
      expect(stderr).toMatch(ONE_LINE);
      expect(stderr).toContain(why);
    }
  });

  test("that are missing, or folders, get one line", async () => {
    expect((await cli("replay", join(scratch(), "no.jsonl"))).stderr).toMatch(
      /no\.jsonl cannot be read: no such file[^\n]*\n$/,
    );
    expect((await cli("replay", scratch())).stderr).toMatch(/is a folder\. Name a session file\.\n$/);
  });

  test("with a damaged line or event are read, with a word on what was skipped", async () => {
    const file = saved(`${transcript(user("one"), event("note_written", { path: 3 }), reply("ok"))}{"torn`);
    const { status, stdout, stderr } = await cli("context", file);
    expect([status, stdout]).toEqual([0, expect.stringContaining("2 messages")]);
    expect(stderr).toMatch(/^pi-ledger: line 5 is damaged.*\npi-ledger: the event in e2 is skipped.*\n$/);
  });

  test("with only a header work with every command", async () => {
    const file = saved(transcript());
    for (const command of ["replay", "context", "notes", "check", "estimate"])
      expect((await cli(command, file)).status).toBe(0);
  });
});

describe("the command", () => {
  test("reads the newest session of the current directory, and creates nothing where there is none", async () => {
    const pi = await startPi();
    await pi.prompt("older", save("OLD"), "ok");
    utimesSync(pi.file, 1, 1);
    await pi.runtime.newSession();
    await pi.prompt("newer", save("NEW"), "ok");
    writeFileSync(join(pi.cwd, "plan.md"), "a file of the project");
    expect(spawnCli(["notes", "plan.md"], { cwd: pi.cwd }).stdout).toBe("NEW\n");
    expect(spawnCli(["explain", pi.idOf("newer")], { cwd: pi.cwd }).stdout).toContain("is in context");
    expect(spawnCli(["estimate"], { cwd: pi.cwd })).toMatchObject({ status: 0, stderr: "" });
    expect(spawnCli(["check"], { cwd: pi.home })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("has no Pi session"),
    });
    expect(readdirSync(join(pi.agentDir, "sessions"))).toHaveLength(1);
  });

  test("follows Pi's sessionDir, where other directories' sessions also lie", () => {
    const [agentDir, cwd, sessionDir] = [scratch(), scratch(), scratch()];
    writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ sessionDir }));
    writeFileSync(join(sessionDir, "mine.jsonl"), BASIC.replace('"cwd":"/"', `"cwd":${JSON.stringify(cwd)}`));
    utimesSync(join(sessionDir, "mine.jsonl"), 1, 1);
    writeFileSync(join(sessionDir, "theirs.jsonl"), BASIC);
    const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir };
    expect(spawnCli(["check"], { cwd, env }).stdout).toContain("mine.jsonl: ok");
  });

  test("says in one line when Node is too old", () => {
    const old = `data:text/javascript,Object.defineProperty(process.versions,'node',{value:'22.18.0'})`;
    const { status, stderr } = spawnCli(["replay"], { env: { ...process.env, NODE_OPTIONS: `--import=${old}` } });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^pi-ledger: this needs Node 22\.19.*22\.18\.0\.\n$/)]);
  });

  test("has help for each command", async () => {
    const overview = (await cli()).stdout;
    for (const command of ["replay", "context", "explain", "notes", "check", "estimate", "savings"]) {
      expect(overview).toContain(`  ${command} [FILE`);
      expect((await cli(command, "--help")).stdout).toMatch(new RegExp(`^Usage: pi-ledger ${command} .*--json`, "s"));
    }
  });

  test.each([
    [["rewind"], 2, "is not a command"],
    [["replay", "FILE", "--at", "e1"], 2, "--at"],
    [["replay", "FILE", "--leaf"], 2, "--leaf"],
    [["replay", "FILE", "FILE"], 2, "takes only"],
    [["explain", "FILE"], 2, "needs a file name"],
    [["savings", "FILE", "--since", "2026-02-30"], 2, "is not a day"],
    [["estimate", "FILE", "--window", "big"], 2, '"big"'],
    [["context", "FILE", "--at", "e99"], 1, 'no entry "e99"'],
    [["notes", "FILE", "plan.md"], 1, "has no note"],
  ])("refuses %j", async (args, status, why) => {
    const file = saved(BASIC);
    const result = await cli(...args.map((arg) => (arg === "FILE" ? file : arg)));
    expect(result).toEqual({ status, stdout: "", stderr: expect.stringMatching(ONE_LINE) });
    expect(result.stderr).toContain(why);
  });

  test("lists and prints notes as of a leaf", async () => {
    const file = saved(
      transcript(user("go"), note("b.md", "one"), note("a/c.md", "x"), note("b.md", " two", "append")),
    );
    expect((await cli("notes", file)).stdout).toMatch(/1 {2}a\/c\.md\n.*7 {2}b\.md\n$/);
    expect((await cli("notes", file, "/root/notes/b.md")).stdout).toBe("one two\n");
    expect(await json("notes", file, "b.md", "--leaf", "e2")).toMatchObject({ text: "one", updatedMs: timeAt(2) });
  });

  test("leaves out of a request what the user did while its reply was streaming", async () => {
    const start = [user("SEEN"), reply("ok"), user("next"), event("hidden", { ids: ["e1"] })];
    const file = saved(transcript(start, reply("slow", { timestamp: timeAt(3) + 1 }), user("more"), reply("ok")));
    expect((await cli("context", file, "--at", "e5")).stdout).toContain("SEEN");
    expect((await cli("context", file, "--at", "e7")).stdout).not.toContain("SEEN");
    expect((await json("replay", file)).requests.map((request) => request.position)).toEqual([1, 3, 6]);
  });
});

describe("session text", () => {
  test("never reaches the terminal as a control sequence", async () => {
    const nasty = "MARK\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e";
    const parts = [user(nasty), exchange(nasty, { path: nasty }, nasty), note("plan.md", nasty), note(nasty, "x")];
    const file = saved(transcript(parts, event("hidden", { ids: [nasty] }), event(nasty), reply(nasty)));
    const output = await everyOutput(file, ["e1", "e2", "e3", "e5", nasty]);
    expect(output).toContain("MARK\\u001b]0;title\\u0007");
    expect(output).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
    expect((await json("notes", file, "plan.md")).text).toBe(nasty);
  });

  test("from a !! command is in no output", async () => {
    const shell = (word, excludeFromContext) => ({
      type: "message",
      message: { role: "bashExecution", command: `echo ${word}`, output: word, excludeFromContext },
    });
    const text = transcript(user("go"), shell("PRIVATE", true), shell("SHARED", false), reply("ok"));
    const output = await everyOutput(saved(`${text}${JSON.stringify(shell("PRIVATE", true)).slice(0, -5)}`), [
      "e2",
      "e3",
      "e4",
    ]);
    expect([output.includes("SHARED"), output.includes("PRIVATE")]).toEqual([true, false]);
  });

  test("is in the page once, however many requests held it", async () => {
    const turns = Array.from({ length: 40 }, (_, n) => [
      user(`prompt ${n}`),
      note("n.md", "x"),
      event("pinned", { ids: ["e1"] }),
      reply("ok"),
    ]);
    const file = saved(transcript(user(`${"pad ".repeat(100)}ONCE</script><!--`), turns));
    await cli("replay", file, "--html", `${file}.html`);
    const page = readFileSync(`${file}.html`, "utf8");
    expect(page.match(/ONCE.{14}/g)).toEqual(["ONCE\\u003c/script>"]);
  });
});

describe("--html", () => {
  test("never overwrites a session, under any name", async () => {
    const file = saved(BASIC);
    const beside = (name) => join(dirname(file), name);
    symlinkSync(file, beside("soft.html"));
    linkSync(file, beside("hard.html"));
    writeFileSync(beside("other.bak"), BASIC);
    for (const page of [file, ...["soft.html", "hard.html", "other.bak", "new.jsonl"].map(beside)]) {
      expect(await cli("replay", file, "--html", page)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("nothing was written"),
      });
    }
    expect([file, beside("other.bak")].map((each) => readFileSync(each, "utf8"))).toEqual([BASIC, BASIC]);
    expect(existsSync(beside("new.jsonl"))).toBe(false);
  });

  test("leaves a file that is not HTML, unless it is empty", async () => {
    const file = saved(BASIC);
    writeFileSync(`${file}.txt`, "precious");
    const refusal = { status: 1, stderr: expect.stringContaining("exists and is not HTML") };
    expect(await cli("replay", file, "--html", `${file}.txt`)).toMatchObject(refusal);
    expect(readFileSync(`${file}.txt`, "utf8")).toBe("precious");
    writeFileSync(`${file}.txt`, "");
    expect(await json("replay", file, "--html", `${file}.txt`)).toMatchObject({ requests: 3 });
  });

  test("replaces an earlier page, and names a place that it cannot write", async () => {
    const file = saved(BASIC);
    writeFileSync(`${file}.html`, "\uFEFF<!DOCTYPE html>old");
    expect(await json("replay", file, "--html", `${file}.html`)).toMatchObject({ requests: 3 });
    expect(readFileSync(`${file}.html`, "utf8")).toMatch(/^<!doctype html>/);
    mkdirSync(`${file}.d`);
    expect((await cli("replay", file, "--html", `${file}.d`)).stderr).toContain("cannot be written");
  });
});

describe("check", () => {
  const faultsOf = async (text) =>
    (await json("check", saved(text))).files[0].faults.map(({ line, code }) => `${line} ${code}`);
  const rollover = (more) => ({
    type: "compaction",
    summary: "brief",
    details: {
      "context-ledger": event("rolled_over", { reason: "compact", previousWindowId: "w0", windowId: "w1", ...more })
        .data,
    },
  });
  const start = [user("one"), reply("ok"), user("two")];

  test.each([
    ["5 unknown-target", [event("hidden", { ids: ["nowhere"] })]],
    ["5 unknown-target", [{ type: "compaction", summary: "s", firstKeptEntryId: "nowhere" }]],
    ["5 active-turn", [event("removed", { ids: ["e3"] })]],
    ["5 folded-non-exchange", [event("folded", { id: "f1", reason: "requested", ids: ["e1"] })]],
    ["5 unreadable-event", [event("hidden", { ids: 3 })]],
    ["5 ungated-rollover", [rollover({ reason: "requested" })]],
    ["6 window-chain", [rollover(), rollover({ windowId: "w2" })]],
    ["5 duplicate-id", [{ ...user("again"), id: "e1", parentId: null }]],
    ["5 lost-parent", [{ ...user("orphan"), parentId: "nowhere" }]],
    ["5 damaged-line", [{ type: "message" }]],
    ["5 unknown-target", [event("hidden", { ids: ["nowhere"] }), { ...user("a later branch"), parentId: "e2" }]],
  ])("finds %s", async (fault, entries) => {
    expect(await faultsOf(transcript(start, entries))).toEqual([fault]);
  });

  test("judges a side branch by its own ancestors, however far back they lie", async () => {
    const trunk = [
      start,
      exchange("read", {}, "text"),
      rollover(),
      user("three"),
      reply("ok"),
      user("four"),
      reply("ok"),
    ];
    const faultsAfter = async (parentId, entry) => {
      const text = transcript(trunk, { ...entry, parentId }, reply("aside"), { ...user("resumed"), parentId: "e10" });
      return (await faultsOf(text)).join();
    };
    const fold = (...ids) => event("folded", { id: "f1", reason: "requested", ids });
    expect(await faultsAfter("e10", event("hidden", { ids: ["e1", "e5"] }))).toBe("");
    expect(await faultsAfter("e10", fold("e4"))).toBe("");
    expect(await faultsAfter("e10", fold("e2"))).toBe("12 folded-non-exchange");
    expect(await faultsAfter("e8", event("hidden", { ids: ["e9"] }))).toBe("12 unknown-target");
    expect(await faultsAfter("e10", event("hidden", { ids: ["e10"] }))).toBe("12 active-turn");
    expect(await faultsAfter("e10", rollover({ previousWindowId: "w1", windowId: "w2" }))).toBe("");
    expect(await faultsAfter("e10", rollover({ windowId: "w2" }))).toBe("12 window-chain");
    expect(await faultsAfter("e10", { type: "compaction", summary: "s", firstKeptEntryId: "e3" })).toBe("");
  });

  test("finds a fault, and no other, in a context that is checked in parts", async () => {
    const work = Array.from({ length: 1700 }, () => exchange("read", {}, "text"));
    const fold = event("folded", { id: "f1", reason: "requested", ids: ["e1", "e2"] });
    const { files } = await json("check", saved(transcript(user("go"), work, fold, reply("ok"))));
    expect(files[0]).toMatchObject({ requests: 1701, faults: [{ line: 3403, code: "folded-non-exchange" }] });
  });

  test("checks each request of a tree once", async () => {
    const parents = ["e1", "e2", "e2", "e1", "e4", "e6", "e4", "e3"];
    const file = saved(
      transcript(
        user("go"),
        parents.map((parentId) => ({ ...reply("ok"), parentId })),
      ),
    );
    expect((await json("check", file)).files[0]).toMatchObject({ branches: 4, requests: 8, faults: [] });
  });

  test("numbers damaged lines, goes on past a bad file, and exits with 1", async () => {
    const lines = BASIC.split("\n");
    lines.splice(2, 0, "", '{"torn":', "42");
    const [damaged, prose, good] = [saved(lines.join("\r\n")), saved("hello"), saved(BASIC)];
    const { status, stdout } = await cli("check", damaged, prose, good);
    expect(status).toBe(1);
    expect(stdout.trimEnd().split("\n")).toEqual([
      expect.stringContaining(`${damaged}:4: the line is not JSON`),
      expect.stringContaining(`${damaged}:5: the line is not a session entry`),
      expect.stringContaining("2 faults"),
      expect.stringContaining(`${prose} is not a Pi session`),
      `${good}: ok (3 requests on 1 branch)`,
    ]);
  });

  test("ends on a cycle of parents", async () => {
    expect(await faultsOf(transcript({ ...user("one"), parentId: "e2" }, reply("ok")))).toEqual(["2 lost-parent"]);
  });

  test("knows what providers reject, also in the part of a request that is new", () => {
    const [ask, answer, said, asked] = [...exchange("read", {}, "text"), reply("hi"), user("hi")].map(
      (entry) => entry.message,
    );
    const problems = (messages, checked) =>
      requestViolations(messages, checked)
        .map(({ problem }) => problem)
        .join();
    expect(problems([asked, ask, answer, said, asked], 3)).toBe("");
    expect(problems([said, asked])).toContain("does not start");
    expect(problems([asked, said])).toContain("ends with");
    expect(problems([asked, ask, asked, answer], 1)).toContain("call with no result");
    expect(problems([asked, ask, answer, answer], 3)).toContain("result with no call");
    expect(problems([{ ...asked, content: [] }])).toContain("empty user");
    expect(problems([{ role: "bashExecution", excludeFromContext: true }])).toContain("kept from the model");
  });
});
