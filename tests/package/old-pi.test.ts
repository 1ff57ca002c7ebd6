import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { emit, manage } from "../support/harness.ts";
import { installHost, installPacked } from "../support/package/install.ts";
import { testLimitedHost } from "../support/package/limited-host.ts";
import { launchPi, RpcHost } from "../support/package/rpc-host.ts";

let packed;
beforeAll(() => {
  packed = installPacked();
});
afterAll(() => rmSync(packed.folder, { recursive: true }));

// 0.84.4 has no `context_with_system`; 0.87.1 has it, but no error results.
describe.each(["0.84.4", "0.87.1"])("Pi %s", (version) => {
  let cli;
  beforeAll(() => {
    cli = join(installHost(`@earendil-works/pi-coding-agent@${version}`), ".bin/pi");
  });
  const start = (options) => RpcHost.start(launchPi(cli), packed.path, options);

  testLimitedHost(start);

  test("summarize works", async () => {
    const host = await start();
    await host.prompt("first", emit("ALPHA", 500), "done");
    await host.use(manage("summarize", "all"));
    expect(host.last.text).toContain("SUMMARY-1");
    expect(host.last.text).not.toContain("ALPHA");
  });

  test("a notice does not carry on a run that a tool has ended", async () => {
    const host = await start();
    await host.prompt("first", emit("OLD", 2000), "done");
    await host.prompt("second", emit("LAST", 70_000, { terminate: true }));
    expect(host.requests).toHaveLength(3);
  });
});
