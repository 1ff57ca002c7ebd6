import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { main } from "../../src/replay/main.ts";
import { PACKAGE_ROOT } from "./real-pi.ts";

const BIN = join(PACKAGE_ROOT, "bin/pi-ledger.mjs");

/** The command in a process of its own. */
export const spawnCli = (args, options = {}) =>
  spawnSync(process.execPath, [BIN, ...args], { encoding: "utf8", ...options });

/** The command in this process, which is quick enough to run for every request of a session. */
export async function cli(...args) {
  const result = { stdout: "", stderr: "" };
  const { stdout, stderr } = process;
  const [writeOut, writeErr, listeners] = [stdout.write, stderr.write, stdout.listeners("error")];
  for (const name of ["stdout", "stderr"])
    process[name].write = (text) => Boolean(Object.assign(result, { [name]: result[name] + text }));
  try {
    await main(args);
    return { ...result, status: process.exitCode };
  } finally {
    [stdout.write, stderr.write, process.exitCode] = [writeOut, writeErr, undefined];
    for (const listener of stdout.listeners("error")) if (!listeners.includes(listener)) stdout.off("error", listener);
  }
}

export const json = async (...args) => JSON.parse((await cli(...args, "--json")).stdout);

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "ledger-cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function saved(text, name = "session.jsonl") {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return file;
}

// A terse notation for sessions that Pi would never write. The nth entry has the id `e<n>`, and is on line n + 1.
const message = (role, content, more = {}) => ({ type: "message", message: { role, content, ...more } });
export const user = (text) => message("user", text);
export const reply = (text, more = {}) =>
  message("assistant", [{ type: "text", text }], { stopReason: "stop", ...more });
export const event = (type, more = {}) => ({
  type: "custom",
  customType: "context-ledger",
  data: { v: 1, type, by: "user", ...more },
});
export const exchange = (name, args, output) => [
  message("assistant", [{ type: "toolCall", id: "c", name, arguments: args }], { stopReason: "toolUse" }),
  message("toolResult", [{ type: "text", text: output }], { toolCallId: "c", toolName: name, isError: false }),
];

export const timeAt = (n) => Date.UTC(2026, 0, 1) + n * 1000;

export function transcript(...parts) {
  const entries = parts.flat(2).map((entry, index) => ({
    id: `e${index + 1}`,
    parentId: index === 0 ? null : `e${index}`,
    timestamp: new Date(timeAt(index + 1)).toISOString(),
    ...entry,
    ...(entry.message && { message: { timestamp: timeAt(index + 1), ...entry.message } }),
  }));
  const header = { type: "session", version: 3, id: "made-up", timestamp: new Date(timeAt(0)).toISOString(), cwd: "/" };
  return `${[header, ...entries].map((line) => JSON.stringify(line)).join("\n")}\n`;
}
