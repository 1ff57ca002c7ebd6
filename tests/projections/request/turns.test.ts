import { describe, expect, test } from "vitest";
import { emit, manage, newContext, save } from "../../support/harness.ts";
import { finish, startOn, steps } from "../../support/provider-runs.ts";
import { MODELS } from "../../support/servers/models.ts";

/** The calls that put some text of ours into a session with four exchanges and two replies, and their event. */
const INSERTS = {
  "a fold's log": [[manage("fold", "2-5")], "folded"],
  "a log between two results": [[manage("fold", "4-5")], "folded"],
  "a summary": [[manage("summarize", "4-7")], "summarized"],
  "a hidden reply": [[manage("hide", "10")], "hidden"],
  "a hidden prompt": [[manage("hide", "11")], "hidden"],
  "a notice": [steps(8, 3000), "noticed", { autoFold: false }],
  "a seal": [steps(24, 3000), "sealed"],
  "a brief": [[[save("the plan"), newContext()]], "rolled_over"],
  "a brief with a tail": [[[save("the plan"), emit("sibling"), newContext()]], "rolled_over"],
};

describe.each(["devstral", "aliasedLocal", "mistral"])("%s, which demands alternating turns,", (name) => {
  test.each(Object.keys(INSERTS))("takes %s", async (insert) => {
    const [calls, type, settings] = INSERTS[insert];
    const pi = await startOn({ ...MODELS[name], contextWindow: 64_000 }, { settings });
    await finish(pi, steps(4, 600));
    await finish(pi);
    await finish(pi, calls);
    await pi.restart();
    await finish(pi, steps(1, 10), "Now the last part.");
    expect(pi.eventsOf(type)).not.toEqual([]);
    expect(pi.last.text).toContain("Now the last part.");
    expect(pi.refusals).toEqual([]);
  });
});

test("a log that rides on its neighbour still reaches the model", async () => {
  const pi = await startOn(MODELS.devstral);
  await finish(pi, steps(4, 600));
  const folded = pi.branch.filter(({ message }) => message?.role === "toolResult")[1];
  await finish(pi, [manage("fold", "4-5")]);
  expect(pi.last.text).toContain(folded.id);
});

test.each(["a notice", "a seal", "a brief"])("Copilot counts one request for a prompt, despite %s", async (insert) => {
  const [calls, type, settings] = INSERTS[insert];
  const pi = await startOn({ ...MODELS.copilot, contextWindow: 64_000 }, { settings });
  await finish(pi, [emit("first"), ...calls]);
  expect(pi.eventsOf(type)).not.toEqual([]);
  expect(pi.requests.filter(({ headers }) => headers["x-initiator"] === "user").length).toBe(1);
});
