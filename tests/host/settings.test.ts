import {
  existsSync,
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadRoles } from "../../src/host/roles.ts";
import { loadSettings, saveSettings } from "../../src/host/settings.ts";
import { emit, filler, manage, save, startPi } from "../support/harness.ts";

function fileWith(content) {
  const path = join(mkdtempSync(join(tmpdir(), "ledger-settings-")), "settings.json");
  writeFileSync(path, content);
  return path;
}

describe("settings.json", () => {
  test.each([
    ["a BOM and CRLF", '\uFEFF{\r\n"idleMinutes": 25\r\n}\r\n'],
    ["comments and a trailing comma", '{ // mine\n"idleMinutes": 25, }'],
  ])("reads the same with %s", (_name, text) => {
    expect(loadSettings(fileWith(text))).toMatchObject({ settings: { idleMinutes: 25 }, problems: [] });
  });

  test.each([
    ['{"idleMinutes": 30, "autoFold": false}', /"idleMinutes" must be one of 0, 5, 15, .*715, not 30/],
    ['{"noticePercents": "30", "autoFold": false}', /"noticePercents" must be a list/],
    ['{"idle_minutes": 25, "autoFold": false}', /Spell it "idleMinutes"/],
  ])("%s costs one key and gives one message", (text, message) => {
    const path = fileWith(text);
    const { settings, problems } = loadSettings(path);
    expect(settings).toMatchObject({ idleMinutes: 0, noticePercents: [30, 35], autoFold: false });
    expect(problems).toEqual([expect.stringMatching(message)]);
    expect(problems[0]).toContain(path);
  });

  test("a save keeps unknown keys, comments and links", () => {
    const target = fileWith('{\n  // mine\n  "custom": 1\n}\n');
    const link = join(dirname(target), "link.json");
    symlinkSync(target, link);
    saveSettings({ autoFold: false }, link);
    expect(readFileSync(target, "utf8")).toBe('{\n  // mine\n  "custom": 1,\n  "autoFold": false\n}\n');
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
    expect(readdirSync(dirname(target))).toHaveLength(2);
  });

  test("a new file and its folder are private", () => {
    const path = join(dirname(fileWith("")), "new", "settings.json");
    saveSettings({ idleMinutes: 5 }, path);
    expect([statSync(dirname(path)).mode & 0o777, statSync(path).mode & 0o777]).toEqual([0o700, 0o600]);
  });

  test("a file that does not parse is never overwritten", () => {
    const path = fileWith('{\n"autoFold": fals');
    expect(() => saveSettings({ autoFold: true }, path)).toThrow(/not changed.*line 2/);
    expect(readFileSync(path, "utf8")).toBe('{\n"autoFold": fals');
  });
});

test("one bad role costs only itself", () => {
  const good = { id: "plan", description: "d", provider: "p", model: "m", reasoning: "low", enabled: false };
  const { roles, problems } = loadRoles(
    fileWith(JSON.stringify({ roles: [good, { ...good, id: "x", reasoning: "lots" }, good, null] })),
  );
  expect(roles).toEqual([good]);
  expect(problems).toEqual([
    expect.stringMatching(/role 2 \("x"\).*"reasoning" must be one of off, /),
    expect.stringMatching(/role 3.*unique/),
    expect.stringMatching(/role 4.*an object/),
  ]);
});

describe("in Pi", () => {
  test("a bad value is reported once, and the rest works", async () => {
    const pi = await startPi({ settings: { idleMinutes: 7, newWindowRequests: "off" } });
    await pi.prompt("one");
    await pi.prompt("two");
    expect(pi.told).toEqual([expect.stringContaining("idleMinutes")]);
    expect(pi.last.tools).not.toContain("new_context");
  });

  test("the whitelist switches the notes tools and the window policy with the model; rules stay", async () => {
    const pi = await startPi({ window: 40_000, settings: { active: "whitelist", modelWhitelist: ["m1"] } });
    const ours = () => pi.last.tools.filter((tool) => /context|notes|history/.test(tool)).toSorted();
    await pi.prompt("SECRET");
    await pi.prompt(filler("work", 5000), manage("hide", "1"), emit("x", 5000), save("state"), "ok");
    const all = ours();
    await pi.session.setModel(pi.model("m2"));
    await pi.session.reload();
    await pi.compact();
    await pi.prompt("on m2");
    expect(ours()).toEqual(["manage_context"]);
    expect(pi.last.text).toContain("SUMMARY-1");
    expect(pi.summaries[0].text + pi.last.text).not.toMatch(/SECRET|exact words/);
    await pi.restart();
    await pi.session.setModel(pi.model("m1"));
    await pi.prompt("on m1");
    expect([ours(), all.length]).toEqual([all, 5]);
  });

  test("a session with no file leaves nothing on disk", async () => {
    const pi = await startPi({ inMemory: true });
    await pi.prompt("go", save("state"), "ok");
    await pi.session.reload();
    expect(existsSync(join(pi.agentDir, "notes-compaction"))).toBe(false);
  });
});
