import { appendFileSync, copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { getCurrentTools } from "@earendil-works/pi-ai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { emit, newContext, save } from "../../support/harness.ts";
import { attach, connect, linkChild, routingTo, spawn, startAgent, threadOf } from "../../support/peers/family.ts";
import { read, serviceOf, write } from "../../support/peers/neighbour.ts";

const refusal = (pattern) => ({ isError: true, text: expect.stringMatching(pattern) });

async function agentWith(text, start = startAgent) {
  const pi = await start();
  await write(pi, "n.md", text);
  return pi;
}

test.each(["live", "saved"])("a page of a %s agent's note fits the reader's budget", async (state) => {
  const parent = await startAgent({ window: 16_000 });
  const child = await agentWith(`${"line\n".repeat(2000)}${"x".repeat(40_000)}`, () => spawn(parent));
  if (state === "live") connect(parent, child);
  const page = async (from) =>
    (await parent.use("notes", { action: "read", path: `${child.name}/notes/n.md`, ...from })).value.file;
  const first = await page({});
  expect(first).toMatchObject({ content: "line\n".repeat(1600).trim(), stop_line: 1600, next_start_line: 1601 });
  expect(first).not.toHaveProperty("next_offset_chars");
  expect(await page({ start_line: 2001, offset_chars: 100 })).toMatchObject({
    content: "x".repeat(8000),
    next_start_line: 2001,
    next_offset_chars: 8100,
  });
});

test("a page of a child's own note fits its budget", async () => {
  const child = await spawn(await startAgent());
  await write(child, "n.md", "line\n".repeat(2000));
  child.writeSettings({ contextBudget: 16_000 });
  expect((await read(child, "n.md")).value.file).toMatchObject({ stop_line: 1600, next_start_line: 1601 });
});

describe("a family that is not live", () => {
  test.each([false, true])("every member reaches every other (named by session id: %s)", async (byThread) => {
    const root = Object.assign(await agentWith("ROOT"), { name: "/root" });
    const child = await agentWith("CHILD", () => spawn(root, { byThread }));
    const sibling = await agentWith("SIBLING", () => spawn(root, { byThread }));
    const grandchild = await agentWith("GRANDCHILD", () => spawn(child, { byThread }));
    const members = Object.entries({ ROOT: root, CHILD: child, SIBLING: sibling, GRANDCHILD: grandchild });
    for (const [, reader] of members) {
      for (const [text, owner] of members.filter(([, each]) => each !== reader)) {
        for (const name of [owner.name, `/${threadOf(owner)}`]) {
          const { value, text: said } = await read(reader, `${name}/notes/n.md`);
          expect(value, said).toMatchObject({ read_only: true, file: { content: text, path: `${name}/notes/n.md` } });
        }
      }
      expect(await read(reader, "/root/nobody/notes/n.md")).toMatchObject(refusal("not linked"));
      expect(await read(reader, "/nobody/notes/n.md")).toMatchObject(refusal("not linked"));
    }
  });

  test("an unreachable agent is read from its saved branch, with its ids and windows, and its file is untouched", async () => {
    const parent = await startAgent();
    const child = await spawn(parent);
    await child.prompt("FIRST task", emit("x"), save("KEPT"), newContext(), "done");
    const kept = child.branch.at(-1).id;
    await write(child, "plan.md", "ABANDONED");
    await child.session.navigateTree(kept);
    await child.prompt("SECOND task");
    appendFileSync(child.file, '{"type":"message","id":"torn');
    connect(parent, child).live.delete(child);
    const before = readFileSync(child.file);

    const { value } = await read(parent, `${child.name}/notes/plan.md`);
    expect(value).toMatchObject({ file: { content: "KEPT" }, saved_at: child.branch.at(-1).timestamp });
    expect(value.warning).toContain("not live");
    const history = async (args) => (await parent.use("history", { ...args, agent_name: child.name })).value;
    const { items } = await history({ query: " task", role: "user" });
    expect(items.map((item) => item.item_id)).toEqual([child.idOf("FIRST task"), child.idOf("SECOND task")]);
    expect(items[1].window_id).toBe(child.eventsOf("rolled_over")[0].windowId);
    expect((await history({ item_id: items[0].item_id })).item.content).toBe("FIRST task");
    expect(readFileSync(child.file)).toEqual(before);
  });

  test("a later save is seen, also in pi-notes-compaction's format", async () => {
    const parent = await startAgent();
    const child = await agentWith("OLD", () => spawn(parent));
    expect((await read(parent, `${child.name}/notes/n.md`)).value.file.content).toBe("OLD");
    const revision = { id: "r", path: "n.md", text: "NEW", mode: "replace", createdAt: 1, updatedAt: 2 };
    const where = { protocol: 1, sessionId: threadOf(child), windowId: "w", runId: "r" };
    child.neighbour.api.appendEntry("notes-compaction:note:v1", { ...where, revision });
    expect((await read(parent, `${child.name}/notes/n.md`)).value.file.content).toBe("NEW");
  });

  test("a link holds on every branch, but not in a fork", async () => {
    const parent = await agentWith("P");
    await read(parent, "n.md");
    const leaf = parent.branch.at(-1).id;
    const child = await agentWith("C", () => spawn(parent));
    const linked = parent.branch.at(-1).id;
    await parent.session.navigateTree(leaf);
    expect((await read(parent, `${child.name}/notes/n.md`)).value.file.content).toBe("C");
    await parent.runtime.fork(linked, { position: "at" });
    expect(await read(parent, `${child.name}/notes/n.md`)).toMatchObject(refusal("not linked"));
  });

  test("a missing file, another machine, a folder and a wrong identity each get their own error", async () => {
    const parent = await startAgent();
    const child = await agentWith("C", () => spawn(parent));
    const stranger = await agentWith("STRANGER");
    const attempt = () => read(parent, `${child.name}/notes/n.md`);
    linkChild(parent, child, { machine: "far-away" });
    expect(await attempt()).toMatchObject(refusal("not saved on this machine"));
    linkChild(parent, child);
    copyFileSync(stranger.file, child.file);
    expect(await attempt()).toMatchObject(refusal("identity of another agent"));
    rmSync(child.file);
    expect(await attempt()).toMatchObject(refusal("is missing"));
    mkdirSync(child.file);
    expect(await attempt()).toMatchObject(refusal("not a file"));
  });

  test("a parent of another family is not read", async () => {
    const [parent, stranger, child] = [await agentWith("P"), await agentWith("STRANGER"), await startAgent()];
    const { binding } = await serviceOf(parent).createChild({ name: "w", routing: routingTo(stranger.file) });
    await serviceOf(child).bind(binding);
    expect(await read(child, "/root/notes/n.md")).toMatchObject(refusal("identity of another agent"));
  });

  test("a damaged child does not block the way to the parent, and is named when nothing is found", async () => {
    const root = await agentWith("ROOT");
    const child = await agentWith("C", () => spawn(root, { byThread: true }));
    const grandchild = await agentWith("G", () => spawn(child, { byThread: true }));
    writeFileSync(grandchild.file, "");
    for (const name of ["/root", `/${threadOf(root)}`])
      expect((await read(child, `${name}/notes/n.md`)).value.file.content).toBe("ROOT");
    expect(await read(child, "/nobody/notes/n.md")).toMatchObject(refusal("not a Pi session"));
  });

  test("a silent router is given up on", async () => {
    const parent = await startAgent();
    const child = await agentWith("C", () => spawn(parent));
    parent.neighbour.sharing.service.registerRouter(() => new Promise(() => {}));
    const timeout = AbortSignal.timeout.bind(AbortSignal);
    const spy = vi.spyOn(AbortSignal, "timeout").mockImplementation((ms) => timeout(ms === 40_000 ? 20 : ms));
    onTestFinished(() => spy.mockRestore());
    const path = `${child.name}/notes/n.md`;
    expect((await read(parent, path)).value).toMatchObject({ read_only: true, file: { content: "C" } });
    expect(await write(parent, path, "x")).toMatchObject(refusal("no answer in 40 seconds.*not confirmed"));
  });

  test("history declares agent_name only where there are links, or may be", async () => {
    const declares = ({ last }) =>
      "agent_name" in getCurrentTools(last.messages).find(({ name }) => name === "history").parameters.properties;
    const parent = await agentWith("P");
    expect(declares(parent)).toBe(true);
    const unshared = () => startAgent({ settings: { shareSubagentContext: false } });
    expect(declares(await agentWith("ALONE", unshared))).toBe(false);
    const child = await unshared();
    const { binding } = await serviceOf(parent).createChild({ name: "w" });
    await serviceOf(child).bind(binding);
    const task = { customType: "task", content: "work", display: false };
    await child.run(() => child.session.sendCustomMessage(task, { triggerTurn: true }), "ok");
    expect(declares(child)).toBe(true);
  });

  test("a cycle is reported", async () => {
    const parent = await agentWith("P");
    const child = await agentWith("C", () => spawn(parent));
    linkChild(child, parent);
    expect(await read(parent, `${child.name}/deeper/notes/n.md`)).toMatchObject(refusal("cycle"));
  });

  test("no name or path reaches a session that is not linked", async () => {
    const parent = await startAgent();
    const child = await agentWith("C", () => spawn(parent));
    const stranger = await agentWith("STRANGER");
    const names = [stranger.file, `/${threadOf(stranger)}`, `${child.name}/../..${stranger.file}`, "..", "/root/\0"];
    for (const agent_name of names) {
      expect(await parent.use("history", { action: "list", agent_name })).toMatchObject(refusal("not linked"));
      expect((await read(parent, `${agent_name}/notes/n.md`)).isError).toBe(true);
    }
    expect((await read(parent, `${child.name}/notes/../../${stranger.file}`)).isError).toBe(true);
    expect(parent.results.map((result) => result.text).join()).not.toContain("STRANGER");
  });
});

describe("attachments", () => {
  async function attached(route = {}) {
    const [controller, target] = [await agentWith("BOSS THEN"), await agentWith("PEER THEN")];
    const saved = attach(controller, target, route);
    await write(controller, "n.md", "BOSS NOW");
    await write(target, "n.md", "PEER NOW");
    return { controller, target, saved };
  }

  test("aliases lead to the saved branch in both directions, and on to children", async () => {
    const { controller, target } = await attached();
    expect((await read(controller, "/root/peer/notes/n.md")).value.file).toMatchObject({
      content: "PEER NOW",
      path: "/root/peer/notes/n.md",
    });
    expect((await read(target, "/root/boss/notes/n.md")).value.file.content).toBe("BOSS NOW");
    const { items } = (await controller.use("history", { query: "PEER THEN", agent_name: "peer" })).value;
    expect(items[0].item_id).toBe(target.idOf("PEER THEN"));
    const child = await agentWith("PEER'S CHILD", () => spawn(target));
    const below = child.name.replace("/root", "/root/peer");
    expect((await read(controller, `${below}/notes/n.md`)).value.file.content).toBe("PEER'S CHILD");
    expect((await read(child, "/root/boss/notes/n.md")).value.file.content).toBe("BOSS NOW");
  });

  test("a route that is still pending leads nowhere", async () => {
    const { controller } = await attached({ phase: "pending" });
    expect(await read(controller, "/root/peer/notes/n.md")).toMatchObject(refusal("not linked"));
  });

  test.each([{ machine: "far-away" }, { sessionFile: "/nowhere/gone.jsonl" }])(
    "with no file (%o) the snapshot answers, marked possibly stale, and has no history",
    async (route) => {
      const { controller, saved } = await attached(route);
      expect((await read(controller, "/root/peer/notes/n.md")).value).toMatchObject({
        file: { content: "PEER THEN", path: "/root/peer/notes/n.md" },
        read_only: true,
        snapshot: "possibly_stale",
        captured_at: new Date(saved.plan.context.targetNotes.timestamp).toISOString(),
      });
      expect(await controller.use("history", { action: "list", agent_name: "peer" })).toMatchObject(
        refusal("no history"),
      );
      expect(await write(controller, "/root/peer/notes/n.md", "x")).toMatchObject(refusal("needs that agent live"));
    },
  );

  test("after detaching, only what was retained is read, though the files are still there", async () => {
    const { controller, target, saved } = await attached();
    const detached = { context: serviceOf(target).exportAttachmentNotes() };
    controller.neighbour.api.appendEntry("shepherdr-attachment-route", { ...saved, detached });
    target.neighbour.api.appendEntry("shepherdr-attachment-detached", { plan: saved.plan });
    await write(target, "n.md", "PEER LATER");
    const { value } = await read(controller, "/root/peer/notes/n.md");
    expect(value).toMatchObject({ file: { content: "PEER NOW" }, snapshot: "detached" });
    expect((await read(target, "/root/boss/notes/n.md")).value.file.content).toBe("BOSS THEN");
    expect(await target.use("history", { action: "list", agent_name: "boss" })).toMatchObject(refusal("detached"));
  });

  test("a snapshot does not stand in for a file of the wrong identity", async () => {
    const { controller } = await attached({ sessionFile: (await agentWith("STRANGER")).file });
    expect(await read(controller, "/root/peer/notes/n.md")).toMatchObject(refusal("identity of another agent"));
  });
});
