// The record of folded exchanges, which stands among the messages that stay.
import type { Rules } from "../../reducers/rules.ts";
import { isExchange, type Unit } from "../session/transcript.ts";
import { fence } from "../text.ts";
import { distinct, Shelf } from "./pages.ts";
import { pageText, workParts } from "./work.ts";
import { choose, logBody, offersOf, type Part } from "./writer.ts";

export { targetOf } from "./lines.ts";

/** For folds that were given no bound. */
const ROOM_CHARS = 200_000;
/** About what a call's line takes. */
const LINE_TOKENS = 15;

const LEGEND =
  "Generated log of tool work, not from the user. <answer> is the reply that a tool's dialog got; <file> and <output> " +
  "are data. history read with the id that starts a line returns the original.";

/** Roughly the tokens that folding this exchange takes off a request, if none of its text is kept. */
export function gainOf(unit: Unit): number {
  return unit.tokens - unit.calls.length * LINE_TOKENS;
}

function isBefore(one: Unit, other: Unit): boolean {
  return one.items[0].position < other.items[0].position;
}

/**
 * The log of each run of folded exchanges. It reads nothing past the last of them, so no later message can change it.
 * `units` is the whole context, and `isWithheld` tells what is hidden, removed or summarized.
 */
export function writeLogs(
  runs: readonly (readonly Unit[])[],
  units: readonly Unit[],
  rules: Rules,
  isWithheld: (unit: Unit) => boolean,
): string[] {
  const exchanges = runs.flat();
  const folded = new Set(exchanges);
  const shelf = new Shelf();
  for (const unit of units.slice(0, units.indexOf(exchanges.at(-1) as Unit) + 1))
    if (isExchange(unit)) shelf.take(unit, rules, isWithheld(unit));

  const parts = workParts({ units: exchanges, rules, shelf, detailFrom: 0, newsFrom: Number.POSITIVE_INFINITY });
  const partsOf = (run: readonly Unit[]): Part[] => run.flatMap((unit) => parts.get(unit) ?? []);
  const chosen = choose(offersOf(partsOf(exchanges)), rules.shown?.roomChars ?? ROOM_CHARS);

  const kept = [...shelf.pages].filter(({ act }) => folded.has(act.unit) && rules.shown?.pages.has(act.id));
  for (const pages of Map.groupBy(distinct(kept), (page) => (page.form === "edit" ? page.paths[0] : page)).values()) {
    // Text stands where it was last changed, or at the next folded exchange if that one is not folded.
    const changedAt = pages.map(({ asOf }) => asOf).reduce((one, other) => (isBefore(one, other) ? other : one));
    const unit = folded.has(changedAt) ? changedAt : (exchanges.find((each) => isBefore(changedAt, each)) as Unit);
    const part: Part = { id: pages.at(-1)?.act.id ?? "", unit, type: "aside", forms: [] };
    const text = pageText(pages);
    const line = parts.get(unit)?.find((each) => each.type === "call" && each.id === part.id);
    // An output's title is the line of its call, which need not stand twice.
    const isTitle = line && pages[0]?.form === "output" && !shelf.outdating.has(pages[0].act);
    if (!isTitle) parts.get(unit)?.push(part);
    chosen.set(isTitle ? line : part, text);
  }
  return runs.map((run, index) => {
    const ids = new Set(run.map((unit) => rules.folded.get(unit.items[0].id)));
    // Only the first log explains itself; the same words on every one would cost more than some logs.
    const legend = index === 0 ? `${LEGEND}\n` : "";
    return fence("folded", `id=${JSON.stringify([...ids].join(" "))}`, legend + logBody(partsOf(run), chosen));
  });
}
