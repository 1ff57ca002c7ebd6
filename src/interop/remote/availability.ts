import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Peer } from "../sharing/peer.ts";

const CODEX_API = "openai-codex-responses";

/** Why no remote lookup can be made, as far as that shows without asking for credentials. */
export function remoteObstacle({ pcc }: Pick<Peer, "pcc">, ctx: ExtensionContext): string | undefined {
  if (!pcc.seen) return "Pi Codex Conversion (PCC) is not loaded";
  if (!pcc.delivery) return "this PCC offers no delivery of encrypted content";
  return ctx.model?.api === CODEX_API ? undefined : "this model does not use the Codex API";
}
