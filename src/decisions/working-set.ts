// Which text stays in the logs when the exchanges that brought it fold.
import { HISTORY } from "../events/names.ts";
import type { EventOf } from "../events/schema.ts";
import { type Act, actsOf, callKeyOf } from "../projections/record/acts.ts";
import { distinct, type Page, Shelf } from "../projections/record/pages.ts";
import { instructionsAmong } from "../projections/record/requests.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { invocationsOf } from "../projections/session/messages.ts";
import { isExchange, perUnit, type Transcript, type Unit } from "../projections/session/transcript.ts";
import { sentUnits, type View } from "../projections/session/view.ts";
import { sum, tokensOfText } from "../projections/text.ts";

/**
 * The chance that text is needed again falls with its age, while carrying it costs by its size. So it stays while its
 * age in exchanges, times the square root of its tokens, is under this. A model that reads a file in parts mostly reads
 * again before it edits, while it goes back to its own edits from memory.
 */
const LIFE: Record<Page["form"], number> = { whole: 1300, part: 600, output: 1200, edit: 4000 };
/** A file that has been changed is likelier to be changed again. */
const CHANGED_FACTOR = 2;
/** Work on one part of a file takes this share off the age of its other parts. */
const RENEWAL_SHARE = 0.5;
/** Fetching a short answer twice says nothing about whether it is needed. */
const MIN_REFETCH_CHARS = 1000;
/** What a page's title and fence take. */
const PAGE_TOKENS = 25;

const shelves = new WeakMap<Transcript, { shelf: Shelf; inputs: unknown[]; units: number; lastSize: number }>();

/** The current text of the whole context. A fold changes none of it, so each exchange is mostly read only once. */
export function shelfOf({ transcript, rules, fates }: View): Shelf {
  const { units } = transcript;
  const inputs = [rules.marks, rules.summaries, rules.observed, rules.surroundings];
  const known = shelves.get(transcript);
  const stands =
    known?.inputs.every((input, index) => input === inputs[index]) &&
    units[known.units - 1]?.items.length === known.lastSize;
  const { shelf, units: taken } = known && stands ? known : { shelf: new Shelf(), units: 0 };
  for (const unit of units.slice(taken).filter(isExchange))
    shelf.take(unit, rules, (fates.get(unit)?.kind ?? "folded") !== "folded");
  shelves.set(transcript, { shelf, inputs, units: units.length, lastSize: units.at(-1)?.items.length ?? 0 });
  return shelf;
}

/** The pages that the logs show, less those that have gone out of date since. */
export function shownPages(view: View): Page[] {
  return [...shelfOf(view).pages].filter(({ act }) => view.rules.shown?.pages.has(act.id));
}

/** The most that folding could take off a request. */
export function toolWorkTokens(view: View): number {
  const logs = sum(view.standIns, ({ kind, tokens }) => (kind === "folded" ? tokens : 0));
  return logs + sum(sentUnits(view), (unit) => (isExchange(unit) ? unit.tokens : 0));
}

export function tokensOfPage({ text }: Page): number {
  return tokensOfText(text) + PAGE_TOKENS;
}

/** The share of its life that a page has used up. Only a file's text has one: a log says what came of the rest. */
function wearOf(shelf: Shelf, page: Page): number {
  const { act, form, files, usedAt } = page;
  if (form === "output" && (act.kind === "happened" || !act.files.some(({ how }) => how === "printed"))) return 1;
  let fileUsedAt = usedAt;
  let life = LIFE[form];
  for (const file of files) {
    fileUsedAt = Math.max(fileUsedAt, file.usedAt);
    if (file.changed) life = LIFE[form] * CHANGED_FACTOR;
  }
  const age = shelf.steps - usedAt - (fileUsedAt - usedAt) * RENEWAL_SHARE;
  return (age * Math.sqrt(tokensOfPage(page))) / life;
}

export interface Rooms {
  instructionTokens: number;
  textTokens: number;
}

/** The pages to show once `isFolded` holds: instructions, then what has most of its life left. */
export function workingSet(ledger: Ledger, isFolded: (unit: Unit) => boolean, rooms: Rooms): Page[] {
  const { view, branch } = ledger;
  const shelf = shelfOf(view);
  const pages = [...shelf.pages];
  const instructions = instructionsAmong(branch, view.rules, pages);
  const alive = pages.filter((page) => wearOf(shelf, page) < 1 || instructions.has(page));
  const left = { ...rooms };
  return distinct(alive)
    .filter((page) => isFolded(page.act.unit))
    .reverse()
    .map((page) => ({ page, wear: instructions.has(page) ? 0 : wearOf(shelf, page) }))
    .sort((a, b) => a.wear - b.wear)
    .map(({ page }) => page)
    .filter((page) => {
      const room =
        instructions.has(page) && tokensOfPage(page) <= left.instructionTokens ? "instructionTokens" : "textTokens";
      if (tokensOfPage(page) > left[room]) return false;
      left[room] -= tokensOfPage(page);
      return true;
    });
}

/** A fold that was asked for keeps only instructions; and not even those of one exchange that was picked out. */
export function shownOnRequest(ledger: Ledger, units: readonly Unit[]): EventOf<"folded">["shown"] {
  const { shown } = ledger.view.rules;
  const rooms = { instructionTokens: Number.POSITIVE_INFINITY, textTokens: 0 };
  const added = units.length > 1 ? workingSet(ledger, (unit) => units.includes(unit), rooms) : [];
  if (added.length === 0) return undefined;
  return { ...shown, pages: [...new Set([...(shown?.pages ?? []), ...added.map(({ act }) => act.id)])] };
}

const foldedFetches = new WeakMap<View, Map<string, Act[]>>();

function isLongFetch({ kind, output = "" }: Act): boolean {
  return kind !== "file" && output.length >= MIN_REFETCH_CHARS;
}

const readsHistory = perUnit(({ items }) =>
  items.some(({ message }) =>
    invocationsOf(message).some((call) => call.name === HISTORY && call.arguments?.item_id !== undefined),
  ),
);

/** The long fetches that have folded, by call. */
function foldedFetchesOf(view: View): Map<string, Act[]> {
  const known = foldedFetches.get(view);
  if (known) return known;
  const folded = view.standIns.flatMap(({ kind, units }) => (kind === "folded" ? units : []));
  const byCall = Map.groupBy(folded.flatMap((unit) => actsOf(unit, view.rules)).filter(isLongFetch), callKeyOf);
  foldedFetches.set(view, byCall);
  return byCall;
}

/** Whether the exchange brought back something that had been folded. File text has a rule of its own. */
export function fetchesAgain(view: View, unit: Unit): boolean {
  const byCall = foldedFetchesOf(view);
  const repeats = (act: Act): boolean =>
    isLongFetch(act) && !!byCall.get(callKeyOf(act))?.some(({ output }) => output?.length === act.output?.length);
  return readsHistory(unit) || actsOf(unit, view.rules).some(repeats);
}
