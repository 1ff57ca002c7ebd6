import { setImmediate as nextTick } from "node:timers/promises";
import { crc32 } from "node:zlib";
import type { AgentMessage } from "../events/pi-types.ts";
import { describeItem, recallableMessage, withArchives } from "../projections/recall/history.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isGenerated, textOf } from "../projections/session/messages.ts";
import { isBlank } from "../projections/text.ts";
import type { IndexBatch, IndexMark } from "./term-index.ts";

/** What is handled in one go: the terminal waits for one such step, and other processes for one such transaction. */
const STEP_CHARS = 256 * 1024;
const STEP_ENTRIES = 1000;
/** Part of every checksum. Raise it when terms.ts splits text differently, so that each index is built again. */
const TERMS_VERSION = 2;

/** The position in history where the live context starts: a rollover or a compaction has left the rest behind. */
export function retiredEnd(ledger: Ledger): number {
  const { cut, items } = ledger.view.transcript;
  if (!cut) return 0;
  const firstLive = ledger.branch.idAt(Math.min(cut.position, items[1]?.position ?? cut.position));
  return withArchives(ledger).branch.positionOf(firstLive) ?? 0;
}

/** History also gives `!` output and extensions' messages the role "user". Notices only quote other messages. */
function indexedRole(ledger: Ledger, position: number, message: AgentMessage): string | undefined {
  if (message.role === "user" || message.role === "assistant") return message.role;
  if (message.role === "toolResult") return undefined;
  const isNotice = isGenerated(message) || (message.role === "custom" && ledger.branch.eventsAt(position).length > 0);
  return !isNotice && describeItem(ledger, position, message).role === "user" ? "user" : undefined;
}

/** What ranked search covers on one branch: user items and visible replies. Each entry is looked at once. */
export class Documents {
  /** What the user had removed when these were chosen. */
  readonly removed: ReadonlySet<string>;
  readonly #ledger: Ledger;
  readonly #positions: number[] = [];
  /** Of the first n documents. Another branch or an edited file gives another checksum, and so a new index. */
  readonly #checksums = [0];
  #scanned = 0;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    this.removed = ledger.state.rules.removedByUser;
  }

  /** The mark of an index that holds every document before a position. */
  async markBefore(end: number): Promise<IndexMark> {
    while (this.#scanned < end) {
      this.#scanStep(end);
      if (this.#scanned < end) await nextTick();
    }
    return this.#markAt(this.#positions.findLastIndex((position) => position < end) + 1);
  }

  /** How many of the documents up to `target` an index at `held` has already. */
  reusable(held: IndexMark, target: IndexMark): number {
    return held.items <= target.items && this.#checksums[held.items] === held.checksum ? held.items : 0;
  }

  batch(from: number, target: IndexMark): IndexBatch {
    const documents: IndexBatch["documents"] = [];
    let to = from;
    for (let chars = 0; to < Math.min(target.items, from + STEP_ENTRIES) && chars < STEP_CHARS; to++) {
      const document = this.#documentAt(this.#positions[to] as number) as IndexBatch["documents"][number];
      documents.push(document);
      chars += document.text.length;
    }
    return { from: this.#markAt(from), to: this.#markAt(to), documents };
  }

  #markAt(items: number): IndexMark {
    return { items, checksum: this.#checksums[items] as number };
  }

  #documentAt(position: number): IndexBatch["documents"][number] | undefined {
    const message = recallableMessage(this.#ledger, position);
    const role = message && indexedRole(this.#ledger, position, message);
    if (!role) return undefined;
    const text = textOf(message);
    return isBlank(text) ? undefined : { position, role, text };
  }

  #scanStep(end: number): void {
    const stop = Math.min(end, this.#scanned + STEP_ENTRIES);
    for (let chars = 0; this.#scanned < stop && chars < STEP_CHARS; this.#scanned++) {
      const document = this.#documentAt(this.#scanned);
      if (!document) continue;
      const { position, role, text } = document;
      this.#positions.push(position);
      this.#checksums.push(crc32(text, crc32(`${TERMS_VERSION} ${position} ${role}`, this.#checksums.at(-1))));
      chars += text.length;
    }
  }
}
