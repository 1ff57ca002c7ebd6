import { convertToLlm, SessionManager } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decideRule } from "../../src/decisions/manage.ts";
import { acceptSummary, planSummary } from "../../src/decisions/summarize.ts";
import { encode } from "../../src/events/codec.ts";
import { briefChars, writeBrief } from "../../src/projections/record/brief.ts";
import { writeSeal } from "../../src/projections/record/seal.ts";
import { projectRequest } from "../../src/projections/request/project.ts";
import { Ledger } from "../../src/projections/session/ledger.ts";
import { gateOf, noticesOf, remindersOf } from "../../src/projections/session/machines.ts";
import { clip, oneLine, sliceText } from "../../src/projections/text.ts";
import { requestFaults } from "../support/valid-request.ts";

const SEEDED = { seed: 20270102, numRuns: 400 };
const FACTS = { limits: { window: 1e9, budget: 1e9, threshold: 1e9 }, historyAvailable: true };

const text = fc.oneof(
  fc.constantFrom("", " \n"),
  fc.string({ unit: "grapheme" }),
  fc.nat(400).map((length) => "😀x".repeat(length)),
);
/** Few ids and few timestamps, so that both collide. */
const callId = fc.constantFrom("a", "b", "c");
const timestamp = fc.nat(2);
const range = fc.oneof(
  fc.constant("all"),
  fc.tuple(fc.nat(12), fc.nat(6)).map(([first, more]) => `${first + 1}-${first + 1 + more}`),
);
const step = (kind, fields) => fc.record({ kind: fc.constant(kind), ...fields });

const steps = fc.array(
  fc.oneof(
    step("user", { text, timestamp }),
    step("user", { text, timestamp }),
    step("reply", {
      text,
      timestamp,
      calls: fc.uniqueArray(callId, { maxLength: 3 }),
      answered: fc.nat(6),
      stopReason: fc.constantFrom("stop", "stop", "stop", "aborted", "error"),
    }),
    step("reply", {
      text,
      timestamp,
      calls: fc.uniqueArray(callId, { minLength: 1 }),
      answered: fc.constant(3),
      stopReason: fc.constant("toolUse"),
    }),
    step("stray", { text, timestamp, callId }),
    step("other", { text, role: fc.constantFrom("custom", "bash", "private", "system") }),
    step("pi", { action: fc.constantFrom("compact", "omit", "replace"), at: fc.nat() }),
    step("command", {
      action: fc.constantFrom("hide", "unhide", "remove", "summarize", "fold", "pin", "unpin", "restore", "reset"),
      range,
    }),
    step("command", { action: fc.constantFrom("hide", "summarize", "fold"), range }),
    step("handEdit", {
      type: fc.constantFrom("hidden", "folded", "summarized", "rolled_over"),
      at: fc.array(fc.nat(), { maxLength: 3 }),
    }),
  ),
  { maxLength: 40, size: "max" },
);

const blocks = (value) => [{ type: "text", text: value }];
const result = (toolCallId, value, at) => ({
  role: "toolResult",
  toolCallId,
  toolName: "t",
  content: blocks(value),
  isError: at === 0,
  timestamp: at,
});
const idAt = (session, at) => session.getBranch()[at % session.getBranch().length]?.id;
const record = (session, event) => event?.type && session.appendCustomEntry("context-ledger", encode(event));

const APPLY = {
  user: (session, each) =>
    session.appendMessage({ role: "user", content: blocks(each.text), timestamp: each.timestamp }),
  stray: (session, each) => session.appendMessage(result(each.callId, each.text, each.timestamp)),
  reply(session, { text: said, calls, answered, stopReason, timestamp: at }) {
    const content = [
      ...blocks(said),
      ...calls.map((id) => ({ type: "toolCall", id, name: "t", arguments: { path: said } })),
    ];
    session.appendMessage({ role: "assistant", content, stopReason, timestamp: at });
    for (const id of calls.slice(0, answered)) session.appendMessage(result(id, said.repeat(3), at));
  },
  other(session, { role, text: said }) {
    if (role === "custom") session.appendCustomMessageEntry("other", said, false);
    else if (role === "system") session.appendMessage({ role, content: said, timestamp: 0 });
    else
      session.appendMessage({
        role: "bashExecution",
        command: "c",
        output: said,
        excludeFromContext: role === "private",
        timestamp: 0,
      });
  },
  pi(session, { action, at }) {
    const id = idAt(session, at);
    if (action === "compact") session.appendCompaction("summary", id ?? null, 0);
    else if (["user", "assistant", "toolResult"].includes(session.getEntry(id)?.message?.role)) {
      session.appendContextEdit(id, action === "omit" ? null : { content: blocks("replaced") });
    }
  },
  command(session, { action, range: given }, ledger) {
    const by = "user";
    const chosen = action === "restore" ? ledger.view.standIns[0]?.ruleId : given;
    if (action !== "summarize") return record(session, decideRule(ledger, { action, range: chosen, by }, FACTS).event);
    const plan = planSummary(ledger, by, chosen);
    return plan.sources && record(session, acceptSummary(ledger, plan, { by, text: "gist", model: "m" }));
  },
  handEdit(session, { type, at }) {
    const ids = at.flatMap((each) => idAt(session, each) ?? []);
    const window = { windowId: `w${at}`, previousWindowId: "w", reason: "idle", brief: "brief", keptFrom: ids[0] };
    record(session, {
      type,
      by: "user",
      ids,
      id: `h${at}`,
      text: "gist",
      model: "m",
      reason: "requested",
      ...(type === "rolled_over" && window),
    });
  },
};

