import { describe, expect, test } from "vitest";
import { connectNotesContextSharing } from "../../../src/interop/context-sharing.mjs";
import { call, emit, extendsRequest, newContext, save } from "../../support/harness.ts";
import { connect, spawn, startAgent, threadOf } from "../../support/peers/family.ts";
import { read, serviceOf, startWithNeighbour, write } from "../../support/peers/neighbour.ts";

const systemText = (request) => JSON.stringify(request.messages.filter(({ role }) => role === "system"));

describe("finding the service", () => {
  test("an extension gets it on request, until it disposes of it", async () => {
    const pi = await startWithNeighbour();
    const connection = connectNotesContextSharing(pi.neighbour.api);
    expect(connection.service.protocol).toBe(1);
    connection.dispose();
    connectNotesContextSharing(pi.neighbour.api);
    expect(connection.service).toBeUndefined();
  });

  test("a session is the root of its own family, and saves nothing to say so", async () => {
    const pi = await startWithNeighbour();
    const id = threadOf(pi);
    expect(serviceOf(pi).describe()).toMatchObject({ sessionId: id, threadId: id, agentName: "/root" });
    await write(pi, `/${id}/notes/a.md`, "A");
    expect((await read(pi, "/root/notes/a.md")).value.file.content).toBe("A");
    expect(pi.branch.map((entry) => entry.customType)).not.toContain("codex-context-agent");
    expect(systemText(pi.last)).not.toContain("You are the agent");
  });

  test("children need the setting, and a model with notes", async () => {
    const pi = await startWithNeighbour();
    expect(serviceOf(pi).canCreateChild()).toBe(false);
    await expect(serviceOf(pi).createChild({ name: "w" })).rejects.toThrow("shareSubagentContext");
    const inactive = await startAgent({ settings: { active: "whitelist" } });
    expect(serviceOf(inactive).canCreateChild()).toBe(false);
    expect(serviceOf(inactive).describe()).toBeUndefined();
    await expect(serviceOf(inactive).verify()).rejects.toThrow("not active");
  });

  test("there is one router at a time", async () => {
    const { service } = (await startAgent()).neighbour.sharing;
    const unregister = service.registerRouter(async () => {});
    expect(() => service.registerRouter(async () => {})).toThrow("only one");
    unregister();
    service.registerRouter(async () => {});
    unregister();
    expect(() => service.registerRouter(async () => {})).toThrow("only one");
  });
});

describe("binding", () => {
  test("a child knows both names in every window, and after a restart", async () => {
    const child = await spawn(await startAgent());
    expect(child.name).toMatch(/^\/root\/worker-[0-9a-f-]{36}$/);
    const introduction = `You are the agent ${child.name}, and your parent is /root.`;
    await child.prompt("work", emit("x"), save("plan"), newContext(), "done");
    expect(child.requests[0].text).toContain(introduction);
    expect(extendsRequest(child.requests[0], child.requests[1])).toBe(true);
    expect(systemText(child.last)).toContain(introduction);
    await child.restart();
    expect((await read(child, "plan.md")).value.file.path).toBe(`${child.name}/notes/plan.md`);
    expect(systemText(child.last)).toContain(introduction);
    expect((await child.use("history", { query: "work", agent_name: child.name })).value.items).not.toEqual([]);
  });

  test("a child's own write is its checkpoint, under any of its names", async () => {
    const child = await spawn(await startAgent(), { byThread: true });
    expect(child.name).toBe(`/${threadOf(child)}`);
    await child.prompt("work", save("plan", `/root/${threadOf(child)}/notes/p.md`), newContext(), "done");
    expect(child.eventsOf("rolled_over")).toHaveLength(1);
  });

  test("start-up entries do not stop a binding; a turn does, unless it is inherited", async () => {
    const parent = await startAgent();
    const { binding } = await serviceOf(parent).createChild({ name: "w" });
    const fresh = await startAgent();
    fresh.neighbour.api.appendEntry("startup", {});
    fresh.neighbour.api.sendMessage({ customType: "banner", content: "hello", display: true });
    expect(await serviceOf(fresh).bind(binding)).toMatchObject({ ...binding, threadId: threadOf(fresh) });

    const used = await startAgent();
    await used.prompt("inherited");
    await expect(serviceOf(used).bind(binding)).rejects.toThrow("before its first turn");
    const fork = (lastInheritedEntryId) => serviceOf(used).bind(binding, { fork: { lastInheritedEntryId } });
    await expect(fork("nowhere")).rejects.toThrow("not in this session");
    await expect(fork(used.idOf("inherited"))).rejects.toThrow("before its first turn");
    expect((await fork(used.branch.at(-1).id)).agentName).toBe(binding.agentName);
  });

  test("it is permanent and session-wide, but a fork starts clean", async () => {
    const parent = await startAgent();
    const child = await startAgent();
    const create = async () => (await serviceOf(parent).createChild({ name: "w" })).binding;
    const binding = await create();
    await serviceOf(child).bind(binding);
    await child.prompt("one");
    await child.prompt("two");
    await serviceOf(child).bind(binding);
    await expect(serviceOf(child).bind(await create())).rejects.toThrow("permanent");
    await child.session.navigateTree(child.branch[0].id);
    expect(serviceOf(child).describe().agentName).toBe(binding.agentName);
    await child.runtime.fork(child.session.sessionManager.getEntries().findLast((e) => e.message?.role === "user").id);
    expect(serviceOf(child).describe()).toMatchObject({ agentName: "/root", sessionId: threadOf(child) });
  });

  test("bad names and bindings are refused, and nothing is saved", async () => {
    const [parent, child] = [await startAgent(), await startAgent()];
    for (const name of ["", "a/b", "../x", undefined])
      await expect(serviceOf(parent).createChild({ name })).rejects.toThrow("letters, digits");
    await expect(serviceOf(parent).createChild({ name: "n".repeat(500) })).rejects.toThrow("too long");
    const { binding } = await serviceOf(parent).createChild({ threadId: "someone-else" });
    await expect(serviceOf(child).bind(binding)).rejects.toThrow("another session");
    await expect(serviceOf(child).bind({ ...binding, agentName: "/root" })).rejects.toThrow("another session");
    await expect(serviceOf(child).bind({ protocol: 2 })).rejects.toThrow("malformed");
    expect(child.branch.filter((entry) => entry.type.startsWith("custom"))).toEqual([]);
  });
});

