import { describe, expect, test } from "vitest";
import { emit, manage, newContext, save } from "../../support/harness.ts";
import { finish, startOn, steps } from "../../support/provider-runs.ts";
import { MODELS } from "../../support/servers/models.ts";

const OVERFLOW = { error: "prompt is too long: 201000 tokens > 200000 maximum" };
const thoughtsIn = (request) => request.thinking.bound.map((block) => block.thinking);
const happened = (pi, type) => expect(pi.eventsOf(type)).not.toEqual([]);

/** Each changes the context of a session that has a prompt, four exchanges and a reply. */
const EDITS = {
  async hide(pi) {
    await finish(pi, [manage("hide", "4-5")]);
    expect(pi.last.text).not.toContain("step-2 pad");
  },
  async "hide by the user"(pi) {
    await finish(pi);
    await pi.command("/ledger hide 4-5");
    happened(pi, "hidden");
  },
  async "hide, then unhide"(pi) {
    await finish(pi, [manage("hide", "4-5"), emit("between")]);
    await finish(pi, [manage("unhide", "4-5")]);
    expect(pi.last.text).toContain("step-2 pad");
  },
  async summarize(pi) {
    await finish(pi, [manage("summarize", "2-5")]);
    expect(pi.last.text).toContain("SUMMARY-1");
  },
  async fold(pi) {
    await finish(pi, [manage("fold", "2-5")]);
    happened(pi, "folded");
  },
  async "fold, then restore"(pi) {
    await finish(pi, [manage("fold", "2-5"), emit("between")]);
    await finish(pi, [manage("restore", "f1")]);
    happened(pi, "restored");
  },
  async "a seal"(pi) {
    await finish(pi, steps(24, 3000));
    happened(pi, "sealed");
    // A further fold would be an edit of its own.
    pi.writeSettings({ autoFold: false });
  },
  async "a rollover that keeps a tail"(pi) {
    await finish(pi, [[save("the plan"), emit("sibling"), newContext()]]);
    happened(pi, "rolled_over");
    expect(pi.last.text).toContain("sibling");
  },
  async "Pi's summary"(pi) {
    await finish(pi, [...steps(3, 7000), OVERFLOW]);
    expect(pi.last.text).toContain("SUMMARY-");
  },
};

async function edited(model, edit) {
  const pi = await startOn({ ...model, contextWindow: edit === "a seal" ? 64_000 : 200_000 });
  await finish(pi, steps(4, 600));
  await EDITS[edit](pi);
  return pi;
}

/** Three more replies, with a restart among them. The model must get the thinking of each back. */
async function expectToKeepNewThinking(pi) {
  const from = pi.branch.length;
  await finish(pi, steps(2, 10));
  const made = pi.branch.slice(from).flatMap(({ message }) => message?.content?.[0]?.thinking ?? []);
  await pi.restart();
  await finish(pi);
  expect(made).toHaveLength(3);
  expect(thoughtsIn(pi.last).slice(-3)).toEqual(made);
}

describe.each(["proxiedClaude", "gatewayClaude", "directClaude"])("%s", (name) => {
  test.each(Object.keys(EDITS))("goes on after %s, with all thinking made since", async (edit) => {
    const pi = await edited(MODELS[name], edit);
    await expectToKeepNewThinking(pi);
    expect(pi.refusals).toEqual([]);
  });
});

test.each(["proxiedClaude", "proxiedFable"])("%s loses only the thinking that an edit unbound", async (name) => {
  const pi = await startOn(MODELS[name]);
  await finish(pi, steps(4, 600));
  const before = thoughtsIn(pi.last);
  await finish(pi, [manage("fold", "6-7")]);
  expect(before).toHaveLength(4);
  expect(thoughtsIn(pi.last)).toEqual(before.slice(0, 2));
});

test("Claude goes on when the edit was made while another model was in use", async () => {
  const pi = await startOn([MODELS.proxiedClaude, MODELS.priced]);
  await finish(pi, steps(4, 600));
  await pi.session.setModel(pi.model(MODELS.priced.id));
  await EDITS.fold(pi);
  await pi.session.setModel(pi.model(MODELS.proxiedClaude.id));
  await expectToKeepNewThinking(pi);
  expect(pi.refusals).toEqual([]);
});

describe.each(["aliasedClaude", "aliasedGatewayClaude"])("%s, whose id we do not know,", (name) => {
  test.each(["fold", "hide by the user", "a seal"])("refuses once at most after %s", async (edit) => {
    const pi = await edited(MODELS[name], edit);
    await expectToKeepNewThinking(pi);
    await finish(pi, [emit("late", 600), manage("fold", "all")]);
    await expectToKeepNewThinking(pi);
    expect(pi.refusals.length).toBeLessThanOrEqual(1);
  });
});

test.each(["olderClaude", "gpt", "gatewayGemini"])("the replies of %s stay byte for byte", async (name) => {
  const pi = await startOn(MODELS[name]);
  const replies = () => pi.last.turns.filter(({ role }) => role === "assistant");
  await finish(pi, steps(4, 600));
  const before = replies();
  await finish(pi, [manage("fold", "2-3")]);
  expect(replies().slice(0, 3)).toEqual(before.slice(1));
  expect(pi.refusals).toEqual([]);
});
