import type { EventOf, LedgerEvent, RuleEvent } from "../events/schema.ts";
import { ChunkedMap } from "./chunked-map.ts";

export type Mark = "hidden" | "removed";

/** A class, so that immer neither drafts one to read it nor freezes the ids, which Pi still holds in the event. */
class Summary {
  readonly ids: readonly string[];
  readonly text: string;

  constructor(ids: readonly string[], text: string) {
    this.ids = ids;
    this.text = text;
  }
}

/** What only the host could see of tool work. */
export interface Observed {
  /** The working directory, the tools that say they only read, and the `keep` setting. */
  surroundings: { cwd: string; readOnly: string[]; keep: string[] };
  /** By an exchange's assistant message: the calls during which a dialog ran, and the files found changed after it. */
  observed: Map<string, { dialogs: string[]; changed: string[] }>;
}

/** Standing effects on messages, by entry id. They outlive a compaction, so that a later brief can honour them. */
export interface Rules extends Observed {
  marks: Map<string, Mark>;
  /** The agent can neither read these again nor bring them back. */
  removedByUser: Set<string>;
  summaries: Map<string, Summary>;
  /** An exchange's assistant message, to the id of its fold. */
  folded: ChunkedMap<string>;
  pinned: Set<string>;
  /** The position of the event that brought each message back on purpose. */
  restoredAt: Map<string, number>;
  resetAt: number | undefined;
  summaryCount: number;
  foldCount: number;
  /** The results whose text the logs show, and the room for the rest of all logs. */
  shown: { pages: Set<string>; roomChars: number | undefined } | undefined;
  /** What had been observed by the last fold. Logs go by this, so that only a rule can change a request. */
  asOfFold: Observed | undefined;
  /** The position of the last automatic fold. */
  autoFoldedAt: number | undefined;
}

export function noRules(): Rules {
  return {
    marks: new Map(),
    removedByUser: new Set(),
    summaries: new Map(),
    folded: new ChunkedMap(),
    pinned: new Set(),
    restoredAt: new Map(),
    resetAt: undefined,
    summaryCount: 0,
    foldCount: 0,
    shown: undefined,
    asOfFold: undefined,
    autoFoldedAt: undefined,
    surroundings: { cwd: "", readOnly: [], keep: [] },
    observed: new Map(),
  };
}

function reset(rules: Rules, ids: Set<string>): void {
  for (const id of ids) {
    rules.marks.delete(id);
    rules.removedByUser.delete(id);
    rules.folded.delete(id);
    rules.pinned.delete(id);
  }
  for (const [summaryId, summary] of rules.summaries) {
    if (summary.ids.some((id) => ids.has(id))) rules.summaries.delete(summaryId);
  }
}

type Reducer<Type extends RuleEvent["type"]> = (rules: Rules, event: EventOf<Type>, position: number) => void;

export const RULE_REDUCERS: { [Type in RuleEvent["type"]]: Reducer<Type> } = {
  hidden({ marks }, { ids }) {
    for (const id of ids) if (!marks.has(id)) marks.set(id, "hidden");
  },
  removed({ marks, removedByUser }, { ids, by }) {
    for (const id of ids) {
      marks.set(id, "removed");
      if (by === "user") removedByUser.add(id);
    }
  },
  unhidden({ marks, restoredAt }, { ids }, position) {
    for (const id of ids) {
      if (marks.get(id) === "hidden") marks.delete(id);
      restoredAt.set(id, position);
    }
  },
  summarized(rules, { id, ids, text }) {
    rules.summaries.set(id, new Summary(ids, text));
    rules.summaryCount += 1;
  },
  folded(rules, event, position) {
    rules.folded.setAll(event.ids, event.id);
    rules.foldCount += 1;
    rules.asOfFold = { surroundings: rules.surroundings, observed: new Map(rules.observed) };
    if (event.shown) rules.shown = { pages: new Set(event.shown.pages), roomChars: event.shown.roomChars };
    if (event.by === "auto") rules.autoFoldedAt = position;
  },
  restored({ folded, summaries, restoredAt }, event, position) {
    summaries.delete(event.id);
    for (const id of event.ids) {
      if (folded.get(id) === event.id) folded.delete(id);
      restoredAt.set(id, position);
    }
  },
  pinned({ pinned, folded }, { ids }) {
    for (const id of ids) {
      pinned.add(id);
      folded.delete(id);
    }
  },
  unpinned({ pinned }, { ids }) {
    for (const id of ids) pinned.delete(id);
  },
  reset(rules, { ids }, position) {
    reset(rules, new Set(ids));
    rules.resetAt = position;
  },
};

export function reduceObserved(rules: Observed, event: EventOf<"observed">): void {
  const { surroundings, replyId, dialogs = [], changed = [] } = event;
  if (surroundings) rules.surroundings = structuredClone(surroundings);
  if (replyId === undefined) return;
  const known = rules.observed.get(replyId) ?? { dialogs: [], changed: [] };
  rules.observed.set(replyId, { dialogs: [...known.dialogs, ...dialogs], changed: [...known.changed, ...changed] });
}

export function isRuleEvent(event: LedgerEvent): event is RuleEvent {
  return event.type in RULE_REDUCERS;
}
