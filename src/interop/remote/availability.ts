import { existsSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { configPath } from "../../host/config-file.ts";
import type { Links } from "../sharing/links.ts";
import type { Peer } from "../sharing/peer.ts";

const CODEX_API = "openai-codex-responses";

export function legacyCachePath(): string {
  return configPath("notes.sqlite");
}

/** Why no remote lookup can be made, as far as that shows without asking for credentials. */
export function remoteObstacle({ pcc }: Peer, ctx: ExtensionContext): string | undefined {
  if (!pcc.seen) return "Pi Codex Conversion (PCC) is not loaded";
  if (!pcc.delivery) return "this PCC offers no delivery of encrypted content";
  return ctx.model?.api === CODEX_API ? undefined : "this model does not use the Codex API";
}

/** False for most sessions, which then load nothing of the remote lookup. */
export function mayHaveRemoteNotes(peer: Peer, links: Links): boolean {
  return (
    peer.pcc.seen ||
    links.cacheSessions.size > 0 ||
    links.identity.storage === "remote" ||
    existsSync(legacyCachePath())
  );
}
