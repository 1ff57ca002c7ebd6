import type { AgentMessage } from "../events/pi-types.ts";
import { historyMessage } from "../projections/recall/history.ts";
import { rangeOf } from "../projections/recall/listing.ts";
import { repair } from "../projections/request/repair.ts";
import { savedMessage } from "../projections/session/branch.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { isFailedReply, isPrivate, textOf } from "../projections/session/messages.ts";
import type { Item, Unit } from "../projections/session/transcript.ts";
import { type Fate, isPinned, isStandIn } from "../projections/session/view.ts";
import { isBlank } from "../projections/text.ts";
import { type Happening, happeningsAt } from "./timeline.ts";

export interface Explanation {
  state: Fate["kind"] | "in-context" | "compacted" | "dropped" | "private" | "not-sent" | "not-a-message";
  /** Completes "It is ...". */
  verdict: string;
  /** Its number in `/ledger` and in `manage_context list`. */
  number?: number;
  /** What took it out, oldest first. */
  causes: Happening[];
  waysBack: string[];
}

/** The last event of this type that names any of these entries. A fold names an exchange by its reply. */
function lastNaming(ledger: Ledger, type: string, ids: readonly string[]): Happening[] {
  const found = ledger.branch.events.findLast(
    ({ event }) => event.type === type && "ids" in event && event.ids.some((id) => ids.includes(id)),
  );
  return found ? happeningsAt(ledger, found.position).filter((each) => each.type === type) : [];
}

function readBack(ledger: Ledger, position: number): string[] {
  const id = ledger.branch.idAt(position);
  return historyMessage(ledger, position) ? [`Ask the agent to read ${id} with its history tool.`] : [];
}

function underRule(ledger: Ledger, item: Item, unit: Unit, fate: Fate): Explanation {
  const ids = unit.items.map(({ id }) => id);
  const unmark = fate.kind === "hidden" ? `unhide ${rangeOf([unit])}` : "reset (which lifts every other rule too)";
  const undo = `/ledger ${isStandIn(fate) ? `restore ${fate.ruleId}` : unmark}`;
  const standIn = isStandIn(fate) ? `; ${fate.kind === "folded" ? "log" : "summary"} ${fate.ruleId} stands for it` : "";
  return {
    state: fate.kind,
    verdict: `${fate.kind}, so the model does not see it${standIn}`,
    number: item.number,
    causes: lastNaming(ledger, fate.kind, ids),
    waysBack: [`In Pi: ${undo}`, ...readBack(ledger, item.position)],
  };
}

function held(ledger: Ledger, item: Item, unit: Unit): Explanation {
  const { view } = ledger;
  const fate = view.fates.get(unit);
  if (fate) return underRule(ledger, item, unit, fate);
  const { message, number } = item;
  // Repair may give a mended copy, so the message is known by its role and time.
  const survivors = repair(unit.items.map((each) => each.message));
  if (!survivors.some(({ role, timestamp }) => role === message.role && timestamp === message.timestamp)) {
    const verdict = "never sent: providers reject an empty message, or a result with no call";
    return { state: "not-sent", verdict, number, causes: [], waysBack: readBack(ledger, item.position) };
  }
  const verdict = isPinned(view.rules, unit) ? "in context, and pinned" : "in context";
  return { state: "in-context", verdict, number, causes: [], waysBack: [] };
}

function beforeCut(ledger: Ledger, position: number, message: AgentMessage | undefined): Explanation {
  const { branch, state, view } = ledger;
  const id = branch.idAt(position);
  const later = branch.cuts.filter((each) => each.position > position);
  // A cut's text goes with the next cut. A message, even one that a cut rides in, stays for as long as it is kept.
  const cut = later.find((each) => !message || each.keptFrom > position);
  if (!cut && later[0]) {
    const verdict = "no longer sent: it reports the usage from before a compaction";
    const causes = happeningsAt(ledger, later[0].position);
    return { state: "not-sent", verdict, causes, waysBack: readBack(ledger, position) };
  }
  const replyAt = message?.role === "toolResult" ? branch.lastOfRole("assistant", position) : -1;
  const ids = [id, branch.idAt(replyAt)];
  const isSummarized = [...state.rules.summaries.values()].some((summary) => summary.ids.includes(id));
  const rule =
    state.rules.marks.get(id) ??
    (isSummarized ? "summarized" : ids.some((each) => state.rules.folded.has(each)) && "folded");
  const text = message ? textOf(message) : "";
  const head = view.transcript.units[0];
  const opening = head && !view.fates.has(head) ? [head.items[0].message, view.transcript.carried] : [];
  const quoted = !isBlank(text) && opening.some((each) => each && textOf(each).includes(`\n${text}\n`));
  return {
    state: "compacted",
    verdict: `before a compaction, and cannot be restored${quoted ? "; the context's opening quotes its text in full" : ""}`,
    causes: [...(rule ? lastNaming(ledger, rule, ids) : []), ...(cut ? happeningsAt(ledger, cut.position) : [])],
    waysBack: [...readBack(ledger, position), "In Pi, /tree goes back to a point before the compaction."],
  };
}

/** What became of the entry at this position, as the leaf sees it. */
export function explain(ledger: Ledger, position: number): Explanation {
  const { branch, view } = ledger;
  const entry = branch.entries[position];
  const message = savedMessage(entry);
  const plainly = (state: Explanation["state"], verdict: string, causes: Happening[] = []): Explanation => ({
    state,
    verdict,
    causes,
    waysBack: state === "private" ? [] : readBack(ledger, position),
  });
  if (!message && !branch.cuts.some((cut) => cut.position === position)) {
    return plainly("not-a-message", `a ${entry?.type} entry, not a message`, happeningsAt(ledger, position));
  }
  if (message && isPrivate(message))
    return plainly("private", "the output of a !! command, which never reaches the model");
  if (message && isFailedReply(message)) return plainly("not-sent", "a failed or aborted reply, which is never sent");
  if (message?.role === "system")
    return { ...plainly("in-context", "part of the system prompt, which no rule touches"), waysBack: [] };
  const edit = branch.edits.get(branch.idAt(position));
  if (edit && !edit.replacement) {
    return plainly(
      "dropped",
      "dropped by an edit of Pi's or of another extension",
      happeningsAt(ledger, edit.position),
    );
  }
  const item = view.transcript.items.findLast((each) => each.position === position);
  return item?.unit ? held(ledger, item, item.unit) : beforeCut(ledger, position, message);
}
