import { describe, expect } from "vitest";
import { emit, startPi } from "../support/harness.ts";
import { browserTest, openPage } from "../support/page.ts";
import { event, exchange, reply, saved, transcript, user } from "../support/replay.ts";

const fileText = (name) => Array.from({ length: 12 }, (_, n) => `export const ${name}${n} = compute(${n});`).join("\n");
const read = (path, name) => exchange("read", { path }, fileText(name));
const run = (command, output) => exchange("bash", { command }, `${output}\n${"and so on ".repeat(200)}\nthe end`);

/** Seven requests. Between the fifth and the sixth, a fold and then a hide. */
const SESSION = transcript(
  user("Fix the retries."),
  run("ls -R", "LISTING"),
  read("src/queue.ts", "queue"),
  run("git log", "HISTORY"),
  read("/src/api.ts", "api"),
  reply("Looked."),
  event("folded", { id: "f1", reason: "requested", ids: ["e2", "e6"] }),
  event("hidden", { ids: ["e4", "e5"] }),
  user("再試行を直してください。队列在哪里？ 대기열을 확인해 주세요."),
  read("./src/queue.ts", "queue"),
  reply("Done."),
);

const textOf = (page, selector) => page.locator(selector).innerText();
const entriesOf = (page, list = "#messages") => page.locator(`${list} .entry`).allInnerTexts();
const choose = (page, words) => page.locator("#events .row", { hasText: words }).click();
/** Back and typing take effect a moment later. */
const soon = (page, selector) => expect.poll(() => textOf(page, selector), { timeout: 20_000 });
const boxesOf = (page, selector) =>
  page.$$eval(selector, (nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON()));

