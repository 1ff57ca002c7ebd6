import type { Static, TSchema } from "@sinclair/typebox";
import type { LedgerEvent } from "../../events/schema.ts";
import { Value } from "../../events/typebox.ts";
import type { Branch } from "../../projections/session/branch.ts";

/** Reads the payload of the branch's last entry. */
export type Reader = (payload: unknown, branch: Branch) => readonly LedgerEvent[];

/** A payload that does not fit is skipped and reported, as one of our own would be. */
export function reader<Schema extends TSchema>(
  what: string,
  schema: Schema,
  read: (payload: Static<Schema>, branch: Branch) => readonly LedgerEvent[],
): Reader {
  return (payload, branch) => {
    if (Value.Check(schema, payload)) return read(payload, branch);
    branch.problems.push({ entryId: branch.idAt(branch.entries.length - 1), problem: `it is a malformed ${what}` });
    return [];
  };
}

/** What a reader remembers between the entries of one branch. */
export function perBranch<Memory>(create: (branch: Branch) => Memory): (branch: Branch) => Memory {
  const memories = new WeakMap<Branch, Memory>();
  return (branch) => {
    if (!memories.has(branch)) memories.set(branch, create(branch));
    return memories.get(branch) as Memory;
  };
}
