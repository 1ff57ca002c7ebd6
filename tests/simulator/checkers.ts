// Each checker works from the session's entries with naive code of its own. Only `replay` uses the package's source.

import { existsSync, readFileSync } from "node:fs";
import { convertToLlm, parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { fitRequest } from "../../src/projections/request/fit.ts";
import { Ledger } from "../../src/projections/session/ledger.ts";
import { gateOf } from "../../src/projections/session/machines.ts";
import { measure } from "../../src/projections/session/usage.ts";
import { forgettingOf } from "../../src/store/forgetting.ts";
import { blocksOf, textOf } from "../support/scripted-model.ts";
import { extendsRequest, requestFaults, wireOf } from "../support/valid-request.ts";
import { breaches } from "./breaches.ts";
import { lostForGood } from "./lasting.ts";
import { providerFaults } from "./providers.ts";

/** The model that the whitelist leaves out. */
export const PLAIN_MODEL = "plain";

const REWRITES =
  /^(hidden|unhidden|removed|summarized|folded|restored|pinned|unpinned|reset|sealed|trimmed|refused|checkpoint_withdrawn|rolled_over)$/;
const markersIn = (text) => text.match(/§\w+§/g) ?? [];
const messagesOf = (branch) => branch.filter((entry) => entry.type === "message");
const eventOf = (entry) => (entry.customType === "context-ledger" ? (entry.data ?? entry.details) : undefined);

/** How a rule changes a message's mark. "private" is a removal by the user. */
const MARKS = {
  removed: (mark, by) => (by === "user" || mark === "private" ? "private" : "removed"),
  hidden: (mark) => mark ?? "hidden",
  unhidden: (mark) => (mark === "hidden" ? undefined : mark),
  reset: (mark, by) => (mark === "private" && by !== "user" ? mark : undefined),
};

function idsTakenOut(branch) {
  const marks = new Map();
  for (const { type, by, ids } of branch.map(eventOf).filter((event) => MARKS[event?.type]))
    for (const id of ids) marks.set(id, MARKS[type](marks.get(id), by));
  return new Map([...marks].filter(([, mark]) => mark));
}

function leaks({ request, branch, forgotten }) {
  const out = idsTakenOut(branch);
  const messages = messagesOf(branch);
  const asked = new Set(
    messages.flatMap(({ message }) => (message.toolName === "history" ? markersIn(textOf(message)) : [])),
  );
  const hidden = messages.flatMap(({ id, message }) =>
    out.has(id) ? markersIn(message.output ?? textOf(message)) : [],
  );
  const forbidden = new Set([...hidden.filter((marker) => !asked.has(marker)), ...forgotten]);
  return markersIn(request.text).filter((marker) => forbidden.has(marker) || marker.startsWith("§private"));
}

function lostRequest({ request, branch, forgotten }, { plainCompactions }) {
  const at = branch.findLastIndex((entry) => entry.message?.role === "user");
  const [marker] = markersIn(textOf(branch[at]?.message ?? {}));
  if (!marker || forgotten.includes(marker) || request.text.includes(marker)) return [];
  // For a model without notes, compaction is Pi's alone, and Pi may summarise the request.
  return branch.slice(at).some((entry) => plainCompactions.has(entry.id)) ? [] : [marker];
}

function unexplainedBreak({ request, branch, forgotten, wire }, previous) {
  // Where turns must alternate, a prompt rides on the one before it if that got no reply.
  const lastTurn = previous?.request.messages.findLastIndex(({ role }) => role !== "system");
  const unanswered = wire && previous && { messages: previous.request.messages.slice(0, lastTurn) };
  const rides =
    unanswered && request.messages[lastTurn]?.content.length > previous.request.messages[lastTurn].content.length;
  if (rides && extendsRequest(unanswered, request)) return [];
  if (previous?.forgotten.length !== forgotten.length || extendsRequest(previous.request, request)) return [];
  const from = branch.findIndex((entry) => entry.id === previous.branch.at(-1).id);
  const explains = (entry) =>
    ["compaction", "model_change"].includes(entry.type) || REWRITES.test(eventOf(entry)?.type);
  return from < 0 || branch.slice(from).some(explains) ? [] : ["the prefix changed with no event"];
}

function savedEntries(pi) {
  const saved = existsSync(pi.file) ? readFileSync(pi.file, "utf8") : undefined;
  // Pi writes no file before the first prompt.
  const entries = saved === undefined ? structuredClone(pi.branch) : parseSessionEntries(saved);
  return new Map(entries.map((entry) => [entry.id, entry]));
}

function replayOf(pi, saved, liveBranch) {
  const branch = [];
  for (let entry = saved.get(liveBranch.at(-1)?.id); entry; entry = saved.get(entry.parentId)) branch.push(entry);
  const forgetting = forgettingOf([...saved.values()]);
  return new Ledger(pi.session.sessionId, [], forgetting).advance(branch.reverse());
}

/** Calls one of our tools as Pi would, but leaves no call in the transcript. */
async function ask(pi, tool, args) {
  const ctx = pi.session.extensionRunner.createContext();
  return pi.session.getToolDefinition(tool).execute("checker", args, undefined, undefined, ctx);
}

async function lostNotes(pi) {
  const expected = new Map();
  let calls = [];
  for (const { message } of messagesOf(pi.branch)) {
    if (message.role === "assistant") calls = blocksOf(message).filter((block) => block.name === "notes");
    const { action, path, text } =
      (!message.isError && calls.find(({ id }) => id && id === message.toolCallId)?.arguments) || {};
    if (action === "write" || action === "append")
      expected.set(path, (action === "append" ? (expected.get(path) ?? "") : "") + text);
  }
  const faults = [];
  for (const [path, text] of expected) {
    const { file } = (await ask(pi, "notes", { action: "read", path })).structuredContent;
    if (file?.content !== text) faults.push(path);
  }
  return faults;
}

async function unreadable(pi, step) {
  const originals = messagesOf(pi.branch).filter(({ message }) => ["user", "toolResult"].includes(message.role));
  const out = idsTakenOut(pi.branch);
  const faults = [];
  // A third of them at each step, so that every one is read many times in a run.
  for (const { id, message } of originals.filter((_entry, index) => (index + step) % 3 === 0)) {
    let content = "";
    for (let offset_chars = 0; offset_chars !== undefined; ) {
      const { item } = (await ask(pi, "history", { action: "read", item_id: id, offset_chars })).structuredContent;
      content += item?.content;
      offset_chars = item?.next_offset_chars;
    }
    const whole = blocksOf(message)
      .map((block) => block.text ?? "[image]")
      .join("\n");
    const scrubbed = pi.forgotten.reduce((text, marker) => text.replaceAll(marker, "[forgotten]"), whole);
    // A preview may hold a piece of a forgotten marker, which goes too.
    const isExact = pi.forgotten.length === 0 || !whole.includes("…");
    if (out.get(id) === "private" ? content !== "undefined" : isExact && content !== scrubbed) faults.push(id);
  }
  return faults;
}

function differentRequest(pi, saved, { request, branch }) {
  const { api, provider } = pi.model(request.model);
  const target = {
    api,
    provider,
    id: request.model,
    mergesSystem: true,
    asUserTurn: (message) => convertToLlm([message])[0],
  };
  const replayed = convertToLlm(fitRequest(replayOf(pi, saved, branch), target));
  return replayed.map(wireOf).join() === request.messages.map(wireOf).join() ? [] : ["the request differs"];
}

async function differentState(pi, saved) {
  const ledger = replayOf(pi, saved, pi.branch);
  const { details } = await ask(pi, "manage_context", { action: "stats" });
  const faults = details.tokens === measure(ledger).tokens ? [] : ["usage differs"];
  if (
    !pi.session.getActiveToolNames().includes("new_context") ||
    pi.options.settings.newWindowRequests !== "unrestricted"
  )
    return faults;
  const started = await ask(pi, "new_context", {}).then(
    (result) => result.details.started,
    () => false,
  );
  const [action] = gateOf(ledger).next({ type: "new_context", enoughHistory: true }).actions;
  return started === (action === "accept") ? faults : [...faults, "the gate differs"];
}

/** `sent` holds each request since the last step, with the branch at its time. Throws with every fault found. */
export async function checkStep(pi, sent, memory) {
  const saved = savedEntries(pi);
  const found = [];
  const report = (checker, faults) => found.push(...faults.map((fault) => `[${checker}] ${fault}`));
  for (const each of sent) {
    report("privacy", leaks(each));
    if (each.request.kind === "summary") continue;
    report("validity", [...requestFaults(each.request.messages), ...(await providerFaults(each.request.messages))]);
    for (const [checker, fault] of each.wire ? breaches(each, pi) : []) report(checker, [fault]);
    report("task", lostRequest(each, memory));
    report("lasting", lostForGood(each, memory));
    report("prefix", unexplainedBreak(each, memory.previous));
    report("replay", differentRequest(pi, saved, each));
    memory.previous = each;
  }
  report("errors", pi.problems);
  report("recall", [...(await lostNotes(pi)), ...(await unreadable(pi, memory.steps))]);
  report("replay", await differentState(pi, saved));
  if (found.length > 0) throw new Error([...new Set(found)].join("; "));
}
