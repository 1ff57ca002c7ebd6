import type { EventOf, LedgerEvent, RuleEvent } from "../events/schema.ts";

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

/** Standing effects on messages, by entry id. They outlive a compaction, so that a later brief can honour them. */
export interface Rules {
  marks: Map<string, Mark>;
  summaries: Map<string, Summary>;
  /** An exchange's assistant message, to the id of its fold. */
  folded: Map<string, string>;
  pinned: Set<string>;
  /** The position of the event that brought each message back on purpose. */
  restoredAt: Map<string, number>;
  resetAt: number | undefined;
  summaryCount: number;
  foldCount: number;
}

export function noRules(): Rules {
  return {
    marks: new Map(),
    summaries: new Map(),
    folded: new Map(),
    pinned: new Set(),
    restoredAt: new Map(),
    resetAt: undefined,
    summaryCount: 0,
    foldCount: 0,
  };
}

function reset(rules: Rules, ids: Set<string>): void {
  for (const id of ids) {
    rules.marks.delete(id);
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
  removed({ marks }, { ids }) {
    for (const id of ids) marks.set(id, "removed");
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
  folded(rules, event) {
    const { folded } = rules;
    for (const id of event.ids) folded.set(id, event.id);
    rules.foldCount += 1;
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

export function isRuleEvent(event: LedgerEvent): event is RuleEvent {
  return event.type in RULE_REDUCERS;
}
