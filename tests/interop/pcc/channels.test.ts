import { getCurrentSystemMessage } from "@earendil-works/pi-ai";
import { buildSessionContext, convertToLlm } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import {
  advanceClock,
  call,
  emit,
  filler,
  manage,
  newContext,
  occurrences,
  save,
  textOf,
  wireOf,
} from "../../support/harness.ts";
import { startWithNeighbour, write } from "../../support/peers/neighbour.ts";

function askOwner(api, ctx) {
  const answers = {};
  api.events.emit("pi-notes-compaction:owner:v1", {
    protocol: 1,
    ctx,
    projection: (owner) => Object.assign(answers, { projection: owner }),
    reply: (owner) => Object.assign(answers, { reply: owner }),
  });
  return answers;
}

const ownerOf = ({ neighbour }) => askOwner(neighbour.api, neighbour.ctx).projection;

function collect(api, channel) {
  const added = [];
  api.events.emit(`pi-codex-conversion:${channel}:v1`, { protocol: 1, add: (handler) => added.push(handler) });
  return added;
}

describe("the owner channel", () => {
  test("projection is always answered, and reply only for a model with notes", async () => {
    const pi = await startWithNeighbour({ settings: { active: "whitelist", modelWhitelist: ["m2"] } });
    const ask = () => Object.keys(askOwner(pi.neighbour.api, pi.neighbour.ctx));
    expect(ask()).toEqual(["projection"]);
    await pi.session.setModel(pi.model("m2"));
    expect(ask()).toEqual(["projection", "reply"]);
    expect(askOwner(pi.neighbour.api).projection).toMatchObject({ protocol: 1, owner: "pi-notes-compaction" });
    for (const payload of [undefined, null, "x", { protocol: 2, projection: () => expect.unreachable() }])
      pi.neighbour.api.events.emit("pi-notes-compaction:owner:v1", payload);
  });

  test("it is answered in a session_start that runs before ours", async () => {
    const early = {};
    const setUp = (api) => api.on("session_start", (_event, ctx) => void Object.assign(early, askOwner(api, ctx)));
    await startWithNeighbour({ first: true, setUp });
    expect(early.projection.protocol).toBe(1);
  });

  test("while pi-notes-compaction is still installed, the channels are left to it", async () => {
    const theirs = { protocol: 1 };
    const oldPackage = (api) => {
      const offer = () => api.events.emit("pi-notes-compaction:context-sharing:available", theirs);
      api.registerTool({ name: "notes", label: "notes", description: "Theirs.", parameters: {}, execute() {} });
      api.events.on("pi-notes-compaction:context-sharing:request", offer);
    };
    const pi = await startWithNeighbour({ after: [oldPackage] });
    expect(pi.neighbour.sharing.service).toBe(theirs);
    expect(askOwner(pi.neighbour.api, pi.neighbour.ctx)).toEqual({});
    expect(collect(pi.neighbour.api, "compaction-preparation")).toEqual([]);
  });

  test("the owner knows the window, the notes, and whether it can be bound", async () => {
    const pi = await startWithNeighbour();
    const { ctx } = pi.neighbour;
    expect(ownerOf(pi).canBind(ctx)).toBe(true);
    expect(ownerOf(pi).identity(ctx)).toMatchObject({ windowNumber: 0, agentName: "/root" });
    await pi.prompt("work", save("PLAN"), newContext(), "ok");
    const [{ windowId, previousWindowId }] = pi.eventsOf("rolled_over");
    const owner = ownerOf(pi);
    expect(owner.identity(ctx)).toMatchObject({
      firstWindowId: previousWindowId,
      previousWindowId,
      currentWindowId: windowId,
      windowNumber: 1,
    });
    expect(owner.canBind(ctx)).toBe(false);
    expect(owner.snapshotNotes(pi.branch, "/root/a").files).toMatchObject([{ path: "/root/a/notes/plan.md" }]);
    expect(owner.snapshotNotes(pi.branch.slice(0, 2), "/root").files).toEqual([]);
    const query = { namespace: "notes", params: { action: "read_file", path: "plan.md" } };
    expect(JSON.parse(textOf(await owner.executeShared(query, "id", ctx))).file.content).toBe("PLAN");
  });
});

