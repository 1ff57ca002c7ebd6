import { spawnSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { cli, event, exchange, reply, saved, scratch, transcript, user } from "../support/replay.ts";

const BROWSER = ["chromium", "chromium-browser", "google-chrome"].find(
  (name) => spawnSync(name, ["--version"]).status === 0,
);
const OFFLINE = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The page's elements once its script has run, less the scripts. */
function render(page, request) {
  const flags = ["--headless", "--disable-gpu", ...OFFLINE, `--user-data-dir=${scratch()}`];
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  const { stdout } = spawnSync(BROWSER, [...flags, "--dump-dom", `${pathToFileURL(page)}#${request}`], {
    encoding: "utf8",
  });
  return stdout.replace(/<script.*<\/script>/s, "");
}

test.skipIf(!BROWSER)("the page shows the chosen request's messages and notes, as text", async () => {
  const markup = "</script><marquee>$&<!-- script -->";
  const note = event("note_written", { path: markup, mode: "write", text: "THE PLAN" });
  const work = [user(markup), exchange("read", { path: "a" }, "FILE TEXT"), reply("done"), user("two")];
  const file = saved(transcript(work, event("hidden", { ids: ["e2", "e3"] }), note, reply("ok")));
  await cli("replay", file, "--html", `${file}.html`);
  const [second, third] = [2, 3].map((request) => render(`${file}.html`, request));
  expect([second, third].map((dom) => /Request \d of 3/.exec(dom)?.[0])).toEqual(["Request 2 of 3", "Request 3 of 3"]);
  expect([second, third].map((dom) => dom.includes("FILE TEXT"))).toEqual([true, false]);
  expect([second, third].map((dom) => dom.includes("THE PLAN"))).toEqual([false, true]);
  expect(third).toContain("&lt;/script&gt;&lt;marquee&gt;$&amp;");
  expect(third).not.toContain("<marquee");
  expect(third).toMatch(/class="line managed".*class="mark rule"/s);
  expect(third).toContain("default-src 'none'");
});
