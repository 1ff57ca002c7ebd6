import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { SessionEntry } from "../../events/pi-types.ts";
import { escaped } from "../../projections/terminal-text.ts";
import { fileProblem, isSessionFile } from "../find.ts";
import type { Session } from "../session.ts";
import { type PageData, pageData } from "./data.ts";

/** Each comes after those that it imports. */
const SCRIPTS = "elements words replay search address rows chart heading timeline context finder reader app".split(" ");

/** A browser hashes a script with its line ends made LF, whatever git did to them. */
function asset(name: string): string {
  return readFileSync(new URL(`./browser/${name}`, import.meta.url), "utf8").replaceAll("\r\n", "\n");
}

/** The page has one script, so the modules are joined, less their imports of each other. */
function joinedScript(): string {
  return SCRIPTS.map((name) => asset(`${name}.js`).replace(/^import [^;]*;\n/gm, "")).join("\n");
}

function render(data: PageData): string {
  const script = joinedScript();
  const hash = createHash("sha256").update(script).digest("base64");
  const slots: Record<string, string> = {
    policy: `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${hash}'`,
    style: `<style>${asset("style.css")}${asset("layout.css")}</style>`,
    // Without a "<", no text can end the element.
    data: `<script id="data" type="application/json">${escaped(JSON.stringify(data)).replaceAll("<", "\\u003c")}</script>`,
    script: `<script type="module">${script}</script>`,
  };
  return asset("page.html").replace(/<!-- (\w+) -->/g, (_comment, name) => slots[name] as string);
}

/** What a page may be written over, and how to know it by its start. */
const REPLACEABLE = {
  HTML: /^\s*(?:<!--[\s\S]*?-->\s*)*<(?:!doctype html|html|head|body)\b/i,
  "a session's page": /^<!doctype html>[\s\S]{0,1000}<title>Session replay<\/title>/,
};

/** An empty file, such as one from `mktemp`, has nothing to lose. */
async function holdsOther(path: string, expected: RegExp): Promise<boolean> {
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  const start = await text(createReadStream(path, { end: 4095 }));
  return start !== "" && !expected.test(start);
}

export async function writePage(
  session: Session,
  entries: readonly SessionEntry[],
  page: string,
  replaces: keyof typeof REPLACEABLE = "HTML",
): Promise<{ page: string; bytes: number; requests: number }> {
  const target = existsSync(page) ? realpathSync(page) : page;
  if (/\.jsonl$/i.test(target) || (await isSessionFile(target))) {
    throw new Error(
      `${page} is a session file, or named like one, so nothing was written. Give a name such as replay.html.`,
    );
  }
  if (await holdsOther(target, REPLACEABLE[replaces])) {
    throw new Error(`${page} exists and is not ${replaces}, so nothing was written. Give another name, or delete it.`);
  }
  const data = pageData(session, entries);
  const html = render(data);
  try {
    // As private as the conversation that it holds.
    writeFileSync(page, html, { mode: 0o600 });
  } catch (error) {
    throw fileProblem(`${page} cannot be written`, error as Error);
  }
  return { page, bytes: Buffer.byteLength(html), requests: data.steps.filter((step) => step.replyId).length };
}
