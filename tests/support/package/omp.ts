import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { writeFiles } from "../real-pi.ts";
import { installHost } from "./install.ts";
import { providers } from "./model-server.ts";

// OMP has no offline switch and probes for model servers as it starts, so it runs where only loopback exists.
const UNSHARE = ["unshare", "--net", ...(process.getuid?.() === 0 ? [] : ["--map-root-user"])];
const LOOPBACK = fileURLToPath(new URL("loopback.mjs", import.meta.url));
const PORT = 4100;

const LIST_PROVIDERS = `
  import { PROVIDER_REGISTRY } from "@oh-my-pi/pi-ai/registry/registry";
  import { getBundledProviders } from "@oh-my-pi/pi-catalog/models";
  const local = ["ollama", "llama.cpp", "lm-studio"];
  console.log(JSON.stringify([...new Set([...PROVIDER_REGISTRY.map(({ id }) => id), ...getBundledProviders(), ...local])]));`;

/** Undefined when this machine can make such a namespace. */
export function whyNoNamespace() {
  const { status, error, stderr } = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), "ip", "link", "set", "lo", "up"]);
  return status === 0 ? undefined : `OMP needs a network namespace (unshare and ip): ${error?.message ?? stderr}`;
}

/** Installs OMP and Bun, and gives the `launch` that `RpcHost` takes. */
export function installOmp() {
  const modules = installHost("@oh-my-pi/pi-coding-agent@18.2.3", "bun@1.5.0");
  const bun = readdirSync(join(modules, "@oven"))
    .map((name) => join(modules, "@oven", name, "bin/bun"))
    .find(existsSync);
  const listed = execFileSync(UNSHARE[0], [...UNSHARE.slice(1), bun, "-e", LIST_PROVIDERS], {
    cwd: join(modules, ".."),
  });
  return async (host) => {
    const socket = join(host.home, "model.sock");
    await once(host.server.listen(socket), "listening");
    // JSON is YAML.
    writeFiles(host.agentDir, {
      "config.yml": {
        disabledProviders: JSON.parse(listed),
        startup: { checkUpdate: false },
        compaction: host.options.compaction ?? {},
      },
      "models.yml": providers(PORT, host.options),
    });
    const cli = join(modules, "@oh-my-pi/pi-coding-agent/dist/cli.js");
    return [...UNSHARE, process.execPath, LOOPBACK, PORT, socket, bun, cli];
  };
}
