// What a user, a model and a provider may do, as fast-check generators of plain data.
import * as fc from "fast-check";
import { advanceClock } from "../support/clock.ts";
import { call, filler, imageOf, PNG } from "../support/scripted-model.ts";
import { STRICT_MODELS } from "./breaches.ts";
import { PLAIN_MODEL } from "./checkers.ts";
import { LASTING } from "./lasting.ts";

const shape = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...fields }, { noNullPrototype: true });
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const rarely = weighted([5, fc.constant(false)], [1, fc.constant(true)]);
const tokens = fc.constantFrom(40, 40, 300, 1200, 2500, 5000);
const path = fc.constantFrom("plan.md", "log.md", "plan.md", "../bad");

const rule = {
  action: fc.constantFrom(
    "hide",
    "hide",
    "unhide",
    "remove",
    "summarize",
    "fold",
    "fold",
    "pin",
    "unpin",
    "restore",
    "reset",
    "list",
    "stats",
  ),
  range: weighted(
    [1, fc.constant("all")],
    [4, fc.tuple(fc.nat(14), fc.nat(5)).map(([first, more]) => `${first + 1}-${first + 1 + more}`)],
  ),
  id: fc.constantFrom("f1", "f2", "f3", "s1", "s2"),
};

const toolCall = weighted(
  [10, shape("emit", { tokens, fail: rarely, image: rarely, reusedId: rarely })],
  [2, shape("lasting", { tool: fc.constantFrom(...Object.keys(LASTING)) })],
  [6, shape("manage", rule)],
  [3, shape("write", { action: fc.constantFrom("write", "append"), path, blank: rarely })],
  [1, shape("notes", { action: fc.constantFrom("read", "list", "search"), path })],
  [2, shape("history", { action: fc.constantFrom("list_windows", "list", "search", "read"), at: fc.nat() })],
  [1, shape("new_context", { role: fc.constantFrom(undefined, "other", "unknown") })],
  [1, shape("get_context_remaining")],
);

const reply = weighted(
  [
    14,
    shape("tools", {
      calls: fc.array(toolCall, { minLength: 1, maxLength: 3 }),
      says: fc.boolean(),
      esc: weighted([30, fc.constant(false)], [1, fc.constant(true)]),
    }),
  ],
  [2, shape("rollover", { role: fc.constantFrom(undefined, undefined, "other") })],
  [1, shape("checkpoint")],
  [1, shape("fail", { how: fc.constantFrom("error", "retry", "overflow", "abort", "empty") })],
);
const replies = fc.array(reply, { maxLength: 7 });

export const stepArbitrary = weighted(
  [12, shape("prompt", { tokens: fc.constantFrom(40, 40, 40, 1500), image: rarely, steer: rarely, replies })],
  [
    2,
    shape("compact", {
      instructions: rarely,
      summaryFails: rarely,
      replies: fc.array(weighted([1, reply], [3, shape("checkpoint")]), { maxLength: 2 }),
    }),
  ],
  [2, shape("command", rule)],
  [1, shape("forget", { at: fc.nat() })],
  [1, shape("bash", { secret: fc.boolean() })],
  [1, shape("model", { id: fc.constantFrom("m1", "m2", PLAIN_MODEL) })],
  [2, shape("idle", { minutes: fc.constantFrom(1, 6, 30) })],
  [1, shape("tree", { at: fc.nat(), summarize: fc.boolean() })],
  [1, shape("fork", { at: fc.nat() })],
  [1, fc.oneof(shape("reload"), shape("restart"))],
);

export const settingsArbitrary = fc.record(
  {
    active: fc.constant("whitelist"),
    modelWhitelist: fc.constant(["m1", "m2", ...Object.values(STRICT_MODELS).map(({ id }) => id)]),
    autoFold: weighted([3, fc.constant(true)], [1, fc.constant(false)]),
    normalCompaction: rarely,
    newWindowRequests: fc.constantFrom("unrestricted", "unrestricted", "unrestricted", "pi-limits", "off"),
    idleMinutes: fc.constantFrom(0, 5),
    contextBudget: fc.constantFrom(0, 0, 16_000),
  },
  { noNullPrototype: true },
);

let markers = 0;
/** Unique text with its marker at the end, past what a listing's preview or a log line shows. */
const marked = (kind, size = 40) => `${filler(kind, size)} §${kind}${++markers}§`;
const pick = (list, at) => list[at % list.length];
const rangeOf = ({ action, range, id }) => ({ restore: id, reset: "", list: "", stats: "" })[action] ?? range;

