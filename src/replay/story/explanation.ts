import type { AgentMessage } from "../../events/pi-types.ts";
import type { Recorded } from "../../events/schema.ts";
import { lazily } from "../../host/lazily.ts";
import { historyMessage, recallableMessage } from "../../projections/recall/history.ts";
import { undoCommand } from "../../projections/recall/listing.ts";
import { exchangeAt, passagesOf, recordsOf, type StandInText } from "../../projections/recall/originals.ts";
import { repair } from "../../projections/request/repair.ts";
import { savedMessage } from "../../projections/session/branch.ts";
import type { Ledger } from "../../projections/session/ledger.ts";
import { callsOf, imagesOf, isFailedReply, isPrivate, textOf } from "../../projections/session/messages.ts";
import type { Item, Unit } from "../../projections/session/transcript.ts";
import { type Fate, isPinned, isStandIn } from "../../projections/session/view.ts";
import { isBlank } from "../../projections/text.ts";
import { type Happening, happeningsAt } from "../timeline.ts";

/** A shorter text could be in a record by chance. */
const MIN_QUOTED_CHARS = 20;

export interface Explanation {
  state:
    | Fate["kind"]
    | "in-context"
    | "shortened"
    | "compacted"
    | "cleared"
    | "dropped"
    | "private"
    | "not-sent"
    | "not-a-message";
  /** Completes "It is ...". */
  verdict: string;
  /** Its number in `/ledger` and in `manage_context list`. */
  number?: number;
  /** What took it out, oldest first. */
  causes: Happening[];
  /** What the model is given of it now. `whole` says that this holds all of its text. */
  standIn?: StandInText & { whole: boolean };
  waysBack: string[];
}

