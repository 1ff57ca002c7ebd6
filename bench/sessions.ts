// Generated sessions for the benchmarks.
import { encode } from "../src/events/codec.ts";
import { LEDGER_TYPE } from "../src/events/names.ts";

const MODEL = { api: "scripted", provider: "scripted", model: "m1" };
const NOTHING = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const NO_USAGE = { ...NOTHING, totalTokens: 0, cost: { ...NOTHING, total: 0 } };
const EXCHANGES_A_PROMPT = 20;

export function rollOver(session, { prompt }) {
  const windows = { previousWindowId: session.windowId ?? "first", windowId: `w${prompt}` };
  session.windowId = windows.windowId;
  const details = { [LEDGER_TYPE]: encode({ type: "rolled_over", by: "auto", reason: "budget", ...windows }) };
  session.add({ type: "compaction", summary: `Brief ${prompt}. ${"word ".repeat(800)}`, details });
}

/** Hides, summarises and folds some of one prompt's exchanges. */
export function rules(session, { exchanges, prompt }) {
  const by = "agent";
  session.event({ type: "hidden", by, ids: exchanges.slice(0, 2) });
  session.event({
    type: "summarized",
    by,
    ids: exchanges.slice(2, 4),
    id: `old-s${prompt}`,
    text: "Read two files.",
    model: "m",
  });
  session.event({ type: "folded", by, ids: exchanges.slice(4, 12), id: `f${prompt}`, reason: "requested" });
}

function fold(session, { exchanges, prompt }) {
  const ids = exchanges.slice(0, -2);
  const size = { before: 30_000, after: 30_000 - 250 * ids.length };
  session.event({ type: "folded", by: "auto", id: `f${prompt}`, reason: "saving", ids, size });
}

/** After each prompt's work, a shape may add events. */
export const SHAPES = {
  "folds, notes and a rollover every 1,000 entries": (session, { exchanges, prompt }) => {
    fold(session, { exchanges, prompt });
    session.event({
      type: "note_written",
      by: "agent",
      path: `n${prompt % 50}.md`,
      mode: "append",
      text: `${prompt}\n`,
    });
    if (prompt % 22 === 0) rollOver(session, { prompt });
  },
  "one context, kept small by hiding": (session, { previous }) =>
    session.event({ type: "hidden", by: "agent", ids: previous }),
  "one context, kept small by folding": fold,
  "one context with no event": () => {},
  "a side branch with a fold after every prompt": (session, turn) => session.aside(() => fold(session, turn)),
};

export function generate(size, shape, cwd = "/") {
  const lines = [{ type: "session", version: 3, id: "bench", timestamp: new Date(0).toISOString(), cwd }];
  const nowMs = () => Date.UTC(2026, 0, 1) + lines.length * 1000;
  let leafId = null;
  const add = (fields) => {
    const id = lines.length.toString(16).padStart(8, "0");
    lines.push({ ...fields, id, parentId: leafId, timestamp: new Date(nowMs()).toISOString() });
    leafId = id;
    return id;
  };
  const say = (role, content, more) =>
    add({ type: "message", message: { role, content, ...more, timestamp: nowMs() } });
  const reply = (content, stopReason) => say("assistant", content, { ...MODEL, usage: NO_USAGE, stopReason });
  const session = {
    add,
    size: () => lines.length,
    /** Starts a branch, makes one request there, and goes back as `/tree` would. */
    aside(start) {
      const fork = leafId;
      start();
      say("user", "Try another way.");
      reply([{ type: "text", text: "That is no better." }], "stop");
      leafId = fork;
    },
    event: (event) => add({ type: "custom", customType: LEDGER_TYPE, data: encode(event) }),
  };
  let previous = [];
  for (let prompt = 1; lines.length <= size; prompt++) {
    const start = lines.length;
    say("user", `Please work on part ${prompt} of the project.`);
    const exchanges = Array.from({ length: EXCHANGES_A_PROMPT }, (_, step) => {
      const call = {
        type: "toolCall",
        id: `c${lines.length}`,
        name: "read",
        arguments: { path: `${prompt}/${step}.ts` },
      };
      const replyId = reply([call], "toolUse");
      const text = `// ${call.arguments.path}\n${"const value = compute(input);\n".repeat(1 + ((prompt * 31 + step * 17) % 80))}`;
      say("toolResult", [{ type: "text", text }], { toolCallId: call.id, toolName: "read", isError: false });
      return replyId;
    });
    reply([{ type: "text", text: `Part ${prompt} is done.` }], "stop");
    shape(session, { exchanges, previous, prompt });
    previous = lines.slice(start).flatMap((line) => (line.message ? line.id : []));
  }
  return `${lines
    .slice(0, size + 1)
    .map((line) => JSON.stringify(line))
    .join("\n")}\n`;
}
