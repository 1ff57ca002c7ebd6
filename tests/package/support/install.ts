import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../support/real-pi.ts";

const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe" });

function install(folder, ...args) {
  writeFileSync(join(folder, "package.json"), '{"private":true}');
  npm(folder, "install", "--ignore-scripts", "--no-audit", "--no-fund", ...args);
  return join(folder, "node_modules");
}

/** Installs a host once for each machine, outside the checkout so that it cannot find our devDependencies. */
export function installHost(...specs) {
  const folder = join(tmpdir(), `pi-context-ledger-hosts-${process.getuid?.()}`, specs.join("+").replace(/[@/]/g, "_"));
  const complete = join(folder, "complete");
  if (!existsSync(complete)) {
    mkdirSync(folder, { recursive: true });
    install(folder, ...specs);
    writeFileSync(complete, "");
  }
  return join(folder, "node_modules");
}

/** This package as a user gets it: packed, and with no peers. Gives the folder to remove and the package in it. */
export function installPacked() {
  const folder = mkdtempSync(join(tmpdir(), "ledger-packed-"));
  const [{ filename }] = JSON.parse(npm(PACKAGE_ROOT, "pack", "--json", "--pack-destination", folder));
  return { folder, path: join(install(folder, "--legacy-peer-deps", `./${filename}`), "pi-context-ledger") };
}
