import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { InteractiveMode } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SETTINGS } from "../../src/host/settings.ts";
import { advanceClock, call, emit, filler, manage, newContext, piIsBefore, save, startPi } from "../support/harness.ts";

const KEYS = {
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  home: "\x1b[H",
  end: "\x1b[F",
  pageDown: "\x1b[6~",
  enter: "\r",
  escape: "\x1b",
  tab: "\t",
  shiftTab: "\x1b[Z",
  clear: "\x15",
  expand: "\x0f",
};
const CONTROLS = "\x1b]0;EVIL\x07\x1b[2J\x1b[41m\x9b5m\x1bP+q\r\b\u202e";
const WIDE = "日本語の🙂テキスト".repeat(20);
const soon = (check) => vi.waitFor(check, { timeout: 20_000 });

/** Pi's own interactive mode, on a terminal that keeps nothing: `lines` is what Pi would draw. */
async function startTui(options = {}, { columns = 60, rows = 40 } = {}) {
  const pi = await startPi({ ...options, piSettings: { quietStartup: true, theme: "dark" } });
  let type;
  const known = { columns, rows, kittyProtocolActive: false, start: (onInput) => (type = onInput) };
  const terminal = new Proxy(known, { get: (target, name) => target[name] ?? (() => {}) });
  const mode = new InteractiveMode(pi.runtime, { terminal, tuiMode: "regular" });
  await mode.init();
  const tui = {
    size: known,
    get lines() {
      return mode.ui.render(known.columns);
    },
    get text() {
      return tui.lines.map((line) => stripVTControlCharacters(line).trimEnd()).join("\n");
    },
    /** What lies between the last two borders: the panel, or else the editor. */
    get panel() {
      return tui.text.split(/^─.*$/m).at(-2);
    },
    async press(...keys) {
      for (const key of keys) {
        tui.lines;
        type(KEYS[key] ?? key);
        await new Promise((done) => setImmediate(done));
      }
    },
    async open(command) {
      void pi.session.prompt(command);
      await soon(() => expect(tui.panel).toContain("tab switch"));
    },
    async moveTo(text) {
      for (let left = 40; left > 0 && !/^ →.*$/m.exec(tui.panel)?.[0].includes(text); left--) await tui.press("down");
      expect(/^ →.*$/m.exec(tui.panel)[0]).toContain(text);
    },
  };
  onTestFinished(() => {
    const { text } = tui;
    mode.stop();
    expect(text).not.toMatch(/Extension .* error|renderer failed/);
  });
  return { pi, tui };
}

/** Messages: 1 user, 2-3 and 4-5 exchanges, 6 reply, 7 user, 8 reply. */
async function twoTurns(options = {}, size = {}) {
  const { pi, tui } = await startTui(options, size);
  await pi.prompt("FIRST request", emit("ALPHA", 2000), emit("BETA", 3000), "FIRST reply");
  await pi.prompt("SECOND request", "SECOND reply");
  return { pi, tui };
}

async function nextRequest(pi) {
  await pi.prompt("next");
  return pi.last.text;
}

const settingsOf = (pi) => JSON.parse(readFileSync(join(pi.agentDir, "notes-compaction/settings.json"), "utf8"));