/** Builds a session in Pi's own manager, with a ledger that follows it entry by entry. */
function play(script, afterEach = () => {}) {
  const session = SessionManager.inMemory();
  const ledger = new Ledger("s");
  for (const each of script) {
    APPLY[each.kind](session, each, ledger);
    ledger.advance(session.getBranch().slice(ledger.branch.entries.length));
    afterEach(session, ledger);
  }
  return { session, ledger };
}

const requestOf = (session, ledger) =>
  projectRequest(ledger.view, structuredClone(session.buildSessionContext().messages));
const machinesOf = (ledger) =>
  [gateOf(ledger), noticesOf(ledger), remindersOf(ledger)].map(({ snapshot }) => snapshot.value);
const check = (property) => fc.assert(fc.property(steps, property), SEEDED);

test("every projected request is valid, however damaged the session", async () => {
  await check(
    (script) =>
      void play(script, (session, ledger) =>
        expect(requestFaults(convertToLlm(requestOf(session, ledger)))).toEqual([]),
      ),
  );
});

test("the ledger holds the messages that Pi holds", async () => {
  await check((script) => {
    const { session, ledger } = play(script);
    expect(ledger.view.transcript.held.map((item) => item.message)).toEqual(session.buildSessionContext().messages);
  });
});

test("incremental state equals a full replay", async () => {
  await check((script) => {
    const { session, ledger } = play(script, (_session, live) => [live.view, machinesOf(live)]);
    const replayed = new Ledger("s").advance(JSON.parse(JSON.stringify(session.getBranch())));
    expect(replayed.state).toEqual(ledger.state);
    expect(machinesOf(replayed)).toEqual(machinesOf(ledger));
    expect(projectRequest(replayed.view)).toEqual(requestOf(session, ledger));
  });
});

test("hide then unhide is the identity", async () => {
  let hides = 0;
  await fc.assert(
    fc.property(steps, range, (script, chosen) => {
      const shown = [...script, { kind: "command", action: "unhide", range: "all" }];
      const { session, ledger } = play(shown);
      const before = requestOf(session, ledger);
      for (const action of ["hide", "unhide"]) {
        const appended = APPLY.command(session, { action, range: chosen }, ledger);
        if (appended && action === "hide") hides++;
        ledger.advance(session.getBranch().slice(ledger.branch.entries.length));
      }
      expect(requestOf(session, ledger)).toEqual(before);
    }),
    SEEDED,
  );
  expect(hides).toBeGreaterThan(100);
});

test("Pi's entries and messages are never mutated or frozen", async () => {
  const anyFrozen = (value) =>
    typeof value === "object" && value !== null && (Object.isFrozen(value) || Object.values(value).some(anyFrozen));
  await check((script) => {
    const entries = play(script).session.getBranch();
    const copy = structuredClone(entries);
    const { view } = new Ledger("s").advance(entries);
    projectRequest(view);
    expect(entries).toEqual(copy);
    expect(anyFrozen(entries)).toBe(false);
  });
});

test("a brief and a seal stay within their bounds", async () => {
  const rollover = { windowId: crypto.randomUUID(), previousWindowId: crypto.randomUUID(), reason: "threshold" };
  await fc.assert(
    fc.property(
      steps,
      fc.array(text, { maxLength: 3 }),
      fc.integer({ min: 6000, max: 30_000 }),
      (script, notes, window) => {
        const { session, ledger } = play(script);
        for (const [index, note] of notes.entries())
          record(session, { type: "note_written", by: "agent", mode: "write", path: `n${index}`, text: note });
        const end = ledger.advance(session.getBranch().slice(ledger.branch.entries.length)).branch.entries.length;
        const brief = writeBrief(ledger, rollover, end, briefChars(window, 1));
        const seal = writeSeal(ledger, end, window);
        expect([brief.length / 4 <= window / 10, seal.length <= window, (brief + seal).isWellFormed()]).toEqual([
          true,
          true,
          true,
        ]);
      },
    ),
    SEEDED,
  );
});

test("every truncation is well-formed", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "grapheme" }), fc.nat(12), fc.nat(12), (whole, start, length) => {
      expect(
        [clip(whole, length), oneLine(whole, length), sliceText(whole, start, start + length)].every((part) =>
          part.isWellFormed(),
        ),
      ).toBe(true);
      expect(sliceText(whole, 0, start) + sliceText(whole, start)).toBe(whole);
    }),
    SEEDED,
  );
});
