// Given a session, when a trigger, then effects: no Pi takes part.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decideBoundary, mayCutOrSay } from "../../src/decisions/boundary.ts";
import { cacheFactsOf, limitsOf } from "../../src/decisions/limits.ts";
import { Ledger } from "../../src/projections/session/ledger.ts";
import { tokensOf } from "../../src/projections/session/messages.ts";
import { filler, imageOf, PRICES } from "../support/scripted-model.ts";

const message = (role, content, more = {}) => ({ type: "message", message: { role, content, timestamp: 0, ...more } });
const text = (words) => [{ type: "text", text: words }];
const user = (words) => message("user", text(words));
const reply = (words, more = {}) =>
  message("assistant", text(words), { provider: "p", model: "m", stopReason: "stop", ...more });
const event = (type, more = {}) => ({
  type: "custom",
  customType: "context-ledger",
  data: { v: 1, type, by: "agent", ...more },
});
const compaction = (summary, firstKeptEntryId, held) => ({
  type: "compaction",
  summary,
  firstKeptEntryId,
  details: held && { "context-ledger": { v: 1, ...held } },
});
const exchange = (name, content, { between = [], details } = {}) => [
  message("assistant", [{ type: "toolCall", id: "c", name, arguments: {} }], { provider: "p", model: "m" }),
  ...between,
  message("toolResult", content, { toolCallId: "c", toolName: name, details }),
];
const work = (count, tokens) =>
  Array.from({ length: count }, (_, index) => exchange("grep", text(filler(`W${index}`, tokens)))).flat();
const chat = (count, tokens) =>
  Array.from({ length: count }, () => [user(filler("Q", tokens)), reply(filler("A", tokens))]).flat();
const note = () =>
  exchange("notes", text("saved"), { between: [event("note_written", { path: "a", mode: "write", text: "STATE" })] });
const newContext = (role) => exchange("new_context", text("ok"), { details: { started: true, role } });

const POLICY = {
  autoFold: true,
  normalCompaction: false,
  noticePercents: [],
  taskBoundaryTokens: 0,
  notes: true,
  newWindows: true,
  roles: [],
};
const TURN_END = { type: "turn_end", aborted: false };
const THRESHOLD = { type: "threshold", firstKeptId: "", byKnownModel: true };
const refusal = (errorMessage, tooLong = false) => ({
  type: "error",
  reply: { provider: "p", model: "m", errorMessage },
  tooLong,
});

function add(ledger, entries) {
  for (const entry of entries)
    ledger.advance([{ ...entry, id: `e${ledger.branch.entries.length}`, timestamp: new Date(0).toISOString() }]);
  return ledger;
}

function factsOf({ window = 200_000, budget = 0, can, arrivingTokens }) {
  const model = { contextWindow: window, cost: PRICES };
  return {
    ...cacheFactsOf(model, "short"),
    model: "p/m",
    limits: limitsOf(model, {}, budget),
    nowMs: 0,
    arrivingTokens,
    historyAvailable: true,
    newWindowId: "next",
    can: { fold: true, cut: "natively", say: true, summarize: true, ...can },
  };
}

/**
 * The effects, each named by its event if it has one. `agent` is what a run for a checkpoint adds, `compacted` is Pi's
 * answer to `compact`, and the effect that `fails` names throws.
 */
function cross(ledger, trigger, { policy, agent = [], compacted = true, fails, ...host } = {}) {
  const names = [];
  const effects = decideBoundary(ledger, factsOf(host), { ...POLICY, ...policy }, trigger);
  for (let step = effects.next(); !step.done; ) {
    const effect = step.value;
    const detail = (effect.event ?? effect.cut?.event)?.type ?? (effect.type === "compact" && effect.text);
    names.push(detail ? `${effect.type} ${detail}` : effect.type);
    if (effect.event) add(ledger, [event(effect.event.type, effect.event)]);
    if (effect.cut) add(ledger, [compaction(effect.cut.text, effect.cut.firstKeptId, effect.cut.event)]);
    if (effect.type === "ask_for_checkpoint") add(ledger, agent);
    step = effect.type === fails ? effects.throw(new Error("no key")) : effects.next({ compacted });
  }
  return names;
}

