import { NOTES } from "../../events/names.ts";
import { awaited } from "../../store/worker-client.ts";
import type { Answer } from "../../tools/answers.ts";
import type { Caller, Remote } from "../sharing/peer.ts";
import { withWarnings } from "../sharing/wire.ts";
import type { Lookup } from "./lookup.ts";
import { mismatch, type Provider, providerFor, withDeadline } from "./provider.ts";
import { ciphertextOf, type Reply } from "./reply.ts";

const MAY_BE_REPLACED = "The remote result may show older text of the files marked authoritative; the local text wins.";
const OVERLAY = "A file marked append_only holds only what was added locally, after the remote text of that path.";

function caveats(value: object, { cached, fetchedAtMs, coverage }: Reply): string[] {
  const { file, files = [file] } = value as { file?: object; files?: (object | undefined)[] };
  const marks = (label: string): boolean => files.some((each) => each && label in each);
  const stale =
    `The remote result was cached at ${new Date(fetchedAtMs).toISOString()} and may be stale. It answers only this ` +
    `exact query, with ${coverage} coverage.`;
  return [
    ...(cached ? [stale] : []),
    ...(marks("authoritative") ? [MAY_BE_REPLACED] : []),
    ...(marks("append_only") ? [OVERLAY] : []),
  ];
}

/** The ciphertext goes in the details, for PCC to hand to the model. The value, which scripts get, has a receipt. */
async function handOver({ api }: Provider, { id, ctx, signal }: Caller, value: object, reply: Reply): Promise<Answer> {
  const resultId = `${id}:0`;
  const details = { protectedOutputs: [{ resultId, name: NOTES, encryptedOutput: ciphertextOf(reply.bytes) }] };
  const scope = await awaited(Promise.resolve(api.resolveProtectedOutputScope(ctx)), withDeadline(signal));
  const receipt = {
    result_id: resultId,
    encrypted: true,
    source: reply.cached ? "cache" : "live",
    fetched_at: new Date(reply.fetchedAtMs).toISOString(),
    coverage: reply.coverage,
  };
  return {
    value: withWarnings({ ...value, remote: receipt }, caveats(value, reply)),
    details: api.bindProtectedOutputScope(details, scope) ?? details,
  };
}

/** Delivers the first reply that this model's account can read, or says why there is none. Never rejects. */
export async function deliver(
  peer: Remote,
  caller: Caller,
  { value, replies, provider: known }: Lookup,
): Promise<Answer> {
  const [first] = replies;
  if (!first) return { value };
  const unavailable = (reason: string | undefined): Answer => ({
    value: withWarnings(value, [
      `${first.cached ? "Cached remote" : "Remote"} content for this query is encrypted, and unavailable: ${reason}.`,
    ]),
  });
  const provider = known ?? (await providerFor(peer, caller.ctx, withDeadline(caller.signal)));
  if ("reason" in provider) return unavailable(provider.reason);
  // Content from another account would make the provider reject every later request.
  const reply = replies.find(({ source, bytes }) => !mismatch(provider, source) && ciphertextOf(bytes));
  if (!reply) return unavailable(mismatch(provider, first.source)?.reason ?? "it is damaged");
  return handOver(provider, caller, value, reply).catch(() => unavailable("PCC did not take it for delivery"));
}
