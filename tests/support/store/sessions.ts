// Session files and direct tool calls. Free of vitest, so that benchmarks and child processes can use it too.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, totalTokens: 2, cost: { total: 0 } };
const reply = { role: "assistant", api: "scripted", provider: "scripted", model: "m1", usage, stopReason: "stop" };

export const user = (content) => ({ type: "message", message: { role: "user", content } });
export const assistant = (text, ...before) => ({
  type: "message",
  message: { ...reply, content: [...before, { type: "text", text }] },
});
export const exchange = (name, args, output) => [
  {
    type: "message",
    message: { ...reply, stopReason: "toolUse", content: [{ type: "toolCall", id: "c", name, arguments: args }] },
  },
  {
    type: "message",
    message: { role: "toolResult", toolCallId: "c", toolName: name, content: [{ type: "text", text: output }] },
  },
];
export const privateCommand = (output) => ({
  type: "message",
  message: { role: "bashExecution", command: "cat key", output, exitCode: 0, excludeFromContext: true },
});
export const event = (type, fields) => ({
  type: "custom",
  customType: "context-ledger",
  data: { v: 1, type, by: "agent", ...fields },
});
export const note = (path, text, mode = "write") => event("note_written", { path, text, mode });
export const rollover = (previousWindowId, windowId) => ({
  type: "compaction",
  summary: `brief of ${windowId}`,
  firstKeptEntryId: null,
  tokensBefore: 0,
  details: { "context-ledger": event("rolled_over", { previousWindowId, windowId, reason: "requested" }).data },
});

/** One branch, a second an entry. An entry's id is `<session id>-<index>` unless it has its own. */
export function sessionText(entries, { id = "s", cwd = "/", day = "2026-03-01" } = {}) {
  const start = Date.parse(day);
  const lines = [{ type: "session", version: 3, id, timestamp: new Date(start).toISOString(), cwd }];
  for (const [index, entry] of entries.flat().entries()) {
    const time = start + index * 1000;
    const parentId = index === 0 ? null : lines.at(-1).id;
    const message = entry.message && { ...entry.message, timestamp: time };
    lines.push({ id: `${id}-${index}`, parentId, timestamp: new Date(time).toISOString(), ...entry, message });
  }
  return `${lines.map((line) => JSON.stringify(line)).join("\n")}\n`;
}

export function writeSession(file, entries, header = {}) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, sessionText(entries, header));
  return file;
}

export const databaseOf = ({ agentDir }) => join(agentDir, "notes-compaction", "ledger.sqlite");

/** Runs a tool as Pi's agent loop does, but adds no turn to the session. Gives its value, or throws. */
export async function ask(pi, tool, args, { signal, onUpdate } = {}) {
  const definition = pi.session.agent.state.tools.find(({ name }) => name === tool);
  const result = await definition.execute("direct", definition.prepareArguments(args), signal, onUpdate);
  return result.structuredContent;
}
