import type { LedgerEvent } from "../events/schema.ts";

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

function applyToMessage(rules: Rules, event: LedgerEvent, id: string, position: number): void {
  switch (event.type) {
    case "hidden":
      if (!rules.marks.has(id)) rules.marks.set(id, "hidden");
      break;
    case "removed":
      rules.marks.set(id, "removed");
      break;
    case "unhidden":
      if (rules.marks.get(id) === "hidden") rules.marks.delete(id);
      rules.restoredAt.set(id, position);
      break;
    case "folded":
      rules.folded.set(id, event.id);
      break;
    case "restored":
      if (rules.folded.get(id) === event.id) rules.folded.delete(id);
      rules.restoredAt.set(id, position);
      break;
    case "pinned":
      rules.pinned.add(id);
      rules.folded.delete(id);
      break;
    case "unpinned":
      rules.pinned.delete(id);
      break;
  }
}

export function reduceRules(rules: Rules, event: LedgerEvent, position: number): void {
  if (!("ids" in event)) return;
  for (const id of event.ids) applyToMessage(rules, event, id, position);
  switch (event.type) {
    case "summarized":
      rules.summaries.set(event.id, new Summary(event.ids, event.text));
      rules.summaryCount += 1;
      break;
    case "folded":
      rules.foldCount += 1;
      break;
    case "restored":
      rules.summaries.delete(event.id);
      break;
    case "reset":
      reset(rules, new Set(event.ids));
      rules.resetAt = position;
      break;
  }
}
