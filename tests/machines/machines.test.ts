import { describe, expect, test } from "vitest";
import { getShortestPaths, getStateNodes } from "xstate/graph";
import { compactionMachine } from "../../src/machines/compaction.ts";
import { ANSWERS, gateMachine } from "../../src/machines/gate.ts";
import { idleMachine } from "../../src/machines/idle.ts";
import { noticesMachine } from "../../src/machines/notices.ts";
import { remindersMachine } from "../../src/machines/reminders.ts";
import { start } from "../../src/machines/step.ts";
import { turnMachine } from "../../src/machines/turn.ts";

const BOTH = [false, true];

/** Every combination of the given field values. */
function every(type, fields = {}) {
  return Object.entries(fields).reduce(
    (events, [name, values]) => events.flatMap((event) => values.map((value) => ({ ...event, [name]: value }))),
    [{ type }],
  );
}

/** The types of the observations after the last one of these types. */
const since = (history, ...types) =>
  history.slice(history.findLastIndex(({ type }) => types.includes(type)) + 1).map(({ type }) => type);

const isDue = ({ agentIdle, rested, notesFresh }) => agentIdle && rested && notesFresh;

/** Each law gets what came before, the next observation, and the actions that the machine named for it. */
const MACHINES = {
  notices: {
    machine: noticesMachine,
    events: [
      ...every("measured", { level: [0, 30, 35], hasCandidates: BOTH }),
      ...every("noticed", { level: [30, 35] }),
      ...["rearmed", "auto_folded", "reduced"].map((type) => ({ type })),
    ],
    law(history, event, actions) {
      const last = history.findLast(({ type }) => type === "noticed" || type === "rearmed");
      const due = event.type === "measured" && event.hasCandidates && event.level > (last?.level ?? 0);
      const folded = since(history, "noticed", "reduced").includes("auto_folded");
      const dropped = event.type === "measured" && event.level === 0 && last?.type === "noticed" && !folded;
      expect(actions).toEqual([...(due ? ["notify"] : []), ...(dropped ? ["rearm"] : [])]);
    },
  },
  reminders: {
    machine: remindersMachine,
    events: [
      ...every("measured", { reached: ["none", "reminder", "urgent"], pastTaskBoundary: BOTH, notesFresh: BOTH }),
      ...every("reminded", { kind: ["reminder", "urgent", "task-boundary"] }),
      ...["compacted", "rolled_over"].map((type) => ({ type })),
    ],
    law(history, event, actions) {
      const sent = history.map(({ kind }) => kind);
      const isFull = ["reminder", "urgent"].includes(event.reached);
      const remind = isFull && !event.notesFresh && !sent.includes(event.reached) && !sent.includes("urgent");
      const suggest = !isFull && event.pastTaskBoundary && !sent.includes("task-boundary");
      expect(actions).toEqual([...(remind ? [event.reached] : []), ...(suggest ? ["task-boundary"] : [])]);
    },
  },
  gate: {
    machine: gateMachine,
    events: [
      ...[
        "prompted",
        "reply_started",
        "batch_started",
        "wrote",
        "emptied",
        "write_failed",
        "write_pending",
        "worked",
        "accepted",
        "finished",
        "aborted",
        "checkpoint_requested",
        "checkpoint_withdrawn",
        "rolled_over",
      ].map((type) => ({ type })),
      ...every("new_context", { enoughHistory: BOTH }),
      ...every("turn_ended", { aborted: BOTH, summarize: BOTH, overBudgetWithNote: BOTH }),
      ...every("manual_compaction", { hasInstructions: BOTH }),
      ...every("threshold_compaction", { fits: BOTH, recentNote: BOTH, summaryWouldOverflow: BOTH }),
      ...every("checkpoint_run_ended", { wroteProse: BOTH }),
    ],
    law(history, event, [action, ...more]) {
      expect(more).toEqual([]);
      if (action === "accept") {
        const batch = since(history, "prompted", "batch_started", "rolled_over");
        expect([
          batch.findLast((type) => /^(wrote|emptied|write_pending)$/.test(type)),
          batch.includes("write_failed"),
        ]).toEqual(["wrote", false]);
        expect(history.findLast(({ type }) => /^(rolled_over|prompted|worked)$/.test(type))?.type).not.toBe(
          "rolled_over",
        );
      }
      if (action === "rollOverAndWait") {
        const asked = history.some(({ type }) => type === "checkpoint_requested");
        const run = since(history, "prompted", "checkpoint_requested", "rolled_over");
        const failed = run.slice(asked ? run.lastIndexOf("batch_started") + 1 : 0).includes("write_failed");
        expect([run.includes("wrote"), failed]).toEqual([true, false]);
        if (event.type === "manual_compaction") expect(run).toContain("finished");
      }
      if (/AndContinue|ThenContinue/.test(action))
        expect(since(history, "prompted", "aborted", "reply_started")).toContain("accepted");
      if (event.aborted) expect(action ?? "").not.toMatch(/rollOver|summarize/);
      expect(ANSWERS[event.type] ?? [undefined]).toContain(action);
    },
  },
  compaction: {
    machine: compactionMachine,
    events: [
      ...every("summary_wanted", { cause: [{ by: "agent", reason: "requested" }], stopRun: BOTH }),
      ...every("turn_ended", { aborted: BOTH }),
      ...["compaction", "settled", "finished", "summary_started", "rollover_started"].map((type) => ({ type })),
      ...["checkpoint_asked", "run_started", "overdue"].map((type) => ({ type })),
    ],
    law(history, event, actions) {
      const [opening, ...rest] = history
        .slice(history.findLastIndex(({ type, aborted }) => aborted || type === "settled") + 1)
        .map(({ type }) => type);
      // Pi always gets an answer, and a compaction that we started is never taken for the user's.
      if (event.type === "compaction") {
        const own = { summary_started: "leaveToPi", rollover_started: "openWindow", checkpoint_asked: "cancel" };
        expect(actions).toEqual([own[opening] ?? "decide"]);
      }
      if (actions.includes("summarizeAndResume")) expect([opening, ...rest]).toEqual(["summary_wanted"]);
      if (actions.includes("endCheckpointRun")) expect(opening).toBe("checkpoint_asked");
    },
  },
  idle: {
    machine: idleMachine,
    events: [
      ...every("input", { agentIdle: BOTH, rested: BOTH, notesFresh: BOTH }),
      ...every("turn", { agentIdle: BOTH, rested: BOTH, notesFresh: BOTH }),
      ...every("failed", { canRetry: BOTH }),
      ...["succeeded", "shutdown"].map((type) => ({ type })),
    ],
    law(history, event, actions) {
      // An input is either let through or held, and what is held is handed on or back, never dropped.
      if (event.type === "input")
        expect(actions.filter((action) => action === "pass" || action === "hold")).toHaveLength(1);
      if (event.type === "turn") expect(actions).toEqual(history.length === 0 && isDue(event) ? ["rollOver"] : []);
      if (event.type === "shutdown") expect(actions).toEqual(history.length > 0 ? ["giveBack"] : []);
      if (actions.includes("rollOver")) expect(isDue(event)).toBe(true);
      if (event.type === "failed" && history.length === 1)
        expect(actions).toContain(event.canRetry ? "reportPending" : "release");
    },
  },
  turn: {
    machine: turnMachine,
    events: [
      ...every("message_ended", { failed: BOTH, aborted: BOTH }),
      ...["draft_expected", "turn_ended", "moved_on", "crossed"].map((type) => ({ type })),
      ...["retry_wanted", "run_started", "settled"].map((type) => ({ type })),
    ],
    law(history, event, [action, ...more]) {
      expect(more).toEqual([]);
      const last = (...types) => history.findLast(({ type }) => types.includes(type));
      // A boundary is crossed once, and a hook is neither added twice nor left behind.
      const ended = last("message_ended", "crossed", "retry_wanted");
      const owed = ended?.type === "message_ended" ? `cross${ended.aborted ? "Aborted" : "Completed"}` : undefined;
      const wantsHook = ({ type, failed }) => failed || type === "draft_expected";
      const hooked = history.slice(history.indexOf(last("turn_ended")) + 1).some(wantsHook);
      const retrying = since(history, "run_started", "settled").includes("retry_wanted");
      const expected = {
        moved_on: owed,
        message_ended: !hooked && (event.failed ? "hookTurnEnd" : "lookAhead"),
        draft_expected: !hooked && "hookTurnEnd",
        turn_ended: hooked && "unhookTurnEnd",
        retry_wanted: !retrying && "hookSettling",
        run_started: retrying && "unhookSettling",
        settled: retrying && "unhookSettling",
      };
      expect(action).toBe(expected[event.type] || undefined);
    },
  },
};

describe.each(Object.entries(MACHINES))("the %s machine", (_name, { machine, events, law }) => {
  test("obeys its law on every transition, each reached by a generated path", () => {
    const unreached = new Set(
      [machine.root, ...getStateNodes(machine.root)].flatMap((node) => [...node.transitions.values()].flat()),
    );
    const initial = start(machine);
    for (const path of getShortestPaths(machine, { events })) {
      const history = path.steps.slice(1).map((step) => step.event);
      const step = history.reduce((at, event) => at.next(event), initial);
      expect(step.snapshot.value).toEqual(path.state.value);
      for (const event of events) {
        law(history, event, step.next(event).actions);
        for (const taken of machine.getTransitionData(path.state, event)) unreached.delete(taken);
      }
    }
    expect([...unreached].map(({ source, eventType }) => `${source.id} on ${eventType}`)).toEqual([]);
  });
});
