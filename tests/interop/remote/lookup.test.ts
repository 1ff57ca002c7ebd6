import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { call } from "../../support/harness.ts";
import { attach, connect, routingTo, startAgent, threadOf } from "../../support/peers/family.ts";
import { read, serviceOf, write } from "../../support/peers/neighbour.ts";
import { startRemote, startService, startWithPcc, TOKEN, useCodexModel } from "../../support/peers/pcc.ts";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const ciphers = (pi) => pi.pcc.delivered.map((output) => output.encryptedOutput);
const warnings = (result) => result.value.warnings?.join("\n") ?? "";
const list = (pi, more = {}) => pi.use("notes", { action: "list", ...more });
const filesUnder = (root) =>
  readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

describe("online", () => {
  test("a read asks the provider's service, and PCC gets the ciphertext", async () => {
    const pi = await startRemote();
    await pi.prompt("look", call("notes", { action: "read", path: "old.md", start_line: 2 }, "call-7"), "ok");
    expect(pi.service.requests).toMatchObject([{ method: "POST", url: "/codex/alpha/notes/v2/read_file" }]);
    const [{ body, headers }] = pi.service.requests;
    const context = { session_id: threadOf(pi), current_agent_name: "/root" };
    expect(body).toEqual({ path: "/root/notes/old.md", start_line: 2, context });
    expect(headers).toMatchObject({
      authorization: `Bearer ${TOKEN}`,
      "x-openai-tool-output-truncation-policy": '{"mode":"tokens","limit":10000}',
    });
    expect(pi.pcc.delivered).toEqual([{ resultId: "call-7:0", name: "notes", encryptedOutput: "CIPHER-1" }]);
    expect(pi.result.value).toMatchObject({ file: null, remote: { result_id: "call-7:0", source: "live" } });
  });

  test("writes stay local: a write is authoritative, and an append lies over the remote base", async () => {
    const pi = await startRemote();
    await write(pi, "plan.md", "needle MINE");
    await write(pi, "log.md", "needle ADDED", "append");
    await pi.use("history", { query: "needle" });
    expect((await read(pi, "plan.md")).value.file).toMatchObject({ content: "needle MINE", authoritative: true });
    expect(pi.service.requests).toEqual([]);

    const overlay = await read(pi, "log.md");
    expect(overlay.value).toMatchObject({ file: { content: "needle ADDED", append_only: true }, remote: {} });
    for (const result of [await list(pi), await pi.use("notes", { action: "search", query: "needle" })]) {
      expect(result.value.files).toMatchObject([{ append_only: true }, { authoritative: true }]);
      expect(warnings(result)).toContain("the local text wins");
    }
    expect(ciphers(pi)).toEqual(["CIPHER-1", "CIPHER-2", "CIPHER-3"]);
    expect(pi.service.requests[2].body).toMatchObject({ query: "needle", path_prefix: "/root/notes" });
  });

  test.each(["exec", "codemode"])("a script in %s gets a receipt, never the ciphertext", async (tool) => {
    const pi = await startRemote();
    pi.neighbour.api.setActiveTools([tool, "notes"]);
    const { text } = await pi.use(tool, { code: 'return await tools.notes({ action: "read", path: "old.md" });' });
    expect(text).toContain("result_id");
    expect(text).not.toContain("CIPHER");
    expect(ciphers(pi)).toEqual(["CIPHER-1"]);
  });

  test("with a model of another API, nothing is asked and nothing is said", async () => {
    const pi = await startWithPcc();
    pi.pcc.provider = () => expect.unreachable();
    expect((await list(pi)).value).toEqual({ files: [] });
  });
});