const CALLS = {
  emit: (each, _pi, index) =>
    call(
      "emit",
      { text: marked("output", each.tokens), fail: each.fail, ...(each.image && { image: PNG }) },
      each.reusedId ? `reused_${index}` : undefined,
    ),
  lasting: ({ tool }) => call(tool, LASTING[tool]),
  manage: (each) => call("manage_context", { action: each.action, range: rangeOf(each) }),
  write: ({ action, path: where, blank }) =>
    call("notes", { action, path: where, text: blank ? "" : `note ${++markers}\n` }),
  notes: ({ action, path: where }) => call("notes", { action, path: where, query: action === "search" ? "note" : "" }),
  history: ({ action, at }, pi) =>
    call("history", {
      action,
      ...{ search: { query: pick(["§output", "§private", "§prompt"], at) }, read: { item_id: pick(pi.branch, at).id } }[
        action
      ],
    }),
  new_context: ({ role }) => call("new_context", role ? { role } : {}),
  get_context_remaining: () => call("get_context_remaining"),
};

const checkpoint = () => CALLS.write({ action: "write", path: "plan.md" });
const FAILURES = {
  error: { error: "invalid request" },
  retry: { error: "overloaded" },
  overflow: { error: "prompt is too long: 999999 tokens > 30000 maximum" },
};

const REPLIES = {
  tools(each, pi) {
    pi.escapeDuringTools = each.esc;
    return {
      ...(each.says && { text: marked("said"), thinking: marked("thought") }),
      calls: each.calls.map((one, index) => CALLS[one.kind](one, pi, index)),
    };
  },
  rollover: (each) => [checkpoint(), CALLS.new_context(each)],
  checkpoint,
  fail({ how }, pi) {
    if (how === "abort") pi.session.abort();
    return FAILURES[how] ?? {};
  },
};

function script(pi, each) {
  pi.summaryReplies = each.summaryFails ? [{ error: "invalid key" }] : [];
  return [...each.replies.map((one) => () => REPLIES[one.kind](one, pi)), () => marked("reply")];
}

/** Points to go back to. Pi's own selector offers every message. */
const messageEntries = (pi) =>
  pi.session.sessionManager.getEntries().filter((entry) => entry.type === "message" && entry.message.role !== "system");

/** Two of these pass a server's byte limit. */
function pastedImage({ models: [{ rules }] }) {
  return rules?.maxBytes ? imageOf({ bytes: rules.maxBytes * 0.52, fill: ++markers }) : PNG;
}

export const PERFORM = {
  prompt(pi, each) {
    const [first, ...rest] = script(pi, each);
    const steered = async () => {
      if (each.steer) await pi.session.steer(marked("prompt"));
      return first;
    };
    return pi.run(
      () => pi.session.prompt(marked("prompt", each.tokens), each.image ? { images: [pastedImage(pi)] } : {}),
      steered,
      ...rest,
    );
  },
  compact: (pi, each) => pi.compact(each.instructions ? "keep the ids" : undefined, ...script(pi, each)),
  command: (pi, each) => pi.command(`/ledger ${each.action} ${rangeOf(each)}`),
  async forget(pi, { at }) {
    // A marker of under eight characters would be refused.
    const markers = JSON.stringify(pi.branch).match(/§(prompt|output|said(?=\d\d)|thought|reply)\d+§/g) ?? [];
    if (markers.length === 0) return;
    await pi.command(`/ledger forget --yes ${pick(markers, at)}`);
    pi.forgotten.push(pick(markers, at));
  },
  bash: (pi, { secret }) =>
    pi.session.recordBashResult(
      "cat file",
      { output: marked(secret ? "private" : "shown"), exitCode: 0 },
      { excludeFromContext: secret },
    ),
  model: (pi, { id }) => pi.session.setModel(pi.model(id === "m1" ? pi.models[0].id : id)),
  idle: (_pi, { minutes }) => advanceClock(minutes * 60_000),
  tree: (pi, { at, summarize }) =>
    pi.run(() => pi.session.navigateTree(pick(messageEntries(pi), at).id, { summarize })),
  fork: (pi, { at }) => pi.runtime.fork(pick(messageEntries(pi), at).id, { position: "at" }),
  reload: (pi) => pi.session.reload(),
  restart: (pi) => pi.restart(),
};
