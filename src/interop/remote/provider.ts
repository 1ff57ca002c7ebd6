import { createHash } from "node:crypto";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { awaited } from "../../store/worker-client.ts";
import type { DeliveryApi } from "../pcc/module.ts";
import type { Remote } from "../sharing/peer.ts";
import { remoteObstacle } from "./availability.ts";

const TIMEOUT_MS = 35_000;

/** The account and service that can read a piece of encrypted content. */
export interface Scope {
  accountScope?: string;
  baseUrl?: string;
}

export interface Provider extends Required<Scope> {
  api: DeliveryApi;
  /** The credentials. They go into a request to `baseUrl`, and nowhere else. */
  headers: Headers;
}

/** Why something remote did not work, in our own words: the text of other errors can quote credentials. */
export interface Obstacle {
  reason: string;
}

export function withDeadline(signal: AbortSignal | undefined): AbortSignal {
  return AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]);
}

export function interruption(signal: AbortSignal): Obstacle | undefined {
  if (!signal.aborted) return undefined;
  const timedOut = signal.reason?.name === "TimeoutError";
  return { reason: timedOut ? `there was no answer in ${TIMEOUT_MS / 1000} seconds` : "it was cancelled" };
}

/** Never rejects. */
export async function providerFor(
  peer: Remote,
  ctx: ExtensionContext,
  signal: AbortSignal,
): Promise<Provider | Obstacle> {
  const api = peer.pcc.delivery;
  const reason = remoteObstacle(peer, ctx);
  if (reason || !api) return { reason: reason ?? "" };
  try {
    // PCC's calls take no signal, and may wait on the network to renew a token.
    if (!(await awaited(Promise.resolve(api.canDeliverProtectedOutput(peer.pi, ctx)), signal)))
      return { reason: "PCC cannot deliver encrypted content in this setup" };
    const active = await awaited(Promise.resolve(api.resolveActiveCodexProvider(ctx)), signal);
    if (!active) return { reason: "PCC has no active Codex provider" };
    const accountScope = createHash("sha256").update(active.accountId).digest("hex");
    return { api, accountScope, baseUrl: trimmed(active.baseUrl), headers: new Headers(active.headers) };
  } catch {
    return interruption(signal) ?? { reason: "PCC could not get the provider's credentials" };
  }
}

function trimmed(url: string): string {
  return url.replace(/\/+$/, "");
}

/** Undefined when the provider fits whatever the scope states. */
export function mismatch(provider: Provider, { accountScope, baseUrl }: Scope): Obstacle | undefined {
  if (accountScope !== undefined && accountScope !== provider.accountScope)
    return { reason: "the notes belong to another account" };
  if (baseUrl !== undefined && trimmed(baseUrl) !== provider.baseUrl)
    return { reason: "the notes are held by a service other than the active provider" };
  return undefined;
}
