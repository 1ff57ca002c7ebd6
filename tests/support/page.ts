import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Replay } from "../../src/replay/page/browser/replay.js";
import { cli, scratch } from "./replay.ts";

const CHROMIUM = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));

/** A developer's machine may lack a browser. In CI that is a failure. */
export const browserTest = test.skipIf(!CHROMIUM && !process.env.CI);

let launched;
afterAll(async () => (await launched)?.close());

async function launch() {
  if (!CHROMIUM) throw new Error("chromium is not on PATH. .ci/run installs it.");
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-quic"] });
}

async function writtenPage(file, args = []) {
  const page = join(scratch(), "page.html");
  expect(await cli("replay", file, "--html", page, ...args)).not.toMatchObject({ status: 1 });
  return page;
}

/** What the page knows of a session file, without a browser. */
export async function replayOf(file, ...args) {
  const html = readFileSync(await writtenPage(file, args), "utf8");
  return new Replay(JSON.parse(/<script id="data"[^>]*>(.*?)<\/script>/s.exec(html)[1]));
}

/** The page of a session file, in a browser. The test fails if the page throws, logs or asks for anything. */
export async function openPage(file, { hash = "", width = 1366, height = 657 } = {}) {
  const address = pathToFileURL(await writtenPage(file)).href;
  launched ??= launch();
  const page = await (await launched).newPage({ viewport: { width, height }, offline: true });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(address) || problems.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(address + hash);
  return page;
}
