import { execFileSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RANKED, rows, scratchDir } from "../store-support/scenes.ts";
import { newContext, save, startPi } from "../support/harness.ts";
import { PACKAGE_ROOT, writeFiles } from "../support/real-pi.ts";

test("the index worker runs from an installed tarball", async () => {
  const prefix = realpathSync(scratchDir());
  const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, encoding: "utf8" });
  const [{ name, filename }] = JSON.parse(npm(PACKAGE_ROOT, "pack", "--json", "--pack-destination", prefix));
  writeFiles(prefix, { "package.json": { private: true } });
  // As Pi installs a package: without its peers, so the worker has only our own dependencies.
  npm(prefix, "install", "--legacy-peer-deps", "--no-audit", "--no-fund", `./${filename}`);
  expect(existsSync(join(prefix, "node_modules", "@earendil-works"))).toBe(false);

  const pi = await startPi({
    packageRoot: join(prefix, "node_modules", name),
    settings: { rankedHistorySearch: true },
  });
  await pi.prompt("Fix parseHttpReply first", save("the plan"), newContext(), "done");
  const { value } = await pi.use("history", { query: "REPLY http" });
  expect(value).toMatchObject({ search_mode: RANKED, items: [{ truncated_content: "Fix parseHttpReply first" }] });
  expect(process.report.getReport().sharedObjects).toContainEqual(
    expect.stringContaining(join(prefix, "node_modules", "better-sqlite3")),
  );
  await expect.poll(() => rows(pi, "SELECT text FROM notes"), { timeout: 60_000 }).toEqual([{ text: "the plan" }]);
});
