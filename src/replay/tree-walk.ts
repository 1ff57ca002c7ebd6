// Visits every entry of a session once, with what it follows, in time linear in the file.
import { decode } from "../events/codec.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import { savedMessage } from "../projections/session/branch.ts";
import { ledgerFor, type Session } from "./session.ts";
import type { Stepper } from "./stepper.ts";

/** Each rule costs a pass over its context, so a context that grows past this is taken in parts. */
const MAX_UNCUT_ENTRIES = 1500;

/** A place on the way from the root, with the depths of the latest entries of some kinds at or before it. */
interface Step {
  entry: SessionEntry;
  promptAt: number;
  replyAt: number;
  /** The entry that opened or named the present window. */
  windowAt: number;
}

/** Entries that follow one another. */
export interface Stretch {
  /** An empty ledger. The visitor advances it through `before`, and then through `entries`. */
  ledger: Stepper;
  /** The earlier entries that matter to this stretch. They have been visited already. */
  before: SessionEntry[];
  entries: SessionEntry[];
}

function roleOf(entry: SessionEntry | undefined): string | undefined {
  return savedMessage(entry)?.role;
}

function idsNamedBy(entry: SessionEntry): string[] {
  const decoded = decode(entry);
  return decoded && "event" in decoded && "ids" in decoded.event ? decoded.event.ids : [];
}

function keptFromOf(entry: SessionEntry): string | undefined {
  if (entry.type === "compaction") return entry.firstKeptEntryId;
  const decoded = decode(entry);
  return decoded && "event" in decoded && decoded.event.type === "rolled_over" ? decoded.event.keptFrom : undefined;
}

/** The way from the root to where the walk stands. */
class Path {
  readonly #steps: Step[] = [];
  readonly #depths = new Map<string | undefined, number>();

  backTo(parentId: string | null): void {
    const depth = this.#depths.get(parentId ?? undefined) ?? -1;
    for (const { entry } of this.#steps.splice(depth + 1)) this.#depths.delete(entry.id);
  }

  add(entry: SessionEntry, opensWindow: boolean): void {
    const depth = this.#steps.length;
    const { promptAt = -1, replyAt = -1, windowAt = -1 } = this.#steps.at(-1) ?? {};
    this.#depths.set(entry.id, depth);
    this.#steps.push({
      entry,
      promptAt: roleOf(entry) === "user" ? depth : promptAt,
      replyAt: roleOf(entry) === "assistant" ? depth : replyAt,
      windowAt: opensWindow ? depth : windowAt,
    });
  }

  /**
   * As much of the path as these entries can change or depend on: the last prompt and exchange, the window's start,
   * what their rules name, and what their cuts keep. The rest is the same as on the branch that they leave.
   */
  excerptFor(entries: readonly SessionEntry[]): SessionEntry[] {
    const steps = this.#steps;
    const { promptAt = -1, replyAt = -1, windowAt = -1 } = steps.at(-1) ?? {};
    const depths = new Set([promptAt, windowAt]);
    let tailFrom = Math.max(0, promptAt, replyAt);
    for (const entry of entries) {
      tailFrom = Math.min(tailFrom, this.#depths.get(keptFromOf(entry)) ?? tailFrom);
      for (const id of idsNamedBy(entry)) for (const depth of this.#exchangeAround(id)) depths.add(depth);
    }
    for (let depth = tailFrom; depth < steps.length; depth++) depths.add(depth);
    return [...depths].sort((a, b) => a - b).flatMap((depth) => steps[depth]?.entry ?? []);
  }

  *#exchangeAround(id: string): Generator<number> {
    const named = this.#depths.get(id);
    if (named === undefined) return;
    const { entry, replyAt } = this.#steps[named] as Step;
    let depth = roleOf(entry) === "toolResult" ? Math.max(0, replyAt) : named;
    do yield depth++;
    while (
      depth < this.#steps.length &&
      (depth <= named || (roleOf(this.#steps[depth]?.entry) ?? "toolResult") === "toolResult")
    );
  }
}

/** The entries that follow one another from `start`. Where another goes on from one of them, `starts` gains it. */
function stretchFrom(
  start: SessionEntry,
  childrenOf: (entry: SessionEntry) => SessionEntry[],
  starts: SessionEntry[],
): SessionEntry[] {
  const stretch: SessionEntry[] = [];
  let uncut = 0;
  for (let entry: SessionEntry | undefined = start; entry; ) {
    stretch.push(entry);
    uncut = entry.type === "compaction" ? 0 : uncut + 1;
    const isFull: boolean = uncut > MAX_UNCUT_ENTRIES && roleOf(entry) === "assistant";
    for (const child of childrenOf(entry)) starts.push(child);
    entry = isFull || childrenOf(entry).length === 0 ? undefined : starts.pop();
  }
  return stretch;
}

/** Follows the branch that Pi would resume from its root, and each other branch from where it leaves. */
export function* stretchesOf(session: Session): Generator<Stretch> {
  const resumed = new Set(session.branch());
  const resumedLast = session.entries
    .filter((entry) => session.entry(entry.id) === entry)
    .sort((one, other) => Number(resumed.has(one)) - Number(resumed.has(other)));
  const children = Map.groupBy(resumedLast, (entry) => session.entry(entry.parentId ?? ""));
  // Deepest last, so that the path only ever has to be shortened to reach the next start.
  const starts = children.get(undefined) ?? [];
  const path = new Path();
  for (let start = starts.pop(); start; start = starts.pop()) {
    const entries = stretchFrom(start, (entry) => children.get(entry) ?? [], starts);
    path.backTo(start.parentId);
    const ledger = ledgerFor(session);
    const before = path.excerptFor(entries);
    yield { ledger, before, entries };
    for (const [index, entry] of entries.entries()) {
      const types = ledger.branch.eventsAt(before.length + index).map(({ event }) => event.type);
      path.add(entry, types.includes("rolled_over") || types.includes("window_named"));
    }
  }
}