describe("what did it forget?", () => {
  browserTest("an event shows what left at it alone, and what stands for each", async () => {
    const page = await openPage(saved(SESSION));
    await choose(page, "Folded");
    expect(await entriesOf(page)).toEqual(["e3", "e7"]);
    expect(await textOf(page, "#messages")).toMatch(/bash ls -R.*Fold log says:.*e3/s);
    await choose(page, "Hidden");
    expect(await entriesOf(page)).toEqual(["e5"]);
    expect(await textOf(page, "#messages")).toContain("Nothing in the context names it");
    await page.click("#next");
    await page.click("#tabs >> text=Left here");
    expect([await textOf(page, "#place"), await entriesOf(page)]).toEqual(["Request 6 of 7", ["e3", "e5", "e7"]]);
    await page.locator(".mark.fold").click();
    expect(await entriesOf(page)).toEqual(["e3", "e7"]);
  });

  browserTest("the heading counts what left, and leads to it", async () => {
    const page = await openPage(saved(SESSION), { hash: "#1" });
    expect(await textOf(page, "#forgotten")).toMatch(/6 of 14 messages left.*All that you wrote is still there/s);
    await page.click("#forgotten button");
    expect(await entriesOf(page)).toEqual(["e3", "e5", "e7"]);
  });

  browserTest("a log line opens its original, with the way back, and Back returns to the log", async () => {
    const page = await openPage(saved(SESSION));
    await page.locator("#messages .row", { hasText: "Fold log" }).first().click();
    await page.locator("#reading a", { hasText: "e7" }).click();
    expect(await textOf(page, "#reading")).toMatch(/requests 4–5.*Folded.*\/ledger restore f1.*git log.*HISTORY/s);
    await page.goBack();
    await soon(page, "#reading").toContain("Fold log");
    await page.keyboard.press("Escape");
    expect(await page.isVisible("#reader")).toBe(false);
  });

  browserTest("after a real run's seal, the originals open from it", async () => {
    const pi = await startPi({ window: 30_000 });
    await pi.prompt("a long job", ...Array.from({ length: 50 }, (_, step) => emit(`OUTPUT${step}`, 1500)), "ok");
    const page = await openPage(pi.file);
    await page.locator("#messages .row", { hasText: "Compaction" }).click();
    await page.locator("#reading a", { hasText: "OUTPUT" }).last().click();
    expect(await textOf(page, "#reading")).toMatch(/Ask the agent to read.*Calls emit.*Result.*OUTPUT\d/s);
    expect(await textOf(page, "#saved")).toMatch(/stock Pi.*Largest request: [\d,]+ tokens instead of [\d,]+/s);
  });

  browserTest("calls that a record only counts can be opened from it too", async () => {
    const work = ["one", "two", "three"].map((name) => run(name, name.toUpperCase()));
    const seal = { type: "compaction", summary: "e3 to e7: 3 calls not listed", firstKeptEntryId: "e8" };
    const page = await openPage(saved(transcript(user("go"), work, user("on"), seal)));
    await page.locator("#messages .row").first().click();
    await page.click("#unlisted .row");
    expect(await textOf(page, "#reading")).toMatch(/says: e3 to e7: 3 calls not listed.*TWO/s);
  });

  browserTest("a file is found, with the requests that held its text", async () => {
    const page = await openPage(saved(SESSION), { hash: "#6" });
    await page.fill("#find", "QUEUE.ts");
    await soon(page, "#found").toContain("Found 1 file and");
    await page.click("#hits .file");
    expect(await textOf(page, "#found")).toMatch(/src\/queue.ts not in view.*in view in requests 3–5, 7\./s);
    expect(await page.locator(".bands rect").count()).toBe(2);
    await page.click("#found >> text=3–5");
    expect([await textOf(page, "#place"), await textOf(page, "#found .badge")]).toEqual(["Request 3 of 7", "in view"]);
  });

  browserTest.for([
    ["队列", "These words were in view in requests 6–7."],
    ["listing", "These words were in view in requests 2–"],
    ["compute(3", "Found 3 messages."],
    ["no such (thing", "Found nothing"],
  ])("the phrase %s is searched as typed, in any case", async ([phrase, answer]) => {
    const page = await openPage(saved(SESSION));
    await page.fill("#find", phrase);
    await soon(page, "#found").toContain(answer);
  });

  browserTest("each event after the last request shows the context after it", async () => {
    const note = event("note_written", { path: "plan.md", mode: "write", text: "THE PLAN" });
    const [hide, unhide] = ["hidden", "unhidden"].map((type) => event(type, { ids: ["e2", "e3"] }));
    const page = await openPage(saved(transcript(user("go"), read("a.ts", "a"), reply("ok"), note, hide, unhide)));
    const shown = [];
    for (const title of ["Note saved", "■ Hidden", "Brought back"]) {
      await choose(page, title);
      await page.click("#tabs >> text=In the context");
      shown.push((await entriesOf(page)).join(" "));
    }
    expect(shown).toEqual(["e1 e2 e3 e4", "e1 e4", "e1 e2 e3 e4"]);
    expect(await textOf(page, "#notes")).toContain("THE PLAN");
    await page.click("#previous");
    expect([await textOf(page, "#place"), await textOf(page, "#notebook")]).toEqual([
      "Request 2 of 2",
      expect.not.stringContaining("THE PLAN"),
    ]);
  });
});

describe("what did I save?", () => {
  const used = (input) => ({ usage: { input, output: 1, cost: { input: input * 1e-4, output: 0 } } });
  const talk = (tokens, between) => [
    user("x".repeat(40_000)),
    reply("one", used(10_000)),
    between,
    user("again"),
    reply("two", used(tokens)),
  ];

  browserTest.for([
    [
      talk(100, event("hidden", { ids: ["e1"], size: { before: 10_000, after: 100 } })),
      /Saved \$0\.99 \(50%\) against stock Pi.*Largest request: 10,000 tokens instead of 10,00\d/s,
    ],
    [talk(10_003, []), /without the package/],
    [[user("hi"), reply("ok")], /Not known/],
  ])("is said in plain words (%#)", async ([entries, words]) => {
    const page = await openPage(saved(transcript(entries)));
    expect(await textOf(page, "#saved")).toMatch(words);
    expect(await textOf(page, "body")).not.toMatch(/managed|\b1 (request|message|token|window|file|note|prompt)s/);
  });
});

