import { createHash } from "node:crypto";
import type { AgentMessage } from "../../events/pi-types.ts";
import type { Branch } from "../../projections/session/branch.ts";
import { cutMessage } from "../../projections/session/transcript.ts";
import { asSaved } from "../../store/forgetting.ts";

/** What pi-context-manager hashes, by the number of hex digits that it keeps: 32 from 1.1.0, and 16 before. */
const HASHED_TEXT: Record<number, (message: AgentMessage) => string> = {
  32: (message) => JSON.stringify(message),
  16: (message) => {
    const { content = [] } = message as { content?: unknown };
    return `${message.role}|${message.timestamp}|${typeof content === "string" ? content : JSON.stringify(content ?? [])}`;
  },
};

/** OMP gives these messages more fields, and the hash depends on their order. Pi's entries have none of them. */
function asTheHostHeldIt(message: AgentMessage, entry: object | undefined): AgentMessage {
  const { attribution, shortSummary, tokensAfter, method, warning } = entry as Record<string, unknown>;
  if (message.role === "custom") {
    const { timestamp, ...head } = message;
    return { ...head, attribution, timestamp } as AgentMessage;
  }
  if (message.role !== "compactionSummary") return message;
  const { role, summary, tokensBefore, timestamp } = message;
  return { role, summary, shortSummary, tokensBefore, tokensAfter, method, warning, timestamp } as AgentMessage;
}

/** Finds the entries behind fingerprints. A message is hashed once for each format, and only when one is asked for. */
export class Fingerprints {
  readonly #branch: Branch;
  readonly #ids = new Map<string, string[]>();
  /** By format, the position of the first entry that has not been looked at. */
  readonly #hashedTo = new Map<number, number>();

  constructor(branch: Branch) {
    this.#branch = branch;
  }

  /** Every match. */
  idsOf(fingerprint: string): readonly string[] {
    this.#catchUp(fingerprint.length);
    return this.#ids.get(fingerprint) ?? [];
  }

  #catchUp(digits: number): void {
    const branch = this.#branch;
    const hashedText = HASHED_TEXT[digits];
    const from = this.#hashedTo.get(digits) ?? 0;
    if (!hashedText || from === branch.entries.length) return;
    this.#hashedTo.set(digits, branch.entries.length);
    const add = (position: number, message = branch.messageAt(position)): void => {
      if (!message) return;
      const fingerprint = createHash("sha256")
        .update(hashedText(asTheHostHeldIt(asSaved(message), branch.entries[position])))
        .digest("hex")
        .slice(0, digits);
      const id = branch.idAt(position);
      if (!this.#ids.get(fingerprint)?.push(id)) this.#ids.set(fingerprint, [id]);
    };
    // A new rule can only name what Pi still held when it was made.
    const compaction = branch.cuts.findLast((cut) => cut.native);
    if (compaction && compaction.position >= from) add(compaction.position, cutMessage(branch, compaction));
    for (let position = Math.max(from, compaction?.keptFrom ?? 0); position < branch.entries.length; position++) {
      const entry = branch.entries[position];
      const editedAt = entry?.type === "context_edit" ? (branch.positionOf(entry.targetId) ?? from) : from;
      add(editedAt < from ? editedAt : position);
    }
  }
}
