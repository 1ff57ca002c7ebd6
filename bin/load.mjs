// Loads the package's TypeScript outside Pi, and serves it the peers that Pi would.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";

const PI = "@earendil-works/pi-coding-agent";
/** Pi's index takes ten times as long to load as these parts of it. It comes last, for whatever they lack. */
const PI_MODULES = [
  "core/session-manager.js",
  "core/messages.js",
  "config.js",
  "core/compaction/index.js",
  "core/settings-manager.js",
  "index.js",
];

/** The folder of a package, as seen from a file. */
function findPackage(name, from) {
  const folders = createRequire(from).resolve.paths(name);
  const found = folders.map((folder) => join(folder, name)).find((folder) => existsSync(join(folder, "package.json")));
  return found && realpathSync(found);
}

/** `pi` is often a wrapper script, so the Node that it starts is asked which file it was about to run. */
function findPiOnPath() {
  const probe = encodeURIComponent(
    "process.stdout.write(process.argv[1],()=>process.exit());await new Promise(Object)",
  );
  const env = { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,${probe}` };
  const { stdout } = spawnSync("pi --version", { shell: true, env, encoding: "utf8", timeout: 10_000 });
  return existsSync(stdout) ? findPackage(PI, realpathSync(stdout)) : undefined;
}

function lazyExports(require, files) {
  const get = (_target, name) => {
    // Otherwise `import *` copies the keys, and there are none.
    if (name === "__esModule") return true;
    // The loader probes for these, and a miss would load every file.
    if (typeof name !== "string" || ["then", "default"].includes(name)) return undefined;
    const file = files.find((each) => existsSync(each) && name in require(each));
    return file && require(file)[name];
  };
  const known = new Map();
  return new Proxy({}, { get: (target, name) => known.get(name) ?? known.set(name, get(target, name)).get(name) });
}

export function load(path) {
  const here = fileURLToPath(import.meta.url);
  // `pi install` installs no peers.
  const pi = findPackage(PI, here) ?? findPiOnPath();
  if (!pi) throw new Error(`Pi's own code reads the sessions, and was not found. Run: npm install -g ${PI}`);
  const require = createRequire(join(pi, "package.json"));
  const files = PI_MODULES.map((file) => join(pi, "dist", file));
  const virtualModules = {
    [PI]: lazyExports(require, files),
    // src/pi.ts names these two for the extension. No command uses them.
    "@earendil-works/pi-ai": {},
    "@earendil-works/pi-tui": {},
    "@sinclair/typebox": require("typebox"),
    "@sinclair/typebox/compile": require("typebox/compile"),
    "@sinclair/typebox/value": require("typebox/value"),
  };
  return createJiti(here, { virtualModules, interopDefault: false }).import(join(dirname(here), path));
}
