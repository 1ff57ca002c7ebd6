import type { Static } from "@sinclair/typebox";
import type { EventOf, LedgerEvent } from "../../events/schema.ts";
import { Type } from "../../events/typebox.ts";
import type { Branch } from "../../projections/session/branch.ts";
import { Fingerprints } from "./fingerprints.ts";
import { perBranch, reader } from "./reading.ts";

const text = Type.String();
const fingerprints = Type.Array(text);
const amount = Type.Optional(Type.Union([Type.Number(), Type.Null()]));

const SavedState = Type.Object({
  hidden: Type.Optional(fingerprints),
  removed: Type.Optional(fingerprints),
  summaries: Type.Optional(
    Type.Array(Type.Object({ id: text, fingerprints, summary: text, model: Type.Optional(text) })),
  ),
  notificationLevel: amount,
});

/** A snapshot of pi-context-manager's, with entry ids in place of fingerprints. */
interface Rules {
  hidden: Set<string>;
  removed: Set<string>;
  summaries: Map<string, EventOf<"summarized">>;
}

const memoryOf = perBranch((branch) => ({
  index: new Fingerprints(branch),
  rules: { hidden: new Set(), removed: new Set(), summaries: new Map() } as Rules,
  level: 0,
}));

function resolve({ hidden = [], removed = [], summaries = [] }: Static<typeof SavedState>, index: Fingerprints): Rules {
  const idsOf = (list: readonly string[]): Set<string> => {
    const ids = new Set<string>();
    for (const fingerprint of list) for (const id of index.idsOf(fingerprint)) ids.add(id);
    return ids;
  };
  const whole = summaries.filter((each) => each.fingerprints.every((source) => index.idsOf(source).length > 0));
  return {
    hidden: idsOf(hidden),
    removed: idsOf(removed),
    summaries: new Map(
      whole.map(({ id, fingerprints: sources, summary, model = "" }) => [
        id,
        { type: "summarized", by: "agent", id, ids: [...idsOf(sources)], text: summary, model },
      ]),
    ),
  };
}

function sameSummary(one: EventOf<"summarized">, other: EventOf<"summarized"> | undefined): boolean {
  return one.text === other?.text && one.ids.join() === other.ids.join();
}

/** What changed between two snapshots. Applying the later one whole would undo the rules made with this package. */
function changes(old: Rules, now: Rules, branch: Branch): LedgerEvent[] {
  const heldFrom = branch.cuts.reduce((from, cut) => Math.max(from, cut.keptFrom), 0);
  // pi-context-manager forgets a rule once its message is compacted. That is no undo: a later brief must honour it.
  const isHeld = (id: string): boolean => (branch.positionOf(id) ?? 0) >= heldFrom;
  const unremoved = [...old.removed].filter((id) => !now.removed.has(id));
  const marks = [
    ["reset", unremoved.filter(isHeld)],
    ["unhidden", [...old.hidden].filter((id) => !now.hidden.has(id) && !now.removed.has(id) && isHeld(id))],
    ["hidden", [...now.hidden].filter((id) => !old.hidden.has(id) || (old.removed.has(id) && !now.removed.has(id)))],
    ["removed", [...now.removed].filter((id) => !old.removed.has(id))],
  ] as const;
  const restored = [...old.summaries.values()].filter(({ id, ids }) => !now.summaries.has(id) && ids.every(isHeld));
  return [
    ...restored.map(({ id, ids }): LedgerEvent => ({ type: "restored", by: "agent", id, ids })),
    ...marks.flatMap(([type, ids]): LedgerEvent[] => (ids.length > 0 ? [{ type, by: "agent", ids }] : [])),
    ...[...now.summaries.values()].filter((summary) => !sameSummary(summary, old.summaries.get(summary.id))),
  ];
}

const Notice = Type.Object({ level: Type.Number(), tokens: amount, cap: amount, percent: amount });

function noticed({ level, tokens, cap, percent }: Static<typeof Notice>): LedgerEvent {
  if (level === 0) return { type: "rearmed", by: "auto" };
  return { type: "noticed", by: "auto", level, tokens: tokens ?? 0, cap: cap ?? 0, percent: percent ?? level, ids: [] };
}

export const readRules = reader("pi-context-manager state", SavedState, (saved, branch) => {
  const memory = memoryOf(branch);
  const rules = resolve(saved, memory.index);
  const level = saved.notificationLevel ?? 0;
  const events = [...changes(memory.rules, rules, branch), ...(level === memory.level ? [] : [noticed({ level })])];
  Object.assign(memory, { rules, level });
  return events;
});

export const readNotice = reader("pi-context-manager notice", Notice, (notice, branch) => {
  memoryOf(branch).level = notice.level;
  return [noticed(notice)];
});
