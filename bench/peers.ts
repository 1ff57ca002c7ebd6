// Times reads of other agents and PCC's projections in the real Pi, on a small and a large session.
import { appendFileSync } from "node:fs";
import { connectNotesContextSharing } from "../src/interop/context-sharing.mjs";
import { RealPi } from "../tests/support/real-pi.ts";
import { filler } from "../tests/support/scripted-model.ts";
import { median } from "./timing.ts";

const ROUNDS = 15;

/** Gives the Pi with a second extension's `api`, `ctx` and `service`, and the duration of its last tool call. */
async function startAgent() {
  const agent = {};
  const neighbour = (api) => {
    api.on(
      "session_start",
      (_event, ctx) => void Object.assign(agent, { api, ctx, ...connectNotesContextSharing(api) }),
    );
    api.on("tool_call", () => void Object.assign(agent, { startedAt: performance.now() }));
    api.on("tool_result", () => void Object.assign(agent, { durationMs: performance.now() - agent.startedAt }));
  };
  agent.pi = await RealPi.start({ after: [neighbour], settings: { shareSubagentContext: true } });
  return agent;
}

/** Adds retired history, in windows of 500 entries. */
function grow(file, leafId, entries) {
  const timestamp = new Date().toISOString();
  const lines = Array.from({ length: entries }, (_, index) => {
    const base = { id: `e${index}`, parentId: index === 0 ? leafId : `e${index - 1}`, timestamp };
    if (index % 500 === 400)
      return { ...base, type: "compaction", summary: "s", firstKeptEntryId: base.id, tokensBefore: 1 };
    return { ...base, type: "message", message: { role: "user", content: filler(`m${index}`, 100), timestamp: index } };
  });
  appendFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

async function timed(work) {
  const times = [];
  for (let round = 0; round <= ROUNDS; round++) times.push(await work());
  const [first, ...rest] = times;
  return `${first.toFixed(1)} / ${median(rest).toFixed(1)}`;
}

function elapsed(work) {
  const start = performance.now();
  work();
  return performance.now() - start;
}

async function measure(entries) {
  const [parent, child] = [await startAgent(), await startAgent()];
  await parent.pi.use("notes", { action: "write", path: "plan.md", text: filler("plan", 500) });
  const leafId = parent.pi.branch.at(-1).id;
  await parent.pi.restart({}, (file) => grow(file, leafId, entries));
  const routing = { transport: "shepherdr", parent: `${parent.pi.file}.shepherdr-context.json` };
  await child.service.bind(child.ctx, (await parent.service.createChild(parent.ctx, { name: "w", routing })).binding);

  const using = (agent, tool, args) => async () => {
    const result = await agent.pi.use(tool, args);
    if (result.isError) throw new Error(result.text);
    return agent.durationMs;
  };
  const readPlan = { action: "read", path: "/root/notes/plan.md" };
  const search = { query: `m${entries - 1} `, agent_name: "/root" };
  const row = { "own note": await timed(using(parent, "notes", readPlan)) };
  row["saved agent's note"] = await timed(using(child, "notes", readPlan));
  row["saved agent's history search"] = await timed(using(child, "history", search));
  child.service.registerRouter((_ctx, request) => parent.service.execute(parent.ctx, request));
  row["live agent's note"] = await timed(using(child, "notes", readPlan));
  const { branch } = parent.pi;
  const { messages } = parent.pi.session;
  const asOwner = (use) => () =>
    elapsed(() => parent.api.events.emit("pi-notes-compaction:owner:v1", { protocol: 1, projection: use }));
  row.projectMessages = await timed(asOwner((owner) => owner.projectMessages(messages, branch)));
  row.projectBranch = await timed(asOwner((owner) => owner.projectBranch(branch)));
  for (const { pi } of [parent, child]) await pi.stop();
  return row;
}

const [small, large] = [await measure(500), await measure(50_000)];
console.log(`Milliseconds: the first call / the median of the next ${ROUNDS}`);
console.table(
  Object.fromEntries(
    Object.keys(small).map((name) => [name, { "500 entries": small[name], "50,000 entries": large[name] }]),
  ),
);
