import { describe, expect, test } from "vitest";
import { emit, filler } from "../../support/harness.ts";
import { chat, finish, leastRoom, screenshots, startOn, steps, work } from "../../support/provider-runs.ts";
import { blocksOf, imageOf } from "../../support/scripted-model.ts";
import { MODELS, ROOM_TO_ANSWER } from "../../support/servers/models.ts";

const sized = (contextWindow, id = "priced") => ({ ...MODELS.priced, id, contextWindow });

function expectRoom(pi) {
  expect(pi.refusals).toEqual([]);
  expect(leastRoom(pi)).toBeGreaterThanOrEqual(ROOM_TO_ANSWER);
}

describe.each([
  ["Pi alone", false],
  ["with the package", true],
])("%s, there is room to answer", (_who, withPackage) => {
  test("after large results", async () => {
    const pi = await startOn(sized(64_000), { withPackage });
    await finish(pi, [...steps(5, 3500), steps(4, 10_000), emit("last")]);
    expectRoom(pi);
  });

  test("after a switch to a smaller model", async () => {
    const pi = await startOn([sized(200_000), sized(36_000, "smaller")], { withPackage });
    await finish(pi, steps(11, 3000));
    await pi.session.setModel(pi.model("smaller"));
    await finish(pi, steps(2, 10));
    expectRoom(pi);
  });
});

test("there is room to answer after the user folds a full context", async () => {
  const pi = await startOn([sized(200_000), sized(32_000, "smaller")]);
  await finish(pi, steps(11, 3000));
  await pi.command("/ledger fold all");
  expect(pi.eventsOf("folded")).not.toEqual([]);
  await pi.session.setModel(pi.model("smaller"));
  await finish(pi, steps(1, 10));
  expectRoom(pi);
});

test.each([12_288, 16_384, 24_000, 32_768])("forty steps of 500 tokens finish in a window of %i", async (window) => {
  const pi = await startOn({ ...MODELS.small, contextWindow: window });
  await finish(pi, steps(40, 500));
  expectRoom(pi);
});

test.each([
  ["tool work", (pi) => finish(pi, steps(11, 3000))],
  ["plain chat", (pi) => chat(pi, 20, 2000)],
])("after a switch to a model that the %s does not fit, no request overflows", async (_what, fill) => {
  const pi = await startOn([sized(200_000), sized(32_000, "smaller")]);
  await fill(pi);
  expect(pi.last.tokens).toBeGreaterThan(32_000);
  await pi.session.setModel(pi.model("smaller"));
  await finish(pi, steps(2, 10), "Now the last part.");
  expect(pi.last.text).toContain("Now the last part.");
  expectRoom(pi);
});

describe.each([
  ["bytes", { maxBytes: 1_000_000 }, { maxRequestBytes: 1_000_000 }],
  ["images", { maxImages: 8 }, { images: { maxPerRequest: 8 } }],
])("past the server's limit on %s", (_what, rules, inputLimits) => {
  const imagesIn = (request) => request.turns.flatMap(blocksOf).filter(({ type }) => type === "image");
  const claude = { ...MODELS.proxiedClaude, rules: { ...MODELS.proxiedClaude.rules, ...rules } };

  test.each([
    ["that the model declares", { ...claude, inputLimits }, 0],
    ["that only a 413 reveals", claude, 2],
  ])("%s, old screenshots leave and the run goes on", async (_how, model, mostRefusals) => {
    const pi = await startOn(model);
    await finish(pi, screenshots(24, 120_000));
    expect(imagesIn(pi.last).at(-1)?.data === imageOf({ bytes: 120_000, fill: 24 }).data).toBe(true);
    await finish(pi);
    expect(pi.refusals.length).toBeLessThanOrEqual(mostRefusals);
  });

  test("old images that the user pasted leave too, and their words stay", async () => {
    const pi = await startOn({ ...claude, inputLimits });
    for (let fill = 1; fill <= 12; fill++) {
      const images = [imageOf({ bytes: 120_000, fill })];
      await pi.run(() => pi.session.prompt(`Look at page ${fill}.`, { images }), "Seen.");
    }
    expect(pi.refusals).toEqual([]);
    expect(imagesIn(pi.last).at(-1)?.data === imageOf({ bytes: 120_000, fill: 12 }).data).toBe(true);
    expect(pi.last.text).toContain("Look at page 1.");
  });
});

test.each([
  [8192, 1200],
  [16_384, 9000],
  [32_768, 23_000],
])("in a window of %i, a first prompt of %i tokens is sent whole, with room to answer", async (window, tokens) => {
  const pi = await startOn(sized(window));
  await finish(pi, [], filler("PASTE", tokens));
  expect(pi.last.text.includes(filler("PASTE", tokens))).toBe(true);
  expectRoom(pi);
});

test.each([
  "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum: 5316852 bytes > 5242880 bytes",
  "Could not process image",
])("after '%s', that image leaves and later ones are sent", async (error) => {
  const pi = await startOn(MODELS.proxiedClaude);
  const sizes = () => pi.last.turns.flatMap(blocksOf).flatMap(({ data }) => data?.length ?? []);
  await finish(pi, [...screenshots(1, 4000), ...screenshots(1, 2000), { error }, ...screenshots(1, 1000)]);
  expect(sizes()).toEqual([4000, 1000].map((bytes) => imageOf({ bytes, fill: 1 }).data.length));
});

test("a strict template that refuses a tool's image goes on without it", async () => {
  await finish(await startOn(MODELS.devstral), screenshots(2, 1000));
});

test.each([
  "max_tokens is too large: 32000. This model supports at most 16384 completion tokens, whereas you provided 32000.",
  "Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 31000.",
])("'%s' takes nothing out of the context", async (error) => {
  const pi = await startOn(MODELS.priced);
  await work(pi, [...steps(3, 2000), ...screenshots(1, 1000), { error }], filler("SPEC", 8000));
  expect(pi.events).toEqual([]);
});

test("a /tree summary of a long branch fits a 16k model", async () => {
  const pi = await startOn(sized(16_384));
  await chat(pi, 12, 1000);
  await pi.run(() => pi.session.navigateTree(pi.idOf("question-1"), { summarize: true }));
  expect([pi.refusals, pi.branch.at(-1).type]).toEqual([[], "branch_summary"]);
});
