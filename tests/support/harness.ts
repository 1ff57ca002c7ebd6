import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { VERSION } from "@earendil-works/pi-coding-agent";
import { expect, onTestFinished } from "vitest";
import { PACKAGE_ROOT, RealPi } from "./real-pi.ts";
import { call } from "./scripted-model.ts";

export { advanceClock } from "./clock.ts";
export { call, filler, PNG, textOf } from "./scripted-model.ts";
export { extendsRequest, wireOf } from "./valid-request.ts";

/** Starts the real Pi for one test, which then fails on any extension error or invalid request. */
export async function startPi(options = {}) {
  const pi = await RealPi.start(options);
  onTestFinished(async () => {
    await pi.stop();
    expect(pi.problems).toEqual([]);
  });
  return pi;
}

/** A `packageRoot` that one test may change. */
export function copyOfPackage() {
  const root = mkdtempSync(join(tmpdir(), "ledger-copy-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const name of ["src", "extensions", "skills", "bin", "package.json"])
    cpSync(join(PACKAGE_ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(root, "node_modules"));
  return root;
}

export const manage = (action, range = undefined, more = {}) => call("manage_context", { action, range, ...more });
export const emit = (tag, tokens = 0, more = {}) => call("emit", { tag, tokens, ...more });
export const save = (text, path = "plan.md") => call("notes", { action: "write", path, text });
export const newContext = (args = {}) => call("new_context", args);

/** How often some text occurs in a request. */
export const occurrences = (request, text) => request.text.split(text).length - 1;

/** For what older releases of Pi cannot do; docs/hosts.md lists those things. */
export const piIsBefore = (version) => VERSION.localeCompare(version, "en", { numeric: true }) < 0;