const effectsOf = (given, trigger, options) => cross(add(new Ledger("test"), given), trigger, options);

const byEvent = { can: { cut: "by-event" } };
const bySummary = { ...byEvent, policy: { normalCompaction: true } };
const saved = [user("go"), ...note(), reply("ok")];
const summarized = [user("go"), reply("ok"), user("on"), reply("ok"), compaction("SUMMARY", "e2")];
const settled = (resume, role) => ({ type: "settled", cause: { by: "agent", reason: "requested", role }, resume });

describe.each([
  [
    "a turn ends",
    TURN_END,
    [
      ["in a small context", [user("go"), ...work(3, 1000)], {}, []],
      ["near the limit", [user("go"), ...work(32, 5000)], {}, ["append folded"]],
      ["with more held than the model takes", [user("go"), ...work(45, 5000)], {}, ["append folded", "cut sealed"]],
      [
        "likewise, on a host that cannot cut",
        [user("go"), ...work(45, 5000)],
        { can: { cut: "never" } },
        ["append folded"],
      ],
      [
        "near the limit, on a host that cannot fold",
        [user("go"), ...work(35, 5000)],
        { can: { fold: false } },
        ["say reminded"],
      ],
      [
        "near the limit with folding off",
        [user("go"), ...work(35, 5000)],
        { policy: { autoFold: false, noticePercents: [30] } },
        ["say noticed", "say reminded"],
      ],
      [
        "likewise, with a final reply",
        [user("go"), ...work(35, 5000), reply("done")],
        { policy: { autoFold: false } },
        [],
      ],
      ["after new_context", [user("go"), ...note(), ...newContext()], {}, ["prepare_window", "cut rolled_over"]],
      [
        "likewise, with roles",
        [user("go"), ...note(), ...newContext("r")],
        { policy: { roles: [{ id: "r", description: "R" }] } },
        ["prepare_window", "cut rolled_over", "say roles_listed"],
      ],
      [
        "likewise, when the role fails",
        [user("go"), ...note(), ...newContext("r")],
        { fails: "prepare_window" },
        ["prepare_window", "tell_user", "say rollover_failed"],
      ],
      [
        "likewise, with Pi's summaries chosen",
        [user("go"), ...note(), ...newContext()],
        { policy: { normalCompaction: true } },
        ["summarize_when_settled"],
      ],
      [
        "after a cut that Pi does not know of",
        [user("go"), event("sealed", { text: "SEAL" }), user("on"), reply("ok")],
        {},
        ["cut sealed"],
      ],
    ],
  ],
  [
    "a turn is aborted",
    { type: "turn_end", aborted: true },
    [["after new_context, near the limit", [user("go"), ...work(32, 5000), ...note(), ...newContext()], {}, []]],
  ],
  [
    "a prompt arrives",
    { type: "prompt" },
    [
      [
        "that fills the context",
        [user("go"), ...work(4, 5000), ...work(6, 100), reply("ok")],
        { window: 100_000, arrivingTokens: 55_000 },
        ["append folded"],
      ],
      [
        "after an order to checkpoint that came to nothing",
        [user("go"), reply("ok"), event("checkpoint_requested")],
        {},
        ["append checkpoint_withdrawn"],
      ],
    ],
  ],
  [
    "a request is due",
    { type: "request" },
    [
      ["that fits", [...chat(10, 1000), user("on")], byEvent, []],
      [
        "with more chat than the model takes",
        [...chat(30, 1000), user("on")],
        { window: 32_000, ...byEvent },
        ["append sealed"],
      ],
      [
        "with a result larger than the model takes",
        [user("go"), ...work(1, 20_000)],
        { window: 16_384, ...byEvent },
        ["append trimmed"],
      ],
      [
        "likewise, with folding off",
        [user("go"), ...work(1, 20_000)],
        { window: 16_384, policy: { autoFold: false }, ...byEvent },
        [],
      ],
    ],
  ],
  [
    "Pi reaches its threshold",
    THRESHOLD,
    [
      ["and a fold makes room", [user("go"), ...work(38, 5000)], {}, ["append folded", "cancel_compaction"]],
      ["in plain chat", chat(93, 1000), {}, []],
      ["in plain chat that no summary could read", chat(93, 1000), { window: 64_000 }, ["cancel_compaction"]],
      [
        "with the package's compaction off",
        [user("go"), ...work(38, 5000)],
        { policy: { autoFold: false, normalCompaction: true } },
        [],
      ],
    ],
  ],
  [
    "the user runs /compact",
    { type: "compact_command" },
    [
      ["with fresh notes", [user("go"), ...note(), reply("ok")], {}, ["prepare_window", "cut rolled_over"]],
      [
        "and the agent saves a note",
        [user("go"), reply("ok")],
        { agent: [...note(), reply("ok")] },
        ["ask_for_checkpoint checkpoint_requested", "prepare_window", "cut rolled_over"],
      ],
      [
        "and the agent answers in prose",
        [user("go"), reply("ok")],
        { agent: [reply(filler("STATE", 100))] },
        ["ask_for_checkpoint checkpoint_requested", "append note_written", "prepare_window", "cut rolled_over"],
      ],
      [
        "and the agent says nothing of use",
        [user("go"), reply("ok")],
        { agent: [reply("No.")] },
        ["ask_for_checkpoint checkpoint_requested", "append checkpoint_withdrawn"],
      ],
      [
        "and stops it",
        [user("go"), reply("ok")],
        { agent: [reply("", { stopReason: "aborted" })] },
        ["ask_for_checkpoint checkpoint_requested", "append checkpoint_withdrawn", "cancel_compaction"],
      ],
    ],
  ],
  [
    "OMP is full",
    { type: "host_full" },
    [
      ["of tool work", [user("go"), ...work(38, 5000)], {}, ["append folded", "cut sealed"]],
      ["of plain chat", chat(93, 1000), {}, []],
      ["and cannot fold", [user("go"), ...work(38, 5000)], { can: { fold: false } }, []],
    ],
  ],
  [
    "Pi has compacted",
    { type: "compacted", ratio: 1 },
    [
      ["with its summary", summarized, {}, ["append carried"]],
      ["likewise, with notes off", summarized, { policy: { notes: false } }, []],
      ["with our seal", [...summarized.slice(0, -1), compaction("SEAL", "e2", { type: "sealed", by: "auto" })], {}, []],
    ],
  ],
  [
    "an input comes after a pause",
    { type: "idle" },
    [
      ["and Pi compacts", saved, byEvent, ["compact brief"]],
      [
        "in a history too short for Pi",
        saved,
        { ...byEvent, compacted: false },
        ["compact brief", "prepare_window", "append rolled_over"],
      ],
      ["with Pi's summaries chosen", saved, bySummary, ["compact summary", "append rolled_over"]],
      ["likewise, in a history too short for Pi", saved, { ...bySummary, compacted: false }, ["compact summary"]],
    ],
  ],
  [
    "Pi compacts for an idle rollover",
    { type: "rollover" },
    [["with a checkpoint", saved, {}, ["prepare_window", "cut rolled_over"]]],
  ],
  [
    "a run has stopped for Pi's summary",
    settled(true, "r"),
    [
      ["with a role", saved, bySummary, ["compact summary", "prepare_window", "start_run rolled_over"]],
      ["and the summary fails", saved, { ...bySummary, fails: "compact" }, ["compact summary", "tell_user"]],
    ],
  ],
  [
    "a run that asked for Pi's summary has gone on to its end",
    settled(false),
    [["with no role", saved, bySummary, ["compact summary", "append rolled_over"]]],
  ],
  [
    "thinking is refused",
    refusal("400 The block is bound to a different conversation"),
    [
      ["for the first time", [user("go")], byEvent, ["append refused", "retry"]],
      ["again", [user("go"), event("refused", { model: "p/m", cause: "thinking" })], byEvent, []],
    ],
  ],
  [
    "the bytes are refused",
    refusal("413 Payload Too Large", true),
    [
      [
        "with images",
        [user("go"), ...[1, 2, 3].flatMap((fill) => exchange("look", [imageOf({ bytes: 9000, fill })]))],
        byEvent,
        ["append refused", "append trimmed", "retry"],
      ],
      ["with nothing that could go", [user("go")], byEvent, []],
    ],
  ],
  [
    "the length is refused",
    refusal("prompt is too long", true),
    [
      ["in a context that Pi can summarise", chat(30, 1000), byEvent, []],
      ["in one too short for Pi to compact", [...chat(8, 1000), user("on")], byEvent, ["append sealed", "retry"]],
      ["in one so short that the task would go", [user(filler("go", 500)), ...work(1, 500)], byEvent, []],
    ],
  ],
  [
    "some other error comes",
    refusal("401 bad key"),
    [["in a full context", [user("go"), ...work(45, 5000)], byEvent, []]],
  ],
])("when %s", (_when, trigger, cases) => {
  test.each(cases)("%s", (_name, given, options, expected) => {
    expect(effectsOf(given, trigger, options)).toEqual(expected);
  });
});

