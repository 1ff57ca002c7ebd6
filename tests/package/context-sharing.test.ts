import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startPi } from "../support/harness.ts";
import { installPacked } from "../support/package/install.ts";
import { PCC_ROOT } from "../support/peers/pcc.ts";
import { writeFiles } from "../support/real-pi.ts";

const OLD_NAME = "@howaboua/pi-notes-compaction";
let prefix;
const installed = (name) => join(prefix, "node_modules", name);

beforeAll(() => {
  prefix = installPacked((ours, pack) => [`${OLD_NAME}@file:${ours}`, pack(PCC_ROOT)]).folder;
});
afterAll(() => rmSync(prefix, { recursive: true, force: true }));

const COMMAND = `
  const sharing = connectNotesContextSharing(pi);
  pi.registerCommand("who", { handler: async (_args, ctx) => ctx.ui.notify(sharing.service.describe(ctx).agentName) });`;
const importing = (name) =>
  `import { connectNotesContextSharing } from "${name}/context-sharing";\nexport default (pi) => {${COMMAND}};`;
const importingLater = (name) =>
  `export default async (pi) => { const { connectNotesContextSharing } = await import("${name}/context-sharing");${COMMAND}};`;

test.each([
  ["in-typescript", "index.ts", importing("pi-context-ledger")],
  ["in-javascript", "index.js", importing("pi-context-ledger")],
  ["dynamic-import", "index.js", importingLater("pi-context-ledger")],
  ["old-name", "index.js", importingLater(OLD_NAME)],
])("an installed extension imports ./context-sharing: %s", async (name, file, source) => {
  const manifest = { name, type: "module", pi: { extensions: [`./${file}`] } };
  writeFiles(installed(name), { "package.json": manifest, [file]: source });
  const pi = await startPi({
    packageRoot: installed("pi-context-ledger"),
    piSettings: { packages: [installed(name)] },
  });
  expect(pi.problems).toEqual([]);
  await pi.command("/who");
  expect(pi.told).toEqual(["/root"]);
});

test("an installed PCC is found, and its cells reach notes", async () => {
  globalThis.pccStandIn = {};
  const packages = [installed("@howaboua/pi-codex-conversion")];
  const pi = await startPi({ packageRoot: installed("pi-context-ledger"), piSettings: { packages } });
  await pi.use("exec", { code: 'await tools.notes({ action: "write", path: "a.md", text: "FROM A CELL" });' });
  expect(pi.eventsOf("note_written")).toMatchObject([{ text: "FROM A CELL" }]);
});