describe("through the live router", () => {
  async function family() {
    const parent = await startAgent();
    await write(parent, "brief.md", "line one\nthe needle");
    const child = await spawn(parent, { link: { machine: "far-away" } });
    return { parent, child, network: connect(parent, child) };
  }

  test("notes are read, listed and searched, with long names on the wire", async () => {
    const { parent, child, network } = await family();
    expect((await read(child, "/root/notes/brief.md")).value).toEqual({
      file: {
        path: "/root/notes/brief.md",
        content: "line one\nthe needle",
        start_line: 1,
        stop_line: 2,
        total_lines: 2,
      },
    });
    expect((await child.use("notes", { action: "list", path: "/root/notes", limit: 3 })).value.files).toHaveLength(1);
    const found = await child.use("notes", { action: "search", path: "/root/notes/br", query: "needle" });
    expect(found.value.files[0].matches).toEqual([{ line_number: 2, line: "the needle" }]);
    const address = { sessionId: threadOf(parent), agentName: "/root", namespace: "notes" };
    expect(network.requests).toEqual([
      { ...address, params: { action: "read_file", path: "/root/notes/brief.md" } },
      { ...address, params: { action: "list_files_by_prefix", prefix: "/root/notes", max_results: 3 } },
      { ...address, params: { action: "search_contents", path_prefix: "/root/notes/br", query: "needle" } },
    ]);
  });

  test("history keeps the other agent's ids, and its private output stays private", async () => {
    const { parent, child } = await family();
    await child.session.executeBash("echo PRIVATE-OUTPUT", undefined, { excludeFromContext: true });
    await child.prompt("the child's task");
    const agent_name = child.name.slice("/root/".length);
    const [item] = (await parent.use("history", { query: "child's task", agent_name })).value.items;
    expect(item.item_id).toBe(child.idOf("child's task"));
    const whole = await parent.use("history", { item_id: item.item_id, agent_name });
    expect(whole.value.item.content).toBe("the child's task");
    expect((await parent.use("history", { query: "PRIVATE-OUTPUT", agent_name })).value.items).toEqual([]);
  });

  test("a write arrives, and opens neither agent's gate", async () => {
    const { parent, child } = await family();
    await child.prompt("report", save("result", "/root/notes/report.md"), newContext(), "ok");
    expect(child.results.at(-2).details).toEqual({ notesCompactionRouted: true });
    expect(child.result).toMatchObject({ isError: true, text: expect.stringContaining("No checkpoint") });
    expect(child.eventsOf("note_written")).toEqual([]);

    const writeMeanwhile = async () => {
      await write(child, "/root/notes/report.md", " and more", "append");
      return newContext();
    };
    await parent.prompt("go on", emit("x"), writeMeanwhile, "ok");
    expect(parent.result).toMatchObject({ isError: true, text: expect.stringContaining("No checkpoint") });
    expect((await read(parent, "report.md")).value.file.content).toBe("result and more");
  });

  test("a write fails plainly when the agent is not live", async () => {
    const { parent, child, network } = await family();
    network.live.delete(parent);
    expect((await write(child, "/root/notes/x.md", "x")).text).toMatch(/needs that agent live.*ECONNREFUSED/);
    await child.restart();
    expect((await write(child, "/root/notes/x.md", "x")).text).toMatch(/no live router.*Nothing was written/);
    expect(parent.eventsOf("note_written")).toHaveLength(1);
  });

  test.each([
    [() => Promise.reject(new Error('Access to "offline.md" is denied')), "is denied"],
    [async () => ({ isError: true, content: [{ type: "text", text: "No such thing" }] }), "No such thing"],
    [async () => ({ content: [{ type: "text", text: "[]" }] }), "not a JSON object"],
    [async () => undefined, "not a JSON object"],
  ])("a router's refusal or bad reply is not overruled by the saved file (%#)", async (router, message) => {
    const parent = await startAgent();
    await write(parent, "a.md", "A");
    const child = await spawn(parent);
    child.neighbour.sharing.service.registerRouter(router);
    expect(await read(child, "/root/notes/a.md")).toMatchObject({
      isError: true,
      text: expect.stringContaining(message),
    });
  });

  test("a router's hints around the answer do not hide it, or the cause of an error", async () => {
    const child = await spawn(await startAgent());
    const file = { path: "/root/notes/a.md", content: "the plan" };
    const replies = [
      { texts: ["Hint: the agent is busy.", "42", JSON.stringify({ file }), "Another hint."] },
      { texts: ["Hint: the agent is busy.", "No such note."], isError: true },
      { texts: ["Only a hint."] },
    ];
    child.neighbour.sharing.service.registerRouter(async () => {
      const { texts, isError } = replies.shift();
      return { content: texts.map((text) => ({ type: "text", text })), isError };
    });
    expect((await read(child, file.path)).value).toEqual({ file });
    expect((await read(child, file.path)).text).toContain("No such note.");
    expect(await read(child, file.path)).toMatchObject({ isError: true, text: expect.stringContaining("JSON") });
  });

  test("Esc ends the wait for a router that never answers", async () => {
    const child = await spawn(await startAgent());
    child.options.lenient = true;
    child.neighbour.sharing.service.registerRouter(() => new Promise(() => void child.session.abort()));
    await child.prompt("look", call("notes", { action: "read", path: "/root/notes/a.md" }));
    expect(child.result.isError).toBe(true);
  });

  test("execute refuses what is encrypted, misaddressed or malformed", async () => {
    const pi = await startAgent();
    const params = { action: "write_file", path: "/root/notes/a.md", text: "A" };
    const good = { sessionId: threadOf(pi), agentName: "/root", namespace: "notes", params };
    const refusals = [
      [{ encryptedArguments: "x" }, "encrypted"],
      [{ sessionId: "other" }, "family"],
      [{ agentName: "/root/other" }, "but it reached /root"],
      [{ agentName: undefined }, "but it reached /root"],
      [{ params: { ...params, path: "/root/other/notes/a.md" } }, "but it reached /root"],
      [{ namespace: "history", params: { action: "list_items", agent_name: "other" } }, "but it reached /root"],
      [{ namespace: "files" }, "namespace"],
      [{ params: {} }, "needs an action"],
      [{ params: { ...params, path: "../a.md" } }, '".."'],
    ];
    for (const [change, message] of refusals)
      await expect(serviceOf(pi).execute({ ...good, ...change })).rejects.toThrow(message);
    expect(pi.eventsOf("note_written")).toEqual([]);
    expect((await serviceOf(pi).execute(good)).details).toEqual({ codexHistoryNotes: {}, notesCompactionRouted: true });
  });
});

