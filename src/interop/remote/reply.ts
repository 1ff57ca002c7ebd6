import type { Static } from "@sinclair/typebox";
import { TimeMs } from "../../events/schema.ts";
import { oneOf, Type, Value } from "../../events/typebox.ts";
import type { CachedResponse } from "../../store/records.ts";
import { parsedJson } from "../../tools/arguments.ts";

const text = Type.String();

/** Whose notes a reply holds, and who can read it. */
const Source = Type.Object({ threadId: text, sessionId: text, agentName: text, accountScope: text, baseUrl: text });
export type Source = Static<typeof Source>;

/** A reply of the notes service, byte for byte. */
export interface Reply extends Pick<CachedResponse, "bytes" | "fetchedAtMs" | "coverage"> {
  source: Source;
  cached: boolean;
}

const Body = Type.Object({ encrypted_output: Type.String({ minLength: 1 }) });

/** A reply on its way from one agent to another. */
const Travelling = Type.Object({
  bytesBase64: text,
  source: Source,
  fetchedAt: TimeMs,
  coverage: oneOf("complete", "partial", "unknown"),
  cached: Type.Optional(Type.Boolean()),
});

export function parseSource(json: string): Source | undefined {
  const source = parsedJson(json);
  return Value.Check(Source, source) ? source : undefined;
}

/** Undefined for bytes that are not a reply of the service. */
export function ciphertextOf(bytes: Uint8Array): string | undefined {
  const body = parsedJson(new TextDecoder().decode(bytes));
  return Value.Check(Body, body) ? body.encrypted_output : undefined;
}

export function packReplies(replies: readonly Reply[]): Static<typeof Travelling>[] {
  return replies.map(({ bytes, fetchedAtMs, ...rest }) => ({
    ...rest,
    fetchedAt: fetchedAtMs,
    bytesBase64: Buffer.from(bytes).toString("base64"),
  }));
}

export function unpackReplies(packed: readonly unknown[]): Reply[] {
  return packed.flatMap((each) => {
    if (!Value.Check(Travelling, each)) return [];
    const { bytesBase64, source, fetchedAt, coverage, cached = true } = each;
    return [{ bytes: Buffer.from(bytesBase64, "base64"), source, fetchedAtMs: fetchedAt, coverage, cached }];
  });
}