test("a failed idle rollover is thrown to the host, which holds the prompt", () => {
  expect(() => effectsOf(saved, { type: "idle" }, { fails: "compact" })).toThrow("no key");
});

test("when mayCutOrSay says no, the end of the turn brings no cut and no message", () => {
  const size = fc.integer({ min: 10, max: 6000 });
  const turn = fc.oneof(
    { weight: 8, arbitrary: size.map((tokens) => work(1, tokens)) },
    { weight: 2, arbitrary: size.map((tokens) => [reply(filler("A", tokens))]) },
    { weight: 1, arbitrary: fc.constantFrom(note(), newContext()) },
  );
  const setup = fc.record({
    window: fc.constantFrom(32_000, 64_000),
    budget: fc.constantFrom(0, 20_000),
    policy: fc.record({
      autoFold: fc.boolean(),
      normalCompaction: fc.boolean(),
      noticePercents: fc.constantFrom([], [30, 35]),
      roles: fc.constantFrom([], [{ id: "r", description: "R" }]),
    }),
  });
  const seen = new Set();
  const run = (host, turns) => {
    const ledger = add(new Ledger("test"), [user("go")]);
    for (const entries of turns) {
      const last = entries.at(-1);
      cross(ledger, { type: "request" }, { ...host, can: { cut: "by-event", say: false } });
      add(ledger, entries.slice(0, -1));
      const facts = factsOf({ ...host, can: { fold: false, cut: "never" }, arrivingTokens: tokensOf(last.message) });
      const expected = mayCutOrSay(ledger, facts, { ...POLICY, ...host.policy });
      const drafts = cross(add(ledger, [last]), TURN_END, host).filter((name) => /^(cut|say) /.test(name));
      if (!expected) expect(drafts).toEqual([]);
      for (const name of expected ? drafts : ["no"]) seen.add(name);
      if (last.message.role === "assistant") add(ledger, [user("on")]);
    }
  };
  fc.assert(fc.property(setup, fc.array(turn, { minLength: 10, maxLength: 40, size: "max" }), run), {
    seed: 1,
    numRuns: 60,
  });
  expect([...seen].sort()).toEqual([
    "cut rolled_over",
    "cut sealed",
    "no",
    "say noticed",
    "say reminded",
    "say roles_listed",
  ]);
});

describe("a fold that saves money", () => {
  /** The exchange counts at which one is made, of sixteen in a row that each would repay it. */
  const foldsAt = (tokens, options) =>
    Array.from({ length: 16 }, (_, more) => 48 + more).filter((count) => {
      const given = [user("go"), ...work(30, 3000), ...work(count - 30, tokens)];
      return effectsOf(given, TURN_END, { window: 1_000_000, ...options }).includes("append folded");
    });

  test("waits for at most eight small exchanges, and not at all among large ones", () => {
    expect(foldsAt(50)).toEqual([48, 56]);
    expect(foldsAt(10_000)).toHaveLength(16);
  });

  test("does not wait once the work has given way to talk", () => {
    const given = [user("go"), ...work(30, 3000), ...work(19, 50), reply("done"), ...chat(1, 20)];
    expect(effectsOf(given, TURN_END, { window: 1_000_000 })).toContain("append folded");
  });

  test("does not wait near the limit", () => {
    expect(foldsAt(50, { window: 110_000 })).toHaveLength(16);
  });
});
