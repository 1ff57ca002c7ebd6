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

const CUT_NAMES = { summary: "Pi's summary", brief: "the brief", seal: "the seal" };

/** Every record in the present context, oldest first. */
export function recordsOf({ view }: Ledger): StandInText[] {
  const { cut, carried, units } = view.transcript;
  const opening = cut && units[0] && !view.fates.has(units[0]);
  const rules = [...Map.groupBy(view.standIns, (each) => each.message)].map(([message, parts]) => ({
    name: `${parts[0]?.kind === "folded" ? "log" : "summary"} ${parts.map((part) => part.ruleId).join(" ")}`,
    text: textOf(message),
  }));
  return [
    ...(opening ? [{ name: CUT_NAMES[cut.kind], text: cut.text }] : []),
    ...(opening && carried ? [{ name: "the text after Pi's summary", text: textOf(carried) }] : []),
    ...rules,
  ];
}

/** The positions of the messages that a line names by id. */
export function originalsIn(ledger: Ledger, line: string): number[] {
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

/** Where each exchange or other message starts that is no longer in the context at all, oldest first. */
export function leftBehind(ledger: Ledger): number[] {
  const { branch, view } = ledger;
  const held = new Set(view.transcript.items.map((item) => item.position));
  const end = Math.max(branch.clearedAt, view.transcript.cut?.position ?? 0);
  return Array.from({ length: end }, (_, position) => position).filter((position) => {
    const message = held.has(position) ? undefined : historyMessage(ledger, position);
    return message && message.role !== "system" && message.role !== "toolResult" && !isGenerated(message);
  });
}

/** Each passage runs from a line that names a message up to the next such line. */
function passagesIn(ledger: Ledger, { name, text }: StandInText): [position: number, passage: StandInText][] {
  let passage = { name, text: "" };
  return text.split("\n").flatMap((line) => {
    const named = originalsIn(ledger, line);
    if (named.length > 0) passage = { name, text: line };
    else if (!/^<\/[\w-]+>$/.test(line)) passage.text += `\n${line}`;
    return named.map((position): [number, StandInText] => [position, passage]);
  });
}

/** What the records first say of each message that they name. */
export function passagesOf(ledger: Ledger): Map<number, StandInText> {
  return new Map(
    recordsOf(ledger)
      .flatMap((record) => passagesIn(ledger, record))
      .reverse(),
  );
}
