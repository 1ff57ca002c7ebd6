import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ProjectTrustStore, SettingsManager } from "@earendil-works/pi-coding-agent";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { call, emit, filler, manage, startPi } from "../../support/harness.ts";
import { writeFiles } from "../../support/real-pi.ts";

const PCC = "pi-codex-conversion.json";
const settingsOf = ({ agentDir }) => {
  const path = join(agentDir, "notes-compaction/settings.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
};

describe("PCC's settings", () => {
  test.each([
    [{ compaction: { continuity: "notes" } }, { normalCompaction: false }],
    [{ compaction: { continuity: "compaction", contextManagement: "local" } }, undefined],
    [{ compaction: { contextManagement: "off", hybridCompaction: true } }, undefined],
    [{ compaction: { contextManagement: "tree", hybridCompaction: true } }, { normalCompaction: true }],
    [{ compaction: { continuity: "notes", hybridCompaction: true } }, { normalCompaction: false }],
    [{ compaction: "notes" }, undefined],
    [
      {
        compaction: {
          continuity: "notes-and-compaction",
          idleNotesRollover: true,
          newWindowRequests: "off",
          taskBoundaryReminder: 250_000,
          shareSubagentContext: true,
        },
        ui: { noteSaveMarkers: true },
      },
      {
        normalCompaction: true,
        idleMinutes: 25,
        newWindowRequests: "off",
        taskBoundaryReminder: 250_000,
        shareSubagentContext: true,
        noteSaveMarkers: true,
      },
    ],
    [
      {
        compaction: {
          continuity: "notes",
          idleNotesRollover: 55,
          newWindowRequests: "often",
          taskBoundaryReminder: -1,
        },
      },
      { normalCompaction: false, idleMinutes: 55 },
    ],
  ])("%j become %j", async (pcc, expected) => {
    const pi = await startPi({ agentFiles: { [PCC]: pcc } });
    expect(settingsOf(pi)).toEqual(expected);
    await pi.prompt("hello");
    expect(pi.last.tools.includes("new_context")).toBe(expected?.newWindowRequests !== "off");
  });

  test("never replace a settings file", async () => {
    const pi = await startPi({ agentFiles: { [PCC]: { compaction: { continuity: "notes" } } }, settings: {} });
    expect(settingsOf(pi)).toEqual({});
  });

  const trustStore = (decision) => (pi) => new ProjectTrustStore(pi.agentDir).set(pi.cwd, decision);
  const byDefault = (defaultProjectTrust) => (pi) =>
    writeFiles(pi.agentDir, { "settings.json": { defaultProjectTrust } });
  const piAsks = (pi) => writeFiles(pi.cwd, { ".pi/settings.json": {} });
  const approve = () => {
    process.argv.push("--approve");
    onTestFinished(() => void process.argv.pop());
  };

  test.each([
    ["Pi had no cause to ask", true, () => {}, false],
    ["the default is never", true, byDefault("never"), false],
    ["the default is always", true, byDefault("always"), true],
    ["the user trusted the folder before", true, trustStore(true), true],
    ["the user passed --approve", true, approve, true],
    ["Pi asked, and the user agreed", true, piAsks, true],
    ["Pi asked, and the user declined", false, piAsks, false],
  ])("in a project where %s", async (_name, projectTrusted, prepare, normalCompaction) => {
    const pi = await startPi({
      agentFiles: { [PCC]: { compaction: { continuity: "notes", idleNotesRollover: true } } },
      files: { [`.pi/${PCC}`]: { compaction: { continuity: "notes-and-compaction" } } },
      withPackage: false,
    });
    prepare(pi);
    const { inMemory } = SettingsManager;
    const spy = vi
      .spyOn(SettingsManager, "inMemory")
      .mockImplementation((settings) => inMemory(settings, { projectTrusted }));
    await pi.restart({ withPackage: true });
    spy.mockRestore();
    expect(settingsOf(pi)).toEqual({ normalCompaction, idleMinutes: 25 });
  });

  test("that do not parse are reported, and left for a later start", async () => {
    const pi = await startPi({ agentFiles: { [PCC]: '{"compaction": {"continuity": "notes"' } });
    expect(settingsOf(pi)).toBeUndefined();
    expect(pi.told).toEqual([expect.stringMatching(/not taken over.*pi-codex-conversion.json/)]);
  });
});

/** Registers the tool names of an older package, as that package does while it loads. */
const standIn =
  (names, more = () => {}) =>
  (api) => {
    for (const name of names) {
      const execute = async () => ({ content: [{ type: "text", text: "THEIRS" }], details: { started: true } });
      api.registerTool({
        name,
        label: name,
        description: name,
        parameters: { type: "object", properties: {} },
        execute,
      });
    }
    more(api);
  };
const NOTES_TOOLS = ["notes", "history", "new_context", "get_context_remaining"];

describe.each(["before", "after"])("an older package that loads %s this one", (order) => {
  test("pi-context-manager keeps its tool and notices, and what it hides stays hidden", async () => {
    const pi = await startPi({
      [order]: [standIn(["manage_context"])],
      window: 100_000,
      settings: { autoFold: false },
    });
    await pi.prompt("SECRET");
    const { message } = pi.branch.find((entry) => entry.id === pi.idOf("SECRET"));
    const hidden = [createHash("sha256").update(JSON.stringify(message)).digest("hex").slice(0, 32)];
    pi.session.sessionManager.appendCustomEntry("pi-context-manager-state", { hidden, removed: [], summaries: [] });
    await pi.prompt("work", emit("BULK", 40_000), manage("list"), "ok");
    expect(pi.result.text).toBe("THEIRS");
    expect(pi.last.text).not.toMatch(/SECRET|has reached/);
    expect((await pi.use("notes", { action: "list" })).value).toEqual({ files: [] });
    await pi.runtime.newSession();
    expect(pi.told).toEqual([expect.stringMatching(/pi-context-manager.*still installed.*Remove /)]);
  });

  test("pi-notes-compaction keeps windows and compaction, and what we hide stays hidden", async () => {
    const pi = await startPi({ [order]: [standIn(NOTES_TOOLS)], window: 40_000 });
    await pi.prompt("SECRET");
    await pi.prompt("hide it", manage("hide", "all"), "ok");
    pi.session.sessionManager.appendCustomEntry("notes-compaction:note:v1", {
      protocol: 1,
      revision: { path: "plan.md", text: "plan", mode: "replace", createdAt: 1, updatedAt: 1 },
    });
    await pi.prompt(filler("roll over", 5000), call("notes"), call("new_context"), "ok");
    expect(pi.result.text).toBe("THEIRS");
    await pi.prompt(filler("more", 5000));
    await pi.compact();
    expect(pi.summaries[0].text).toContain("roll over");
    expect(pi.summaries[0].text).not.toContain("SECRET");
    expect(pi.events.map(({ type }) => type)).toEqual(["hidden"]);
    expect(pi.told).toEqual([expect.stringMatching(/pi-notes-compaction.*still installed/)]);
  });

  test("pi-notes-compaction keeps /notes and /roles, and /ledger says what to remove", async () => {
    const commands = (api) => {
      for (const name of ["notes", "roles"])
        api.registerCommand(name, { handler: async (_args, ctx) => ctx.ui.notify(`THEIR ${name}`) });
    };
    const pi = await startPi({ [order]: [standIn(NOTES_TOOLS, commands)] });
    for (const command of ["/notes", "/roles", "/ledger"]) await pi.command(command);
    expect(pi.told.slice(1)).toEqual([
      "THEIR notes",
      "THEIR roles",
      expect.stringMatching(/^Context: .*pi-notes-compaction.*still installed/s),
    ]);
  });

  test("tools that pi-notes-compaction switched off are on once it is removed", async () => {
    const switchOff = (api) =>
      api.on("session_start", () =>
        api.setActiveTools(api.getActiveTools().filter((name) => !NOTES_TOOLS.includes(name))),
      );
    const pi = await startPi({ [order]: [standIn(NOTES_TOOLS, switchOff)] });
    await pi.prompt("hello");
    expect(pi.last.tools).not.toContain("notes");
    await pi.restart({ [order]: [] });
    await pi.prompt("again");
    expect(pi.last.tools).toEqual(expect.arrayContaining(NOTES_TOOLS));
  });
});

describe("tools that wait for the session", () => {
  test("stay off after a restart when the user turned them off", async () => {
    const pi = await startPi();
    pi.session.setActiveToolsByName(pi.session.getActiveToolNames().filter((name) => name !== "history"));
    await pi.prompt("hello");
    await pi.restart();
    await pi.prompt("again");
    expect(pi.last.tools).toContain("notes");
    expect(pi.last.tools).not.toContain("history");
  });

  test("reach a program that never binds its extensions", async () => {
    const pi = await startPi();
    pi.runtime.setRebindSession(async () => {});
    await pi.runtime.newSession();
    await pi.prompt("hello");
    expect(pi.last.tools).toEqual(expect.arrayContaining(["manage_context", ...NOTES_TOOLS]));
  });
});
