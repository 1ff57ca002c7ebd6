import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../real-pi.ts";

const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe" });

function install(folder, ...args) {
  writeFileSync(join(folder, "package.json"), '{"private":true}');
  npm(folder, "install", "--no-audit", "--no-fund", ...args);
  return join(folder, "node_modules");
}

/** Installs a host once for each machine, outside the checkout so that it cannot find our devDependencies. */
export function installHost(...specs) {
  const folder = join(tmpdir(), `pi-context-ledger-hosts-${process.getuid?.()}`, specs.join("+").replace(/[@/]/g, "_"));
  const complete = join(folder, "complete");
  if (!existsSync(complete)) {
    mkdirSync(folder, { recursive: true });
    install(folder, "--ignore-scripts", ...specs);
    writeFileSync(complete, "");
  }
  return join(folder, "node_modules");
}

/**
 * This package as Pi installs it: packed, and with no peers. Gives the folder to remove and the package in it.
 * `beside(tarball, pack)` names more packages for the same folder.
 */
export function installPacked(beside = () => []) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ledger-packed-")));
  const pack = (root) => `./${JSON.parse(npm(root, "pack", "--json", "--pack-destination", folder))[0].filename}`;
  const ours = pack(PACKAGE_ROOT);
  const modules = install(folder, "--legacy-peer-deps", ours, ...beside(ours, pack));
  return { folder, path: join(modules, "pi-context-ledger") };
}