/** Says what became of any entry, as the leaf sees it. It holds only while the ledger stands still. */
export class Explainer {
  readonly ledger: Ledger;
  readonly #items = lazily(() => new Map(this.ledger.view.transcript.items.map((item) => [item.position, item])));
  readonly #passages = lazily(() => passagesOf(this.ledger));
  readonly #records = lazily(() => recordsOf(this.ledger));
  readonly #eventsById = lazily(() => {
    const pairs = this.ledger.branch.events.flatMap((recorded) =>
      "ids" in recorded.event ? recorded.event.ids.map((id): [string, Recorded] => [id, recorded]) : [],
    );
    return Map.groupBy(pairs, ([id]) => id);
  });

  constructor(ledger: Ledger) {
    this.ledger = ledger;
  }

  /** Whether the model is given this message as it is. */
  isInView(position: number): boolean {
    const item = this.#items().get(position);
    const { view, branch } = this.ledger;
    return !!item?.unit && !view.fates.has(item.unit) && !isFailedReply(item.message) && !branch.isShortened(item.id);
  }

  /** The name of a record that quotes from this message. */
  recordQuoting(position: number): string | undefined {
    const passage = this.#passages().get(position);
    return passage?.quotes ? passage.name : undefined;
  }

  explain(position: number): Explanation {
    const { branch } = this.ledger;
    const entry = branch.entries[position];
    const message = savedMessage(entry);
    const plainly = (state: Explanation["state"], verdict: string, causeAt?: number): Explanation => ({
      state,
      verdict,
      causes: causeAt === undefined ? [] : happeningsAt(this.ledger, causeAt),
      waysBack: message?.role === "system" ? [] : this.#readBack(position),
    });
    if (!message && !branch.cuts.some((cut) => cut.position === position)) {
      return plainly("not-a-message", `a ${entry?.type} entry, not a message`, position);
    }
    if (message && isPrivate(message)) {
      return plainly("private", "the output of a !! command, which never reaches the model");
    }
    if (message && isFailedReply(message)) return plainly("not-sent", "a failed or aborted reply, which is never sent");
    if (message?.role === "system") return plainly("in-context", "part of the system prompt, which no rule touches");
    if (position < branch.clearedAt) {
      return plainly("cleared", "from before a /clear, so the model does not see it", branch.clearedAt);
    }
    const edit = branch.edits.get(branch.idAt(position));
    if (edit && !edit.replacement) {
      return plainly("dropped", "dropped by an edit of Pi's or of another extension", edit.position);
    }
    const item = this.#items().get(position);
    return item?.unit ? this.#held(item, item.unit) : this.#beforeCut(position, message);
  }

  /** The last event of this type that names any part of the exchange. A fold names only its reply. */
  #lastNaming(type: string, position: number): Happening[] {
    const { ledger } = this;
    const named = exchangeAt(ledger, position).flatMap(
      (each) => this.#eventsById().get(ledger.branch.idAt(each)) ?? [],
    );
    const at = Math.max(
      -1,
      ...named.flatMap(([, recorded]) => (recorded.event.type === type ? recorded.position : [])),
    );
    return at < 0 ? [] : happeningsAt(ledger, at).filter((each) => each.type === type);
  }

  #readBack(position: number): string[] {
    const id = this.ledger.branch.idAt(position);
    if (!historyMessage(this.ledger, position)) return [];
    const byAgent = recallableMessage(this.ledger, position)
      ? [`Ask the agent to read ${id} with its history tool.`]
      : [];
    return [...byAgent, `To read it yourself, in Pi: /ledger show ${id}`];
  }

  /** The passage of a record that names the message, or else the other half of its exchange. */
  #standIn(position: number, fallback?: StandInText): Explanation["standIn"] {
    const message = historyMessage(this.ledger, position);
    // Words that came with a call or an image are not the whole of their message.
    const isText = message && callsOf(message).length === 0 && imagesOf(message).length === 0;
    const text = isText ? textOf(message).trim() : "";
    const passage = [position, ...exchangeAt(this.ledger, position)]
      .map((at) => this.#passages().get(at))
      .find(Boolean);
    const quotes = (record: StandInText): boolean => !isBlank(text) && record.text.includes(text);
    const holder = text.length < MIN_QUOTED_CHARS ? undefined : this.#records().find(quotes);
    if (holder) return { name: holder.name, text, whole: true };
    if (passage) return { name: passage.name, text: passage.text, whole: message?.role === "user" && quotes(passage) };
    return fallback && { ...fallback, whole: false };
  }

  #underRule(item: Item, unit: Unit, fate: Fate): Explanation {
    const caveat = fate.kind === "removed" ? " (which lifts every other rule too)" : "";
    const record = isStandIn(fate) && {
      name: `${fate.kind === "folded" ? "log" : "summary"} ${fate.ruleId}`,
      text: fate.kind === "summarized" ? (this.ledger.state.rules.summaries.get(fate.ruleId)?.text ?? "") : "",
    };
    return {
      state: fate.kind,
      verdict: `${fate.kind}, so the model does not see it${record ? `; ${record.name} stands for it` : ""}`,
      number: item.number,
      causes: this.#lastNaming(fate.kind, item.position),
      standIn: record ? this.#standIn(item.position, record) : undefined,
      waysBack: [`In Pi: ${undoCommand(unit, fate)}${caveat}`, ...this.#readBack(item.position)],
    };
  }

  #held(item: Item, unit: Unit): Explanation {
    const { view } = this.ledger;
    const fate = view.fates.get(unit);
    const { message, number } = item;
    if (fate?.kind === "outdated") {
      const verdict = "no longer sent: it is a notice that a later fold made out of date";
      return { state: "not-sent", verdict, number, causes: [], waysBack: this.#readBack(item.position) };
    }
    if (fate) return this.#underRule(item, unit, fate);
    // Repair may give a mended copy, so the message is known by its role and time.
    const survivors = repair(unit.items.map((each) => each.message));
    if (!survivors.some(({ role, timestamp }) => role === message.role && timestamp === message.timestamp)) {
      const verdict = "never sent: providers reject an empty message, or a result with no call";
      return { state: "not-sent", verdict, number, causes: [], waysBack: this.#readBack(item.position) };
    }
    const causes = this.#lastNaming("trimmed", item.position);
    if (causes.length > 0 && this.ledger.branch.isShortened(item.id)) {
      const waysBack = this.#readBack(item.position);
      return { state: "shortened", verdict: "in context, but not in full", number, causes, waysBack };
    }
    const verdict = isPinned(view.rules, unit) ? "in context, and pinned" : "in context";
    return { state: "in-context", verdict, number, causes: [], waysBack: [] };
  }

  /** The rule that had taken the message out before a cut did. */
  #ruleOn(position: number): string | undefined {
    const { branch, state } = this.ledger;
    const { marks, summaries, folded } = state.rules;
    const ids = exchangeAt(this.ledger, position).map((each) => branch.idAt(each));
    const naming = ids.flatMap((id) => this.#eventsById().get(id) ?? []);
    const isSummarized = naming.some(([, { event }]) => event.type === "summarized" && summaries.has(event.id));
    const mark = ids.map((id) => marks.get(id)).find(Boolean);
    return mark ?? (isSummarized ? "summarized" : ids.some((id) => folded.has(id)) ? "folded" : undefined);
  }

  #beforeCut(position: number, message: AgentMessage | undefined): Explanation {
    const { ledger } = this;
    const later = ledger.branch.cuts.filter((each) => each.position > position);
    // The text of a cut leaves at the next cut. A message leaves at the first cut that does not keep it.
    const cut = later.find((each) => !message || each.keptFrom > position);
    if (!cut && later[0]) {
      const verdict = "no longer sent: it reports the usage from before a compaction";
      const causes = happeningsAt(ledger, later[0].position);
      return { state: "not-sent", verdict, causes, waysBack: this.#readBack(position) };
    }
    const rule = this.#ruleOn(position);
    const isMarked = rule === "hidden" || rule === "removed";
    const opening = ledger.view.transcript.cut && this.#records()[0];
    const standIn = isMarked ? undefined : this.#standIn(position, opening && { name: opening.name, text: "" });
    const quoted = standIn?.whole ? "; the context's opening quotes its text in full" : "";
    return {
      state: "compacted",
      verdict: `before a compaction, and cannot be restored${quoted}`,
      causes: [...(rule ? this.#lastNaming(rule, position) : []), ...(cut ? happeningsAt(ledger, cut.position) : [])],
      standIn,
      waysBack: [...this.#readBack(position), "In Pi, /tree goes back to a point before the compaction."],
    };
  }
}