describe("projection for PCC", () => {
  const long = (tag) => filler(tag, 3000);
  /** Each leaves GONE out of the context, and KEPT in it exactly once. */
  const histories = {
    "hidden messages": async (pi) => {
      await pi.prompt("KEPT", emit("GONE", 500), "ok");
      await pi.prompt("tidy", manage("hide", "3"), "ok");
    },
    "a summary": async (pi) => {
      await pi.prompt(long("GONE"), "ok");
      pi.summaryReplies.push("KEPT");
      await pi.prompt("tidy", manage("summarize", "1-2"), "ok");
    },
    "a fold": async (pi) => {
      await pi.prompt("KEPT", call("emit", { tokens: 500 }), "ok");
      await pi.prompt("tidy", manage("fold", "2-3"), "ok");
      expect(pi.eventsOf("folded")).toHaveLength(1);
    },
    "a new window": (pi) => pi.prompt("KEPT", emit("GONE", 500), save("plan"), newContext(), "ok"),
    "a window that Pi does not know of yet": async (pi) => {
      await pi.prompt("KEPT", emit("GONE", 50), save("plan"), "ok");
      advanceClock(26 * 60_000);
    },
    "Pi's summary with the user's words": async (pi) => {
      pi.writeSettings({ normalCompaction: true });
      await pi.prompt("KEPT", emit("GONE", 3000), "ok");
      await pi.prompt("more", emit("recent", 3000), long("reply"));
      await pi.compact();
    },
  };
  const options = { window: 20_000, settings: { idleMinutes: 25, autoFold: false, noticePercents: [] } };
  const turns = (messages) => convertToLlm(messages).filter(({ role }) => role !== "system");

  test.each(Object.keys(histories))("projecting in PCC's hook as well changes nothing: %s", async (name) => {
    let projected;
    const setUp = (api) =>
      api.on("context", ({ messages }, ctx) => {
        projected = askOwner(api, ctx).projection.projectMessages(messages, ctx.sessionManager.getBranch());
        return { messages: projected };
      });
    const pi = await startWithNeighbour({ ...options, first: true, setUp });
    await histories[name](pi);
    await pi.prompt("next");
    expect([occurrences(pi.last, "GONE"), occurrences(pi.last, "KEPT")]).toEqual([0, 1]);
    expect(turns(projected).map(wireOf)).toEqual(pi.last.turns.map(wireOf));
  });

  test.each(Object.keys(histories))("the live entries rebuild what the model is sent: %s", async (name) => {
    const pi = await startWithNeighbour(options);
    await pi.session.executeBash("echo PRIVATE", undefined, { excludeFromContext: true });
    await histories[name](pi);
    const seen = {};
    await pi.prompt("next", () => {
      const [project] = collect(pi.neighbour.api, "context-branch-projection");
      const owner = ownerOf(pi);
      const live = project(pi.branch, pi.neighbour.ctx);
      const { messages } = buildSessionContext(live);
      Object.assign(seen, { live, messages, twice: owner.projectBranch(live) });
      seen.projected = owner.projectMessages(messages, live);
      return "ok";
    });
    expect([occurrences(pi.last, "GONE"), occurrences(pi.last, "KEPT")]).toEqual([0, 1]);
    expect(turns(seen.messages).map(wireOf)).toEqual(pi.last.turns.map(wireOf));
    expect(turns(seen.projected).map(wireOf)).toEqual(pi.last.turns.map(wireOf));
    expect(getCurrentSystemMessage(seen.messages).sections).toEqual(getCurrentSystemMessage(pi.last.messages).sections);
    expect(JSON.stringify(seen.live)).not.toMatch(/PRIVATE|GONE pad/);
    expect(seen.twice).toEqual(seen.live);
  });
});

describe("compaction and windows", () => {
  test("our compaction handler runs once, although both PCC and Pi call it", async () => {
    const seen = { preparations: 0 };
    const setUp = (api) => {
      api.on("session_before_compact", async (event, ctx) => {
        seen.verdict = await collect(api, "compaction-preparation")[0](event, ctx);
      });
      api.events.on("pi-codex-conversion:context-window-preparation:v1", ({ add }) => add(() => seen.preparations++));
    };
    const pi = await startWithNeighbour({ window: 40_000, first: true, setUp });
    await pi.prompt(filler("one", 5000));
    await pi.prompt(filler("two", 5000), save("PLAN"), "ok");
    await pi.compact();
    expect(seen.preparations).toBe(1);
    expect(pi.branch.findLast((entry) => entry.type === "compaction").summary).toBe(seen.verdict.compaction.summary);
  });

  test("PCC's preparation is awaited before the cut, and its failure keeps the old window", async () => {
    const steps = [];
    let prepare = async (ctx) => {
      await new Promise(setImmediate);
      steps.push(ctx.sessionManager.getBranch().filter((entry) => entry.type === "compaction").length);
    };
    const setUp = (api) =>
      api.events.on("pi-codex-conversion:context-window-preparation:v1", ({ add }) => add(prepare));
    const pi = await startWithNeighbour({ setUp });
    await pi.prompt("work", save("plan"), newContext(), "ok");
    expect(steps).toEqual([0]);
    prepare = () => Promise.reject(new Error("the notebook is busy"));
    await pi.prompt("more", save("plan"), newContext(), "ok");
    expect(pi.eventsOf("rolled_over")).toHaveLength(1);
    expect(pi.last.text).toContain("the notebook is busy");
  });

  test("a custom turn waits for an idle rollover, unless someone else prepares it", async () => {
    const pi = await startWithNeighbour({ settings: { idleMinutes: 25 } });
    const admit = async (more = {}) => {
      const admission = { protocol: 1, ctx: pi.neighbour.ctx, ...more };
      pi.neighbour.api.events.emit("pi-notes-compaction:custom-turn-admission:v1", admission);
      await admission.preparation;
      return pi.eventsOf("rolled_over").length;
    };
    await write(pi, "plan.md", "PLAN");
    expect(await admit()).toBe(0);
    advanceClock(26 * 60_000);
    expect(await admit({ preparation: Promise.resolve() })).toBe(0);
    expect(await admit()).toBe(1);
  });
});