describe("the cache", () => {
  test("holds the bytes verbatim and no credentials, and answers offline only the exact query", async () => {
    const pi = await startRemote();
    await list(pi, { limit: 5 });
    await list(pi, { limit: 5 });
    await pi.restart();
    await useCodexModel(pi, pi.service);
    pi.service.goOffline();

    const cached = await pi.use("notes", { action: "list_files_by_prefix", prefix: "/root/notes", max_results: 5 });
    expect(ciphers(pi).at(-1)).toBe("CIPHER-2");
    expect(cached.value.remote).toMatchObject({ source: "cache", coverage: "unknown" });
    expect(warnings(cached)).toMatch(/could not be reached[\s\S]*only this exact query, with unknown coverage/);
    const other = await list(pi, { limit: 4 });
    expect(other.value.remote).toBeUndefined();
    expect(warnings(other)).toContain("not cached");

    const database = new Database(join(pi.agentDir, "notes-compaction/ledger.sqlite"), { readonly: true });
    const rows = database.prepare("SELECT bytes, source FROM remote_cache").all();
    database.close();
    expect(rows.map((row) => row.bytes)).toEqual([Buffer.from(pi.service.body(2))]);
    expect(JSON.parse(rows[0].source).accountScope).toBe(sha256("account-1"));
    for (const file of filesUnder(pi.home)) expect(readFileSync(file, "latin1")).not.toMatch(/secret-token|account-1/);
  });

  test("a fork uses its origin's cache; a new session does not", async () => {
    const pi = await startRemote();
    await list(pi);
    pi.service.goOffline();
    await pi.runtime.fork(pi.branch.at(-1).id, { position: "at" });
    await useCodexModel(pi, pi.service);
    expect((await list(pi)).value.remote.source).toBe("cache");
    await pi.runtime.newSession();
    await useCodexModel(pi, pi.service);
    expect((await list(pi)).value.remote).toBeUndefined();
  });

  test.each([
    ["another account", (pi) => Object.assign(pi.pcc, { accountId: "account-2" }), "another account"],
    [
      "another service",
      async (pi) => useCodexModel(pi, Object.assign(await startService(), pi.down)),
      "a service other",
    ],
    ["no delivery", (pi) => Object.assign(pi.pcc, { canDeliver: false }), "cannot deliver"],
    ["another model", (pi) => pi.session.setModel(pi.model("m1")), "does not use the Codex API"],
    ["no PCC", (pi) => pi.restart({ piSettings: {} }), "is not loaded"],
  ])("with %s, local notes work and cached content is said to be unavailable", async (_name, change, reason) => {
    const pi = await startRemote();
    await write(pi, "plan.md", "MINE");
    await list(pi);
    pi.down = { respond: (response) => response.destroy() };
    Object.assign(pi.service, pi.down);
    await change(pi);
    const result = await list(pi);
    expect(result.value.files).toHaveLength(1);
    expect(warnings(result)).toMatch(new RegExp(`Cached remote content .* unavailable: .*${reason}`));
    expect(ciphers(pi)).toEqual(["CIPHER-1"]);
  });

  test("a session with no file leaves nothing on disk", async () => {
    const pi = await startRemote({ inMemory: true });
    expect((await list(pi)).value.remote.source).toBe("live");
    pi.service.goOffline();
    await list(pi);
    expect(filesUnder(pi.home).filter((file) => file.includes("notes-compaction"))).toEqual([]);
  });

  test("an unusable database costs only the caching", async () => {
    const pi = await startRemote({ agentFiles: { "notes-compaction/ledger.sqlite/in-the-way": "" } });
    await write(pi, "plan.md", "MINE");
    const result = await list(pi);
    expect(result.value).toMatchObject({ files: [{}], remote: { source: "live" } });
    expect(warnings(result)).toContain("was not cached");
  });
});

describe("a remote fault never costs the local result", () => {
  function shortenTimeouts() {
    const timeout = AbortSignal.timeout.bind(AbortSignal);
    const spy = vi.spyOn(AbortSignal, "timeout").mockImplementation((ms) => timeout(ms === 35_000 ? 300 : ms));
    onTestFinished(() => spy.mockRestore());
  }
  const responding = (respond) => (pi) => Object.assign(pi.service, { respond: (response) => respond(response, pi) });
  const loggingIn = (provider) => (pi) => Object.assign(pi.pcc, { provider });
  const TIMED_OUT = "no answer in 35 seconds";
  const endless = (response) => {
    const more = () => response.write("x".repeat(100_000), (error) => error || more());
    more();
  };

  test.each([
    ["an error", responding((response) => response.writeHead(401).end(`bad ${TOKEN}`)), "status 401"],
    ["a reply of the wrong form", responding((response) => response.end("<html>")), "no encrypted output"],
    ["an endless reply", responding(endless), "larger than 2,000,000 bytes"],
    ["silence", responding(() => {}), TIMED_OUT],
    ["a body that stalls", responding((response) => response.write("{")), TIMED_OUT],
    ["a login that hangs", loggingIn(() => new Promise(() => {})), TIMED_OUT],
    ["a login that fails", loggingIn(() => Promise.reject(new Error(TOKEN))), "credentials"],
    ["Esc", responding((_response, pi) => void pi.session.abort()), "cancelled"],
  ])("%s", async (_name, arrange, reason) => {
    const pi = await startRemote({ lenient: true });
    await write(pi, "log.md", "MINE", "append");
    arrange(pi);
    if (reason === TIMED_OUT) shortenTimeouts();
    const result = await read(pi, "log.md");
    expect(result.value.file.content).toBe("MINE");
    expect(warnings(result)).toContain(reason);
    expect(JSON.stringify([pi.branch, pi.told])).not.toContain(TOKEN);
    expect(pi.branch.map((entry) => entry.customType)).not.toContain("notes-compaction:cache:v1");
  });
});

