import { execFile, execFileSync } from "node:child_process";
import { cpSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { manage } from "../support/harness.ts";
import { launchPi, RpcHost } from "../support/package/rpc-host.ts";
import { PACKAGE_ROOT } from "../support/real-pi.ts";
import { event, exchange, reply, transcript, user } from "../support/replay.ts";

const root = mkdtempSync(join(tmpdir(), "ledger-install-"));
const session = join(root, "session.jsonl");
const tools = join(PACKAGE_ROOT, "node_modules/.bin");
const run = (command, args, options = {}) => promisify(execFile)(command, args, { cwd: root, ...options });
let tarball;
let server;

/** A folder with a `pi` in it that is a shell script, as Pi's installer, Nix and pnpm leave it. */
function wrappedPi() {
  const folder = join(root, "wrapper");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "pi"), `#!/bin/sh\nexec "${process.execPath}" "${join(tools, "pi")}" "$@"\n`, {
    mode: 0o755,
  });
  return folder;
}

/** Serves a copy of the checkout, with its uncommitted changes, as a git repository on this machine. */
async function serveRepository() {
  const work = join(root, "work");
  const { stdout } = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: PACKAGE_ROOT,
  });
  const shipped = stdout
    .split("\0")
    .filter((file) => /^(bin|src|extensions|skills)\/|^package(-lock)?\.json$|^\.npmrc$/.test(file));
  for (const file of shipped) cpSync(join(PACKAGE_ROOT, file), join(work, file));
  const git = (...args) =>
    run("git", ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], { cwd: work });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "copy"], ["update-server-info"]]) await git(...args);
  server = createServer((request, response) => {
    const file = new URL(request.url, "http://127.0.0.1").pathname.replace(/^\/me\/ledger(\.git)?/, "");
    readFile(join(work, ".git", file)).then(
      (bytes) => response.end(bytes),
      () => response.writeHead(404).end(),
    );
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  return `http://127.0.0.1:${server.address().port}/me/ledger.git`;
}

/** The only folder on the path of a machine with no Python and no compiler. npm runs scripts with `sh`. */
function bareMachine() {
  const folder = mkdtempSync(join(root, "path-"));
  for (const program of ["node", "npm", "git", "sh"]) {
    const found = execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" });
    symlinkSync(found.trim(), join(folder, program));
  }
  return folder;
}

/** Installs with only Node, npm and git at hand. Gives the path of the command that `pi install` left. */
async function piInstall(name, source) {
  const agentDir = join(root, name);
  const env = { ...process.env, PATH: bareMachine(), PI_CODING_AGENT_DIR: agentDir };
  // `npm run` hands the checkout's own .npmrc on, which would hide that the installed copy lacks it.
  await run(join(tools, "pi"), ["install", source], { env: { ...env, npm_config_ignore_scripts: undefined } });
  expect(globSync("**/@earendil-works/pi-coding-agent", { cwd: agentDir })).toEqual([]);
  const bin = join(agentDir, globSync("**/bin/pi-ledger.mjs", { cwd: agentDir })[0]);
  const opensDatabase = 'require("node:module").createRequire(process.argv[1])("better-sqlite3")(":memory:").close()';
  await run(process.execPath, ["-e", opensDatabase, bin]);
  return bin;
}

/** Any warning of Pi's would be on its standard error, which fails the test. */
async function expectToHide(name) {
  const pi = await RpcHost.start(launchPi(join(tools, "pi"), join(root, name)));
  await pi.prompt("SECRET");
  await pi.use(manage("hide", "1"));
  expect(pi.last.text).not.toContain("SECRET");
  expect(pi.last.body.messages[0].content).toContain("<name>context-management</name>");
  expect(pi.told).toEqual([]);
}

async function expectEveryCommand(bin, folders) {
  const env = { PATH: folders.join(delimiter), HOME: root };
  const output = async (...args) => (await run(process.execPath, [bin, ...args], { env })).stdout;
  expect(await output("replay", session)).toContain("hid 2 messages");
  expect(await output("context", session, "--at", "e4")).toContain("FILE TEXT");
  expect(await output("context", session, "--at", "e8")).not.toContain("FILE TEXT");
  expect(await output("explain", session, "e3")).toContain("/ledger unhide 2-3");
  expect(await output("notes", session, "plan.md")).toBe("the plan\n");
  expect(await output("check", session)).toContain(": ok");
  expect(JSON.parse(await output("estimate", session, "--json")).total.stock.requests).toBe(3);
  await output("replay", session, "--html", "page.html");
  expect(readFileSync(join(root, "page.html"), "utf8")).toContain("FILE TEXT");
}

beforeAll(async () => {
  const work = [user("one"), exchange("read", { path: "a" }, "FILE TEXT"), reply("done"), user("two")];
  const note = event("note_written", { path: "plan.md", mode: "write", text: "the plan" });
  writeFileSync(session, transcript(work, event("hidden", { ids: ["e2", "e3"] }), note, reply("ok")));
  const { stdout } = await run("npm", ["pack", PACKAGE_ROOT, "--silent"]);
  tarball = join(root, stdout.trim());
});

afterAll(() => {
  server?.close();
  rmSync(root, { recursive: true, force: true });
});

test("after npm install -g of the tarball, pi-ledger runs on the peers that npm installed", async () => {
  const prefix = join(root, "global");
  await run("npm", ["install", "--global", "--ignore-scripts", "--prefix", prefix, tarball]);
  await expectEveryCommand(join(prefix, "bin/pi-ledger"), [join(root, "nothing")]);
  expect((await run(join(prefix, "bin/pi-ledger"), ["--help"])).stdout).toContain("Usage: pi-ledger");
});

test("after pi install of the tarball, Pi hides a message, and pi-ledger finds a wrapped pi on PATH, or says what to install", async () => {
  const bin = await piInstall("from-tarball", `npm:pi-context-ledger@file:${tarball}`);
  await expectToHide("from-tarball");
  await expectEveryCommand(bin, [wrappedPi()]);
  await expect(run(process.execPath, [bin, "replay", session], { env: { PATH: root } })).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^pi-ledger: [^\n]*npm install -g @earendil-works\/pi-coding-agent\n$/),
  });
});

test("after pi install of a git URL, Pi hides a message, and pi-ledger finds npm's pi on PATH", async () => {
  const bin = await piInstall("from-git", await serveRepository());
  await expectToHide("from-git");
  await expectEveryCommand(bin, [tools, join(process.execPath, "..")]);
});

test("the tarball holds the source, the manual and nothing else", async () => {
  const packed = (await run("tar", ["-tzf", tarball])).stdout
    .trim()
    .replace(/^package\//gm, "")
    .split("\n");
  const needed = globSync(
    ["{src,bin,extensions,skills}/**/*.*", "docs/*.md", "{README,CHANGELOG}.md", "LICENSE", "package.json"],
    { cwd: PACKAGE_ROOT },
  );
  expect(packed.toSorted()).toEqual(needed.toSorted());
  expect(packed).toEqual(expect.arrayContaining(["README.md", "CHANGELOG.md", "LICENSE", "src/extension.ts"]));
});