describe("getting around", () => {
  browserTest("Back and Forward go through the choices, and a drag is one of them", async () => {
    const page = await openPage(saved(SESSION), { hash: "#2" });
    await page.click("#next");
    await choose(page, "Folded");
    const slider = await page.locator("#slider").boundingBox();
    await page.mouse.move(slider.x + slider.width - 5, slider.y + 8);
    await page.mouse.down();
    await page.mouse.move(slider.x, slider.y + 8, { steps: 20 });
    await page.mouse.up();
    await expect.poll(() => page.url(), { timeout: 20_000 }).toMatch(/#1$/);
    for (const place of ["Folded, before request 6", "Request 3 of 7", "Request 2 of 7"]) {
      await page.goBack();
      await soon(page, "#place").toContain(place);
    }
    await page.goForward();
    await page.reload();
    expect(await textOf(page, "#place")).toBe("Request 3 of 7");
  });

  browserTest("the keyboard reaches each pane at once, and a list is one stop for Tab", async () => {
    const note = event("note_written", { path: "plan.md", mode: "write", text: "plan" });
    const turns = Array.from({ length: 400 }, (_, n) => [user(`prompt ${n}`), reply("ok")]);
    const page = await openPage(saved(transcript(note, turns)));
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return page.evaluate(() => document.activeElement.closest("[id]")?.id);
    };
    expect(await press("Tab", "Tab", "Enter")).toBe("events");
    expect([await press("1"), await press("3"), await press("5"), await press("4")]).toEqual([
      "slider",
      "messages",
      "notes",
      "find",
    ]);
    expect(await press("2", "ArrowLeft")).toBe("find");
    expect(await press("Escape", "2", "ArrowUp", "ArrowUp", "Enter")).toBe("events");
    expect(await textOf(page, "#place")).toBe("Request 398 of 400");
    expect(await press("Tab")).toBe("previous");
    expect(await press("ArrowRight", "3", "Enter")).toBe("reading");
    expect([await press("Escape"), await textOf(page, "#place")]).toEqual(["messages", "Request 399 of 400"]);
  });

  browserTest("a long list pages on, and stepping through requests keeps the place in a search", async () => {
    const turns = Array.from({ length: 400 }, (_, n) => [user(`prompt ${n}`), reply("ok")]);
    const page = await openPage(saved(transcript(turns)), { hash: "#1&find=prompt" });
    await page.click("#hits .more");
    for (const key of ["ArrowDown", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
    expect([await textOf(page, "#place"), await textOf(page, "#hits :focus .preview")]).toEqual([
      "Request 3 of 400",
      "prompt 151",
    ]);
  });

  browserTest("machine states show only on request", async () => {
    const page = await openPage(saved(SESSION));
    expect(await textOf(page, "body")).not.toContain("gate");
    await page.check("#internals");
    expect(await textOf(page, "#machines")).toContain("gate");
  });
});

describe("the layout", () => {
  browserTest("a 1366x657 window holds the whole chart, its slider and every pane", async () => {
    const page = await openPage(saved(SESSION));
    await page.waitForSelector(".tick");
    const [card] = await boxesOf(page, "#overview");
    for (const box of await boxesOf(page, "#chart svg, .tick, #slider")) expect(box.bottom).toBeLessThan(card.bottom);
    for (const box of await boxesOf(page, ".card")) expect(box.bottom).toBeLessThanOrEqual(657);
  });

  browserTest.for([320, 600, 960])("at %i pixels nothing overlaps or sticks out, and ids show", async (width) => {
    const page = await openPage(saved(SESSION), { width, hash: "#7&find=ts" });
    await page.waitForSelector(".tick");
    const overlap = (a, b) =>
      Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    for (const selector of [
      "header > *, .card",
      "#messages .row > *",
      ".tick, #slider, #legend li",
      "#tabs > *, #place",
    ]) {
      const boxes = await boxesOf(page, selector);
      expect(
        boxes.filter((box, at) => box.right > width || boxes.slice(at + 1).some((next) => overlap(box, next))),
      ).toEqual([]);
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    for (const box of await boxesOf(page, "#messages .entry")) expect(box.width).toBeGreaterThan(56);
  });
});

describe("reading", () => {
  browserTest("arguments show by name with real line breaks, and JSON is laid out with its values intact", async () => {
    const edits = [{ oldText: 'say("a");\nnext();', newText: "" }];
    const output = '{"id":12345678901234567890,"tags":[],"text":"a, {b}"}';
    const page = await openPage(saved(transcript(user("go"), exchange("edit", { path: "a.ts", edits }, output))));
    await page.locator("#messages .row").last().click();
    const text = await textOf(page, "#reading");
    expect(text).toContain('edits[0].oldText\nsay("a");\nnext();');
    expect(text).toContain('{\n  "id": 12345678901234567890,\n  "tags": [],\n  "text": "a, {b}"\n}');
  });

  browserTest("a match at the end of a very long message is brought into view", async () => {
    const output = `${"some line of output\n".repeat(50_000)}NEEDLE`;
    const page = await openPage(saved(transcript(user("go"), exchange("bash", {}, output))), {
      hash: "#end&find=needle",
    });
    await page.click("#hits .row");
    await expect
      .poll(async () => (await boxesOf(page, "#reading mark"))[0].bottom, { timeout: 20_000 })
      .toBeLessThan(657);
  });

  browserTest("session text stays text, wherever it shows", async () => {
    const markup = "</script><marquee>$&<!-- script -->";
    const note = event("note_written", { path: markup, mode: "write", text: markup });
    const work = [user(markup), exchange(markup, { path: markup, [markup]: markup }, markup), reply(markup)];
    const fold = event("folded", { id: markup, reason: "requested", ids: ["e2"] });
    const page = await openPage(saved(transcript(work, fold, note)), {
      hash: `#end&find=${encodeURIComponent(markup)}`,
    });
    for (const pane of ["#title", "#events", "#messages", "#hits", "#notes"]) {
      expect(await textOf(page, pane)).toContain("<marquee>$&");
    }
    await page.locator("#hits .row", { hasText: "Result" }).click();
    expect(await textOf(page, "#reading")).toContain(markup);
    expect(await page.locator("marquee").count()).toBe(0);
    expect(await page.content()).toContain("default-src 'none'");
  });
});

describe("a session that is", () => {
  const lines = SESSION.split("\n");
  browserTest.for([
    ["torn in the middle", lines.with(4, lines[4].slice(0, 40)), /Line 5: .*not JSON.*Line 6: .*parent/s],
    ["torn at the end", lines.with(-1, '{"type":"mess'), /Line 18: /],
    ["missing a line", lines.toSpliced(3, 1), /Line 4: .*parent/],
    ["holding a bad event", lines.with(12, lines[12].replace('["e4","e5"]', "7")), /Line 13: its event is skipped/],
  ])("%s gets a warning that names the line", async ([, damaged, warning]) => {
    const page = await openPage(saved(damaged.join("\n")));
    expect(await textOf(page, "#damage")).toMatch(warning);
    expect(await page.isVisible("#damage")).toBe(true);
  });

  browserTest.for([
    ["empty", []],
    ["waiting for its first reply", [user("hello")]],
  ])("%s opens with no warning, at any address", async ([, entries]) => {
    const page = await openPage(saved(transcript(entries)), { hash: "#99&tab=toString&open=length&file=%" });
    await page.keyboard.press("ArrowLeft");
    expect([await page.isVisible("#damage"), await textOf(page, "#place")]).toEqual([
      false,
      "At the end of the session",
    ]);
    expect(await entriesOf(page)).toHaveLength(entries.length);
  });
});
