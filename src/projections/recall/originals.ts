// The way between a record and the messages that it stands for. It goes by entry ids, whatever the record's wording.
import type { Ledger } from "../session/ledger.ts";
import { callsOf, isGenerated, textOf } from "../session/messages.ts";
import { historyMessage } from "./history.ts";

/** Text that the model is given in place of messages. */
export interface StandInText {
  /** Such as "log f3" or "the seal". */
  name: string;
  text: string;
}

/** What the text of each kind of cut is called in a sentence, and as a heading. */
export const CUT_WORDS = {
  brief: { name: "the brief", title: "The brief that opened this window" },
  seal: { name: "the seal", title: "The seal that stands for earlier work" },
  summary: { name: "Pi's summary", title: "Pi's summary of earlier work" },
};

/** Every record in the present context, oldest first. */
export function recordsOf({ view }: Ledger): StandInText[] {
  const { cut, carried, units } = view.transcript;
  const opening = cut && units[0] && !view.fates.has(units[0]);
  const rules = [...Map.groupBy(view.standIns, (each) => each.message)].map(([message, parts]) => {
    const ids = new Set([parts[0]?.ruleId, parts.at(-1)?.ruleId]);
    return { name: `${parts[0]?.kind === "folded" ? "log" : "summary"} ${[...ids].join("…")}`, text: textOf(message) };
  });
  return [
    ...(opening ? [{ name: CUT_WORDS[cut.kind].name, text: cut.text }] : []),
    ...(opening && carried ? [{ name: "the text after Pi's summary", text: textOf(carried) }] : []),
    ...rules,
  ];
}

/** The positions of the messages that a line names by id. */
function positionsIn(ledger: Ledger, line: string): number[] {
  const { branch } = ledger;
  const words = line.match(/[\w-]+/g) ?? [];
  // A hyphen may be part of an id, or join the two ends of a range.
  const ids = words.flatMap((word) => (branch.positionOf(word) === undefined ? word.split("-") : word));
  const positions = ids.flatMap((id) => branch.positionOf(id) ?? []);
  return [...new Set(positions)].filter((position) => historyMessage(ledger, position));
}

/** The positions of a reply and its results, from any one of them. Any other message stands alone. */
export function exchangeAt(ledger: Ledger, position: number): number[] {
  const { branch } = ledger;
  const isResult = historyMessage(ledger, position)?.role === "toolResult";
  const first = isResult ? branch.lastOfRole("assistant", position) : position;
  const reply = historyMessage(ledger, first);
  const calls = reply ? callsOf(reply).length : 0;
  const positions = [first];
  for (let next = first + 1; next < branch.entries.length && positions.length <= calls; next++) {
    const role = historyMessage(ledger, next)?.role;
    if (role === "assistant" || role === "user") break;
    if (role === "toolResult") positions.push(next);
  }
  return positions.includes(position) ? positions : [position];
}

/** Messages that a record names: one, or when `to` is later than `from`, all from one to the other. */
export interface Originals {
  from: number;
  to: number;
}

/** A line that names just two messages, of different exchanges, counts the calls from one to the other. */
export function originalsIn(ledger: Ledger, line: string): Originals[] {
  const positions = positionsIn(ledger, line);
  const [from = 0, to = 0] = positions;
  const isRange =
    positions.length === 2 &&
    from < to &&
    line.startsWith(ledger.branch.idAt(from)) &&
    !exchangeAt(ledger, from).includes(to);
  return isRange ? [{ from, to }] : positions.map((position) => ({ from: position, to: position }));
}

/** Where each exchange or other message of the conversation starts, within these positions. */
export function stepsIn(ledger: Ledger, { from, to }: Originals): number[] {
  const [first = from] = exchangeAt(ledger, from);
  return Array.from({ length: to + 1 - first }, (_, index) => first + index).filter((position) => {
    const message = historyMessage(ledger, position);
    return message && message.role !== "system" && message.role !== "toolResult" && !isGenerated(message);
  });
}

/** The steps that are no longer in the context at all, oldest first. */
export function leftBehind(ledger: Ledger): number[] {
  const { branch, view } = ledger;
  const held = new Set(view.transcript.items.map((item) => item.position));
  const end = Math.max(branch.clearedAt, view.transcript.cut?.position ?? 0);
  return stepsIn(ledger, { from: 0, to: end - 1 }).filter((position) => !held.has(position));
}

/** What a record says of a message: from a line that names it up to the next line that names another. */
export interface Passage extends StandInText {
  /** It quotes the message, or some of it, inside a tag. */
  quotes: boolean;
}

function passagesIn(ledger: Ledger, { name, text }: StandInText): [position: number, passage: Passage][] {
  let passage = { name, text: "", quotes: false };
  return text.split("\n").flatMap((line) => {
    const named = originalsIn(ledger, line);
    if (named.length > 0) passage = { name, text: line, quotes: false };
    else if (/^<\w[\w-]*>$/.test(line)) passage.quotes = true;
    else if (!/^<\/[\w-]+>$/.test(line)) passage.text += `\n${line}`;
    const positions = named.flatMap((each) => (each.from === each.to ? each.from : stepsIn(ledger, each)));
    return positions.map((position): [number, Passage] => [position, passage]);
  });
}

/** The longest passage on each message that the records name. */
export function passagesOf(ledger: Ledger): Map<number, Passage> {
  const all = recordsOf(ledger).flatMap((record) => passagesIn(ledger, record));
  return new Map(all.sort(([, one], [, other]) => one.text.length - other.text.length));
}