describe("attachment methods", () => {
  test("a snapshot is exported, parsed from entries, checked and read", async () => {
    const pi = await startAgent();
    await write(pi, "a.md", "A");
    await write(pi, "log.md", "B", "append");
    const { service } = pi.neighbour.sharing;
    const identity = serviceOf(pi).inspectAttachment(true);
    const snapshot = serviceOf(pi).exportAttachmentNotes();
    expect(snapshot.files).toMatchObject([
      { path: "/root/notes/a.md", text: "A", operation: "local_replacement" },
      { path: "/root/notes/log.md", text: "B", operation: "local_append_overlay" },
    ]);
    expect(service.parseAttachmentNotes(pi.branch, identity).files).toEqual(snapshot.files);
    service.validateAttachmentNotes(snapshot, identity);
    await serviceOf(pi).verifyAttachmentAccess(snapshot);
    const result = service.readAttachmentNotes(snapshot, { action: "read_file", path: "log.md" });
    expect(JSON.parse(result.content[0].text).file).toMatchObject({ content: "B", append_only: true });

    const check = (notes) => () => service.validateAttachmentNotes(notes, identity);
    const withFile = (change) => ({ ...snapshot, files: [{ ...snapshot.files[0], ...change }] });
    expect(check({ protocol: 1 })).toThrow("not a snapshot");
    expect(check(withFile({ path: "/root/other/notes/a.md" }))).toThrow("another agent");
    expect(check(withFile({ text: "é".repeat(500_001) }))).toThrow("larger than");
    const files = Array(11).fill({ ...snapshot.files[0], text: "x".repeat(999_999) });
    expect(check({ ...snapshot, files })).toThrow("10,000,000");
    expect(() => service.readAttachmentNotes(snapshot, { action: "write", path: "a", text: "" })).toThrow("read-only");
  });

  test("an agent in a family is not standalone", async () => {
    const parent = await startAgent();
    for (const pi of [parent, await spawn(parent)])
      expect(() => serviceOf(pi).inspectAttachment(true)).toThrow("not standalone");
  });
});
