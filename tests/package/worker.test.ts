import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newContext, save, startPi } from "../support/harness.ts";
import { installPacked } from "../support/package/install.ts";
import { RANKED, rows } from "../support/store/scenes.ts";

test("the index worker runs from an installed tarball", async () => {
  const { folder, path } = installPacked();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // So the worker has only our own dependencies.
  expect(existsSync(join(folder, "node_modules", "@earendil-works"))).toBe(false);

  const pi = await startPi({ packageRoot: path, settings: { rankedHistorySearch: true } });
  await pi.prompt("Fix parseHttpReply first", save("the plan"), newContext(), "done");
  const { value } = await pi.use("history", { query: "REPLY http" });
  expect(value).toMatchObject({ search_mode: RANKED, items: [{ truncated_content: "Fix parseHttpReply first" }] });
  expect(process.report.getReport().sharedObjects).toContainEqual(
    expect.stringContaining(join(folder, "node_modules", "better-sqlite3")),
  );
  await expect.poll(() => rows(pi, "SELECT text FROM notes"), { timeout: 60_000 }).toEqual([{ text: "the plan" }]);
});
