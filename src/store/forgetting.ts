// Forgotten text leaves the entries as they are read, so nothing that is derived from them can hold it.
import { decode } from "../events/codec.ts";
import { LEDGER_TYPE } from "../events/names.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import type { EventOf } from "../events/schema.ts";
import { timeOf } from "../projections/session/branch.ts";
import { type Forgetting, NOTHING_FORGOTTEN } from "../projections/session/ledger.ts";
import { Secret } from "./secrets.ts";

/** Fields that hold a message together. Changing one would break the request, and none holds what anyone wrote. */
const STRUCTURE = new Set(
  (
    "type role id ids parentId targetId fromId toolCallId toolName toolsAdded toolsRemoved customType timestamp " +
    "firstKeptEntryId keptFrom compactionId api provider model modelId stopReason usage mode reason salt digest " +
    "thinkingSignature textSignature thoughtSignature"
  ).split(" "),
);

const unscrubbed = new WeakMap<object, object>();

/** The value before forgotten text was taken out of it. Another package's hash of a message matches only that. */
export function asSaved<Value extends object>(value: Value): Value {
  return (unscrubbed.get(value) ?? value) as Value;
}

export function forgetEventOf(entry: SessionEntry): EventOf<"forgotten"> | undefined {
  const isOne =
    entry.type === "custom" &&
    entry.customType === LEDGER_TYPE &&
    (entry.data as { type?: unknown })?.type === "forgotten";
  const decoded = isOne ? decode(entry) : undefined;
  return decoded && "event" in decoded ? (decoded.event as EventOf<"forgotten">) : undefined;
}

type Fields = Record<string, unknown>;
type Change = (text: string) => string;

/** Signed reasoning cannot be edited, so a block that holds the text goes whole. */
function changedList(list: readonly unknown[], change: Change, free: boolean): readonly unknown[] {
  const changed = list.map((each) => changedValue(each, change, free));
  if (changed.every((each, index) => each === list[index])) return list;
  return changed.filter(
    (each, index) => free || each === list[index] || (each as { type?: unknown }).type !== "thinking",
  );
}

function isStructure(fields: Fields, key: string): boolean {
  return STRUCTURE.has(key) || (key === "name" && fields.type === "toolCall");
}

function opensFreeData(fields: Fields, key: string): boolean {
  return key === "arguments" || (key === "details" && fields.role === "toolResult");
}

function changedFields(fields: Fields, change: Change, free: boolean): Fields {
  let copy = fields;
  for (const key in fields) {
    if (!free && isStructure(fields, key)) continue;
    const name = free ? change(key) : key;
    const field = changedValue(fields[key], change, free || opensFreeData(fields, key));
    if (name === key && field === fields[key]) continue;
    const { [key]: _old, ...others } = copy;
    copy = { ...(name === key ? copy : others), [name]: field };
  }
  if (copy === fields) return fields;
  if (!free && (copy.content as [])?.length < (fields.content as [])?.length && Array.isArray(copy.content))
    copy.lostThinking = true;
  unscrubbed.set(copy, fields);
  return copy;
}

/** `free` is true inside a tool's own arguments and details, where any field may hold anything. */
function changedValue(value: unknown, change: Change, free: boolean): unknown {
  if (typeof value === "string") return change(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return changedList(value, change, free);
  return (value as Fields).type === "image" && !free ? value : changedFields(value as Fields, change, free);
}

/** The value with `change` applied to every text in it. Whatever holds no change is the same object. */
export function withTexts<Value>(value: Value, change: Change): Value {
  return changedValue(value, change, false) as Value;
}

/** What these entries, from any branches of one file, say to forget. */
export function forgettingOf(entries: readonly SessionEntry[]): Forgetting {
  const orders = entries.filter(forgetEventOf);
  if (orders.length === 0) return NOTHING_FORGOTTEN;
  // The longest first, since one may hold another.
  const events = orders.flatMap((entry) => forgetEventOf(entry) ?? []);
  const fingerprints = [...events, ...events.flatMap(({ foundAs }) => foundAs ?? [])];
  const secrets = fingerprints.sort((a, b) => b.length - a.length).map((each) => new Secret(each));
  // Finding each text once makes its other spellings known, also for the entries before that place.
  for (const secret of secrets)
    entries.findLast((entry) => withTexts(entry, (text) => secret.remove(text)) && secret.isKnown);
  const remove: Change = (text) => secrets.reduce((rest, secret) => secret.remove(rest), text);
  return { atMs: Math.max(...orders.map(timeOf)), scrub: (value) => withTexts(value, remove) };
}