describe("credentials go only to the provider's base URL", () => {
  test("a redirect is not followed", async () => {
    const [pi, elsewhere] = [await startRemote(), await startService()];
    pi.service.respond = (response) => response.writeHead(307, { location: elsewhere.url }).end();
    expect(warnings(await list(pi))).toContain("status 307");
    expect(elsewhere.requests).toEqual([]);
  });

  test("a backend that the session pins is compared, never called", async () => {
    const [pi, elsewhere] = [await startRemote(), await startService()];
    pi.neighbour.api.appendEntry("codex-context-backend", { backendUrl: elsewhere.url });
    expect(warnings(await list(pi))).toContain("a service other than the active provider");
    await expect(serviceOf(pi).verify()).rejects.toThrow("a service other");
    expect([...elsewhere.requests, ...pi.service.requests]).toEqual([]);
  });

  test("so is a remote attachment's", async () => {
    const [pi, elsewhere] = [await startRemote(), await startService()];
    const identity = { protocol: 1, sessionId: "far", threadId: "far", agentName: "/root", storage: "remote" };
    const reference = (baseUrl) => ({ protocol: 1, storage: "remote", timestamp: 1, identity, baseUrl });
    const query = { namespace: "notes", params: { action: "read_file", path: "/root/notes/a.md" } };
    await expect(serviceOf(pi).verifyAttachmentAccess(reference(elsewhere.url))).rejects.toThrow("a service other");
    expect((await serviceOf(pi).executeRemoteAttachment(reference(elsewhere.url), query)).content[0].text).toContain(
      "a service other",
    );
    expect([...elsewhere.requests, ...pi.service.requests]).toEqual([]);

    await serviceOf(pi).verifyAttachmentAccess(reference(pi.service.url));
    const { details } = await serviceOf(pi).executeRemoteAttachment(reference(pi.service.url), query);
    expect(Buffer.from(details.externalNotesResponses[0].bytesBase64, "base64").toString()).toBe(pi.service.body(1));
    expect(pi.service.requests[0].body.context.session_id).toBe("far");
    pi.service.goOffline();
    // Both agents are called /root, and the other's reply must not pass for our own.
    expect((await read(pi, "a.md")).value.remote).toBeUndefined();
  });
});

test("a routed read carries the owner's remote reply to the agent that asked", async () => {
  const parent = await startRemote({ settings: { shareSubagentContext: true } });
  const child = await startRemote({}, parent.service);
  const { binding } = await serviceOf(parent).createChild({ name: "w", routing: routingTo(parent.file) });
  await serviceOf(child).bind(binding);
  await parent.prompt("hello");
  connect(parent, child);
  expect((await read(child, "/root/notes/old.md")).value.remote.source).toBe("live");
  expect(ciphers(child)).toEqual(["CIPHER-1"]);
  await read(child, "own.md");
  expect(parent.service.requests.map(({ body }) => body.context)).toEqual([
    { session_id: threadOf(parent), current_agent_name: "/root" },
    { session_id: threadOf(parent), current_agent_name: binding.agentName },
  ]);
});

test("a detached agent whose notes are remote is looked up under its own name", async () => {
  const target = await startAgent();
  const pi = await startRemote();
  const identity = serviceOf(target).describe();
  const context = { protocol: 1, storage: "remote", timestamp: 1, identity, baseUrl: pi.service.url };
  attach(pi, target, { detached: { context } });
  const { value } = await read(pi, "/root/peer/notes/a.md");
  expect(value).toMatchObject({ snapshot: "detached", remote: { source: "live" } });
  expect(pi.service.requests[0].body).toEqual({
    path: "/root/notes/a.md",
    context: { session_id: threadOf(target), current_agent_name: "/root" },
  });
});