describe("the panel", () => {
  test("each command opens its tab, Tab and Shift-Tab go round, and Escape closes", async () => {
    const { tui } = await startTui();
    for (const [command, title] of Object.entries({ ledger: "Context", notes: "Notes", roles: "Roles" })) {
      await tui.open(`/${command}`);
      expect(tui.panel).toContain(`[${title}]`);
      await tui.press("escape");
      expect(tui.text).not.toContain("tab switch");
    }
    await tui.open("/roles");
    await tui.press("tab");
    expect(tui.panel).toMatch(/\[Context\][\s\S]*No messages yet/);
    await tui.press("h", "enter", "shiftTab", "shiftTab");
    expect(tui.panel).toContain("[Notes]");
  });

  test.each([24, 40, 60, 100])("every screen fits %i columns, and passes on no control sequence", async (columns) => {
    const nasty = `${CONTROLS}${WIDE}\n${CONTROLS}`;
    const roles = [{ id: "odd", description: nasty, provider: nasty, model: "m", reasoning: "low" }];
    const settings = { noteSaveMarkers: true, modelWhitelist: [nasty] };
    const { pi, tui } = await startTui({ roles, settings }, { columns, rows: 24 });
    const check = (lines) => {
      for (const line of lines) expect(visibleWidth(line)).toBeLessThanOrEqual(columns);
      // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what this looks for
      expect(lines.join("")).not.toMatch(/\x1b\]0;|\x1b\[2J|\x1b\[41m|\x1bP|[\x9b\r\b\u202e]/);
    };
    const ours = [save(nasty, `${WIDE.slice(0, 30)}.md`), call("notes", { query: nasty }), manage("hide", nasty)];
    await pi.prompt("go", ...ours, call("history", { query: "日本語" }), save(nasty), "ok");
    check(tui.lines);
    await tui.press("expand");
    check(tui.lines);
    await pi.prompt("roll", save(nasty), newContext(), "ok");
    expect(tui.text).toContain("<quote");
    if (!piIsBefore("1.5.1")) check(tui.lines);

    await pi.prompt(nasty, call("emit", { text: nasty }), nasty);
    void pi.session.prompt("/ledger");
    await soon(() => expect(tui.panel).toContain("[Context]"));
    const tour =
      "enter escape up enter escape up enter escape b right enter escape end escape n enter escape escape " +
      "e enter escape escape / 日本語 enter enter escape escape escape tab end up tab down enter tab end";
    for (const key of tour.split(" ")) {
      await tui.press(key);
      const rows = tui.panel.split("\n").length;
      expect(rows).toBeLessThanOrEqual(24 - 3);
      check(tui.lines.slice(-rows - 3));
    }
    expect(tui.panel).toContain("Model roles");
  });
});

test("a fault while drawing closes the panel and leaves Pi running", async () => {
  const { pi, tui } = await twoTurns();
  await tui.open("/ledger");
  vi.spyOn(pi.session.sessionManager, "getLeafEntry").mockImplementationOnce(() => {
    throw new Error("unreadable");
  });
  await soon(() => expect(tui.text).toMatch(/The panel was closed:\s+unreadable/));
  expect(await nextRequest(pi)).toContain("FIRST");
});

describe("the Context tab", () => {
  test("shows usage, kinds and rows", async () => {
    const { tui } = await twoTurns();
    await tui.open("/ledger");
    expect(tui.panel).toMatch(/window 1 · \d\.\dk\/200k \(\d%\)/);
    expect(tui.panel).toMatch(/^ █+░+$/m);
    expect(tui.panel).toMatch(/■ system .*■ you .*■ agent .*■ tools 5\.0k/);
    expect(tui.panel).toMatch(/4-5 tool +3\.0k +emit BETA/);
  });

  test.each([
    ["h", "hidden", "[hidden]", "unhidden"],
    ["f", "folded", "[folded f1]", "restored"],
  ])("%s takes a row out as the user, and u brings it back", async (key, type, tag, undone) => {
    const { pi, tui } = await twoTurns();
    await tui.open("/ledger");
    await tui.press("home", "down", key);
    expect(tui.panel).toContain(`${tag} emit ALPHA`);
    expect(tui.text).toMatch(/window 1 .* · \d\.\dk left out$/);
    expect(await nextRequest(pi)).not.toContain("ALPHA pad");
    await tui.press("enter");
    expect(tui.panel).toContain("ALPHA pad");
    await tui.press("escape", "u");
    expect(await nextRequest(pi)).toContain("ALPHA pad");
    expect(pi.events).toMatchObject([
      { type, by: "user" },
      { type: undone, by: "user" },
    ]);
  });

  test("a key acts on all marked rows; a pin brings one back from their fold", async () => {
    const { pi, tui } = await twoTurns();
    await tui.open("/ledger");
    await tui.press("home", "down", " ", "down", " ", "f", "p");
    const request = await nextRequest(pi);
    expect(request).not.toContain("ALPHA pad");
    expect(request).toContain("BETA pad");
    await tui.press("u");
    expect(pi.events.map(({ type }) => type)).toEqual(["folded", "pinned", "unpinned"]);
  });

  test("a refusal is shown, and changes nothing", async () => {
    const { pi, tui } = await twoTurns();
    await tui.open("/ledger");
    await tui.press("h");
    expect(tui.panel).toContain("The latest user request (message 7)");
    await tui.press("u");
    expect(tui.panel).toContain("no rule to undo");
    expect(pi.events).toEqual([]);
  });

  test("after a compaction a key acts on the message that was selected, under its new number", async () => {
    const { pi, tui } = await startTui({ window: 40_000, settings: { normalCompaction: true, autoFold: false } });
    await pi.prompt("OLD", emit("ALPHA", 3000), "ok");
    await pi.prompt(filler("LONG", 4500), "ok");
    await pi.prompt("TARGET", "ok");
    await pi.prompt("latest", "ok");
    await tui.open("/ledger");
    await tui.press("up", "up", "up");
    expect(tui.panel).toMatch(/→ +7 you .*TARGET/);
    await pi.compact();
    await tui.press("h");
    expect(tui.panel).toMatch(/→ +[2-6] you .*\[hidden\] TARGET/);
    expect(pi.eventsOf("hidden")).toMatchObject([{ ids: [pi.idOf("TARGET")] }]);
  });

  test.each([["h"], [" ", "h"]])("a key does nothing once its message has been left behind", async (...keys) => {
    const { pi, tui } = await twoTurns();
    await tui.open("/ledger");
    await tui.press("home", "down", ...keys.slice(0, -1));
    await pi.prompt("roll", save("plan"), newContext(), emit("NEW", 500), "ok");
    await pi.prompt("more");
    expect(tui.panel).toContain("has left the context");
    await tui.press("h");
    expect(pi.eventsOf("hidden")).toEqual([]);
  });

  test("reads the notes and the brief", async () => {
    const { pi, tui } = await startTui();
    await pi.prompt("THE-TASK", save("OLDER", "a.md"), save("NEWER", "b.md"), newContext(), "ok");
    await tui.open("/ledger");
    await tui.press("n");
    expect(tui.panel).toMatch(/b\.md[\s\S]*a\.md/);
    await tui.press("down", "enter");
    expect(tui.panel).toContain("OLDER");
    await tui.press("escape", "escape", "b");
    expect(tui.panel).toMatch(/THE-TASK[\s\S]*NEWER/);
  });

  test("a preview pages through every line, and to the end of a very long one", async () => {
    const { pi, tui } = await startTui({}, { rows: 24 });
    const numbered = Array.from({ length: 60 }, (_, line) => `line-${line}.`);
    await pi.prompt("go", call("emit", { text: `${numbered.join("\n\n")}\n${"x".repeat(50_000)} THE-END` }), "ok");
    await tui.open("/ledger");
    await tui.press("up", "enter");
    let seen = "";
    for (let page = 0; page < 12; page++) {
      seen += tui.panel;
      await tui.press("pageDown");
    }
    for (const line of numbered) expect(seen).toContain(line);
    await tui.press("end");
    expect(tui.panel).toContain("THE-END");
    await tui.press("home");
    expect(tui.panel).toContain("→ emit");
  });

  test("!! output is in no row or preview", async () => {
    const { pi, tui } = await twoTurns();
    await pi.session.executeBash("echo SECRET", undefined, { excludeFromContext: true });
    await tui.open("/ledger");
    const rows = tui.panel;
    await tui.press("enter");
    for (const screen of [rows, tui.panel]) {
      expect(screen).toContain("kept from the model");
      expect(screen).not.toContain("SECRET");
    }
  });
});

describe("what did it forget?", () => {
  async function sealed() {
    const { pi, tui } = await startTui({ window: 40_000 }, { columns: 100 });
    await pi.prompt(
      "Always answer in French.",
      emit("EARLY", 1500, { text: `${filler("x", 1500)} getLocation` }),
      "oui",
    );
    await pi.prompt("go on", ...Array.from({ length: 40 }, (_, n) => emit(`N${n}`, 1500)), "ok");
    expect(pi.eventsOf("sealed")).not.toEqual([]);
    return { pi, tui };
  }

  test("search finds what a seal left behind, and opens the original with its story", async () => {
    const { tui } = await sealed();
    await tui.open("/ledger");
    await tui.press("/", "getlocation", "enter");
    expect(tui.panel).toMatch(
      /"getlocation" is in 2 messages\. The model no longer sees.*→ .* sealed +emit .*getLocation/s,
    );
    await tui.press("enter");
    expect(tui.panel).toMatch(/Came in: .*Left: .*Auto-folded.*sealed.*Get it back/s);
    await tui.press("end");
    expect(tui.panel).toContain("getLocation");
    await tui.press("escape", "escape", "clear", "nowhere", "enter", "enter", "down");
    expect(tui.panel).toContain('Nothing on this branch matches "nowhere"');
  });

  test("what came before the seal is listed from the first message", async () => {
    const { tui } = await sealed();
    await tui.open("/ledger earlier");
    await tui.press("home");
    expect(tui.panel).toMatch(/→ .* quoted +you +Always answer in French/);
  });

  test("every message behind a record opens from it, also where a line only counts them", async () => {
    const { pi, tui } = await startTui({ settings: { autoFold: false } }, { columns: 100 });
    await pi.prompt("go", ...["ONE", "TWO", "THREE", "FOUR"].map((tag) => emit(tag, 50)), "ok");
    const [one, two, four] = ["ONE pad", "TWO pad", "FOUR pad"].map((text) => pi.idOf(text));
    const record = `${"padding\n".repeat(60)}${one} a line\nffffffff names nothing\n${two} to ${four}: 3 calls`;
    pi.session.sessionManager.appendCompaction(record, pi.branch.at(-1).id, 0);
    await tui.open("/ledger");
    await tui.press("b", "right", "enter");
    expect(tui.panel).toMatch(new RegExp(`The original of ${one}.*ONE pad`, "s"));
    await tui.press("escape", "right", "right", "enter");
    expect(tui.panel).toMatch(/3 steps.*TWO.*THREE.*→.*FOUR/s);
    await tui.press("up", "enter");
    expect(tui.panel).toContain("THREE pad");
  });
});

describe("the Notes tab", () => {
  test.each(["/notes", "/ledger settings"])(
    "every setting can be changed in %s, and is saved at once",
    async (command) => {
      const { pi, tui } = await startTui();
      await tui.open(command);
      expect(tui.panel).toMatch(/→ Fold old tool output +on +Keeps requests/);
      const typed = {
        modelWhitelist: "m1, org/m9",
        contextBudget: "80k",
        keep: "todo, docs/**",
        noticePercents: "40 55.5",
        taskBoundaryReminder: "300,000",
      };
      for (let left = Object.keys(SETTINGS).length; left > 0; left--) {
        const [, key] = /\((\w+)\)$/m.exec(tui.panel);
        await tui.press("enter", ...(typed[key] ? ["clear", typed[key], "enter"] : []));
        expect(settingsOf(pi)).toHaveProperty(key);
        await tui.press("down");
      }
      const saved = settingsOf(pi);
      for (const [key, { fallback }] of Object.entries(SETTINGS)) expect(saved[key]).not.toEqual(fallback);
      expect(saved).toMatchObject({
        modelWhitelist: ["m1", "org/m9"],
        contextBudget: 80_000,
        noticePercents: [40, 55.5],
        idleMinutes: 5,
        taskBoundaryReminder: 300_000,
      });
      expect(pi.session.getActiveToolNames()).not.toContain("new_context");
      expect(tui.text).toMatch(/\/80k \(0%\)$/);
    },
  );

  test("idle pauses are shown in minutes and hours", async () => {
    const { pi, tui } = await startTui();
    await tui.open("/notes");
    await tui.moveTo("Fresh start when idle");
    const steps = [];
    for (let left = 8; left > 0; left--) {
      await tui.press("enter");
      steps.push(`${/→ Fresh start when idle +(\S+)/.exec(tui.panel)[1]}=${settingsOf(pi).idleMinutes}`);
    }
    expect(steps.join(" ")).toBe("5m=5 15m=15 25m=25 55m=55 2h=115 6h=355 12h=715 off=0");
  });

  test("the panel opens with a warning while pi-notes-compaction is installed", async () => {
    const tool = {
      name: "notes",
      label: "notes",
      description: "theirs",
      parameters: { type: "object", properties: {} },
    };
    const { tui } = await startTui({ before: [(api) => api.registerTool(tool)] });
    await tui.open("/ledger");
    expect(tui.panel).toContain("pi-notes-compaction");
  });

  test("a bad value or an unreadable file is named, and the old value stays", async () => {
    const { pi, tui } = await startTui({ settings: { contextBudget: 5000 } });
    await tui.open("/notes");
    await tui.moveTo("Context budget");
    await tui.press("enter", "x", "enter");
    expect(tui.panel).toMatch(/must be 0, or[\s\S]*"5000x"/);
    expect(settingsOf(pi)).toEqual({ contextBudget: 5000 });
    pi.writeSettings("{ broken");
    await tui.press("escape", "up", "enter");
    expect(tui.panel.replace(/\s+/g, " ")).toContain("was not changed");
    expect(tui.panel).toMatch(/Fold old tool output +on/);
  });

  test("what a small terminal cuts short can be read in full", async () => {
    const { tui } = await startTui({}, { rows: 24 });
    await tui.open("/notes");
    expect(tui.panel).not.toContain("Remote notes");
    await tui.press("up", "enter", "end");
    expect(tui.panel).toMatch(/Remote notes[\s\S]*Settings\n/);
  });

  test("Prune asks first", async () => {
    const { pi, tui } = await startTui();
    await pi.prompt("one", save("plan"), "ok");
    await tui.open("/notes");
    await soon(() => expect(tui.panel).toMatch(/1 note · fresh checkpoint[\s\S]*1 session · 1 note/));
    await tui.press("escape");
    const { file } = pi;
    await pi.runtime.newSession();
    rmSync(file);
    await tui.open("/notes");
    await tui.moveTo("Prune");
    for (const [keys, said] of [
      [["enter"], /1 session[\s\S]*Nothing was pruned/],
      [["escape"], /1 session[\s\S]*Nothing was pruned/],
      [["down", "enter"], /0 sessions[\s\S]*Pruned 1 session/],
    ]) {
      await tui.press("enter");
      await soon(() => expect(tui.panel).toContain("Prune 1 missing session?"));
      await tui.press(...keys);
      await soon(() => expect(tui.panel).toMatch(said));
    }
  });
});

describe("the transcript", () => {
  test("each tool takes a line or two, and expands", async () => {
    const { pi, tui } = await twoTurns({}, { columns: 100 });
    const read = call("notes", { action: "read", path: "plan.md" });
    const calls = [save("ONE\nTWO"), read, call("history", { query: "BETA pad" }), call("get_context_remaining")];
    await pi.prompt("tools", ...calls, manage("list"), manage("hide", "2"), "ok");
    expect(tui.text).toContain("notes write plan.md\n Saved 2 lines");
    expect(tui.text).toContain("notes read plan.md\n 2 lines");
    expect(tui.text).toContain("history BETA pad\n 1 item");
    expect(tui.text).toMatch(/get_context_remaining\n 19\dk tokens left/);
    expect(tui.text).toContain("manage_context hide 2\n Hid 2 messages");
    expect(tui.text).not.toMatch(/TWO|\[1\] user|◇/);
    await tui.press("expand");
    expect(tui.text).toMatch(/ONE\n TWO[\s\S]*\[1\] user/);
  });

  test("notices and automatic folds take one line each", async () => {
    const { pi, tui } = await startTui({ window: 60_000 });
    pi.writeSettings({ autoFold: false });
    await pi.prompt("work", ...Array.from({ length: 8 }, (_, index) => emit(`Q${index}`, 3000)), "ok");
    expect(tui.text).toMatch(/^ ◇ Context at 3\d%: agent told what it can drop$/m);
    pi.writeSettings({ autoFold: true });
    await pi.prompt("more", ...Array.from({ length: 8 }, (_, index) => emit(`R${index}`, 3000)), "ok");
    expect(tui.text).toMatch(/^ ◇ Auto-folded \d+ exchanges \(f1\) · -\d+k tokens$/m);
    await tui.press("expand");
    expect(tui.text).toMatch(/\/ledger\s+restore\s+f1/);
  });

  test("each kind of rollover says why it happened", async () => {
    const { pi, tui } = await startTui({ window: 20_000, settings: { idleMinutes: 5 } });
    await pi.prompt("one", save("plan"), newContext(), "ok");
    expect(tui.text).toMatch(/New window: the agent asked for it[\s\S]*window 2 ·/);
    await pi.prompt("two", emit("A", 3000), save("plan"), "ok");
    await pi.compact();
    await soon(() => expect(tui.text).toMatch(/New window: you ran \/compact[\s\S]*window 3 ·/));
    await pi.prompt("three", emit("A", 3000), save("plan"), "ok");
    advanceClock(6 * 60_000);
    await pi.prompt("four");
    expect(tui.text).toMatch(/New window: the session had been idle[\s\S]*window 4 ·/);
  });

  test.each([true, false])("noteSaveMarkers %s adds nothing to the session", async (noteSaveMarkers) => {
    const { pi, tui } = await startTui({ settings: { noteSaveMarkers } });
    await pi.prompt("one", save("plan"), "ok");
    expect(tui.text.includes("◇ Checkpoint saved: plan.md")).toBe(noteSaveMarkers);
    expect(pi.branch.filter((entry) => entry.type.startsWith("custom"))).toHaveLength(1);
  });

  test("malformed events are drawn, or skipped, on resume", async () => {
    const { pi, tui } = await startTui();
    await pi.prompt("one");
    const { sessionManager } = pi.session;
    for (const data of [
      null,
      7,
      { v: 1, type: "folded", by: "auto" },
      { v: 9 },
      { v: 1, type: "toString", by: "user" },
    ]) {
      sessionManager.appendCustomEntry("context-ledger", data);
      sessionManager.appendCustomMessageEntry("context-ledger", `${CONTROLS}still readable`, true, data);
    }
    await pi.runtime.switchSession(pi.file);
    expect(tui.text.match(/◇ .*still readable/g)).toHaveLength(5);
    expect(tui.lines.join("")).not.toContain("\x1b]0;");
  });
});
