import type { Static, TSchema } from "@sinclair/typebox";
import { LEDGER_TYPE } from "./names.ts";
import type { SessionEntry } from "./pi-types.ts";
import { Envelope, type EventType, FORMAT_VERSION, type LedgerEvent, PAYLOADS } from "./schema.ts";
import { checkerOf } from "./typebox.ts";

export type Decoded = { event: LedgerEvent } | { problem: string };

export function encode(event: LedgerEvent): LedgerEvent & { v: number } {
  return { v: FORMAT_VERSION, ...event };
}

/** Gives undefined for an entry that is not ours. Never throws: sessions get edited by hand. */
export function decode(entry: SessionEntry): Decoded | undefined {
  if (entry.type === "custom" && entry.customType === LEDGER_TYPE) return check(entry.data);
  if (entry.type === "custom_message" && entry.customType === LEDGER_TYPE) return check(entry.details);
  if (entry.type !== "compaction") return undefined;
  const stored = (entry.details as Record<string, unknown> | null | undefined)?.[LEDGER_TYPE];
  return stored === undefined ? undefined : check(stored);
}

const checkers = new Map<TSchema, (value: unknown) => boolean>();

function conforms<Schema extends TSchema>(schema: Schema, value: unknown): value is Static<Schema> {
  if (!checkers.has(schema)) checkers.set(schema, checkerOf(schema));
  return checkers.get(schema)?.(value) === true;
}

function check(stored: unknown): Decoded {
  const version = (stored as { v?: unknown } | null | undefined)?.v;
  if (typeof version === "number" && version > FORMAT_VERSION) {
    return { problem: `it has format version ${version}; update pi-context-ledger to read it` };
  }
  if (!conforms(Envelope, stored) || stored.v !== FORMAT_VERSION) return { problem: "it is not a ledger event" };
  if (!Object.hasOwn(PAYLOADS, stored.type)) return { problem: `its type ${JSON.stringify(stored.type)} is unknown` };
  if (!conforms(PAYLOADS[stored.type as EventType], stored as unknown))
    return { problem: `it is a malformed ${stored.type} event` };
  return { event: stored as LedgerEvent };
}
