import { appendFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, emit, filler, manage, startPi } from "../support/harness.ts";

const PLAIN = { normalCompaction: true, noticePercents: [], autoFold: false };

async function withSecretHidden(options = {}) {
  const pi = await startPi(options);
  await pi.prompt("SECRET request");
  await pi.prompt("hide it", manage("hide", "1-2"), "hid");
  return pi;
}

describe("rules follow the branch", () => {
  test("across a restart and a reload", async () => {
    const pi = await withSecretHidden();
    await pi.restart();
    await pi.prompt("after restart");
    await pi.session.reload();
    await pi.prompt("after reload");
    expect(pi.requests.slice(-2).map((request) => request.text.includes("SECRET"))).toEqual([false, false]);
  });

  test("/tree gives each branch its own", async () => {
    const pi = await withSecretHidden();
    const hidden = pi.branch.at(-1).id;
    await pi.session.navigateTree(pi.idOf("hide it"));
    await pi.prompt("other way");
    expect(pi.last.text).toContain("SECRET");
    await pi.session.navigateTree(hidden);
    await pi.prompt("back again");
    expect(pi.last.text).not.toContain("SECRET");
  });

  test("/fork takes the rules up to its point", async () => {
    const pi = await withSecretHidden();
    await pi.prompt("later");
    await pi.runtime.fork(pi.idOf("later"));
    await pi.prompt("in the fork");
    expect(pi.last.text).not.toContain("SECRET");
    await pi.runtime.fork(pi.idOf("hide it"));
    await pi.prompt("in an earlier fork");
    expect(pi.last.text).toContain("SECRET");
  });

  test("events that cannot be read are skipped, and reported once", async () => {
    const pi = await withSecretHidden();
    const stored = [
      { v: 9, type: "hidden", by: "agent" },
      { v: 1, type: "hidden", by: "agent", ids: 3 },
      { v: 1, type: "constructor", by: "auto" },
      null,
    ];
    let parentId = pi.branch.at(-1).id;
    await pi.restart({}, (file) => {
      for (const [index, data] of stored.entries()) {
        appendFileSync(
          file,
          `${JSON.stringify({ type: "custom", customType: "context-ledger", data, id: `bad${index}`, parentId })}\n`,
        );
        parentId = `bad${index}`;
      }
    });
    await pi.prompt("one");
    await pi.session.navigateTree(pi.idOf("one"));
    await pi.prompt("two");
    expect(pi.last.text).not.toContain("SECRET");
    expect(pi.told).toEqual([
      expect.stringMatching(/bad0.*version 9.*\n.*bad1.*malformed.*\n.*bad2.*unknown.*\n.*bad3/),
    ]);
  });
});

describe("what Pi's summarisers read", () => {
  const files = { "secret.txt": "SECRET body", "open.txt": "open body" };
  const read = (path) => call("read", { path });

  test("a compaction sees neither hidden content nor its files", async () => {
    const pi = await startPi({ window: 20_000, settings: PLAIN, files });
    await pi.prompt("look", read("secret.txt"), read("open.txt"), read("open.txt"), "seen");
    await pi.prompt(filler("tidy", 3000), manage("hide", "2-5"), "ok");
    const { summary } = await pi.compact();
    expect(pi.summaries[0].text).toContain("open body");
    expect(pi.summaries[0].text + summary).not.toMatch(/secret/i);
    expect(summary).toContain("<read-files>\nopen.txt");
  });

  test("a hidden summary is not carried into the next, nor are its files", async () => {
    const pi = await startPi({ window: 20_000, settings: PLAIN, files });
    await pi.prompt("look", read("secret.txt"), "seen");
    await pi.prompt(filler("second", 3000));
    pi.summaryReplies.push("SECRET summary");
    await pi.compact();
    await pi.prompt(filler("third", 3000), manage("hide", "1"), "ok");
    const { summary } = await pi.compact();
    expect(pi.summaries[1].text + summary).not.toMatch(/secret/i);
  });

  test("a split turn keeps its boundary", async () => {
    const cutOf = async (first) => {
      const pi = await startPi({ window: 20_000, settings: PLAIN });
      await pi.prompt("SECRET");
      await pi.prompt("long turn", first, emit("A", 1500), emit("B", 1500), emit("C", 1500), "done");
      const { firstKeptEntryId } = await pi.compact();
      return { kept: firstKeptEntryId === pi.idOf('"C"'), summaries: pi.summaries.map((request) => request.text) };
    };
    const [plain, managed] = [await cutOf(manage("stats")), await cutOf(manage("hide", "1"))];
    expect([plain.kept, managed.kept]).toEqual([true, true]);
    expect(managed.summaries).toHaveLength(2);
    expect(managed.summaries[1]).toContain("long turn");
    expect([plain, managed].map(({ summaries }) => summaries[0].includes("SECRET"))).toEqual([true, false]);
  });

  test("a /tree summary sees neither hidden content nor its files", async () => {
    const pi = await startPi({ files });
    await pi.prompt("root");
    const root = pi.branch.at(-1).id;
    await pi.prompt("SECRET request", read("secret.txt"), "seen");
    await pi.prompt(filler("WORDY", 500));
    pi.summaryReplies.push("THE GIST");
    await pi.prompt("visible", manage("remove", "3-6"), manage("summarize", "7-8"), "ok");
    const { summaryEntry } = await pi.session.navigateTree(root, { summarize: true });
    expect(pi.summaries[1].text).toMatch(/THE GIST.*visible/s);
    expect(pi.summaries[1].text + summaryEntry.summary).not.toMatch(/secret|WORDY/i);
  });
});

describe("beside other extensions", () => {
  const note = (text, timestamp) => ({ role: "user", content: text, timestamp });

  test("injected messages pass through, and rules still find their own", async () => {
    const before = (pi) =>
      pi.on("context", ({ messages }) => ({ messages: [note("EARLY-INJECTION", messages[0].timestamp), ...messages] }));
    const after = (pi) =>
      pi.on("context_with_system", ({ messages }) => ({ messages: [...messages, note("LATE-INJECTION", 1)] }));
    const pi = await withSecretHidden({ before: [before], after: [after] });
    expect(pi.last.text).toMatch(/^EARLY-INJECTION\nhide it.*LATE-INJECTION$/s);
  });
});

describe("our tools after a prompt without the package", () => {
  test("come back by themselves", async () => {
    const pi = await withSecretHidden();
    const { tools } = pi.last;
    await pi.restart({ withPackage: false });
    await pi.prompt("stock");
    await pi.restart({ withPackage: true });
    await pi.prompt("back");
    expect(pi.last.tools.toSorted()).toEqual(tools.toSorted());
    expect(pi.last.text).not.toContain("SECRET");
  });

  test("stay off if the user turned them off", async () => {
    const pi = await withSecretHidden();
    pi.session.setActiveToolsByName(pi.last.tools.filter((tool) => tool !== "history"));
    await pi.prompt("without history");
    await pi.restart({ withPackage: false });
    await pi.prompt("stock");
    await pi.restart({ withPackage: true });
    await pi.prompt("back");
    expect(pi.last.tools).toContain("notes");
    expect(pi.last.tools).not.toContain("history");
  });
});
