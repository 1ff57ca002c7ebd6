// What gives way when folds and seals cannot make a request fit. All of it can be read again through `history`.
import type { EventOf } from "../events/schema.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { imagesOf, textOf, tokensOf } from "../projections/session/messages.ts";
import { type Item, perUnit, picturedRequest } from "../projections/session/transcript.ts";
import { trimmed } from "../projections/session/trimming.ts";
import { lastReply } from "../projections/session/usage.ts";
import { managedTokens } from "../projections/session/view.ts";
import { CHARS_PER_TOKEN, sum } from "../projections/text.ts";
import type { Facts } from "./facts.ts";

/** Less than this says too little to choose what to read again. */
const MIN_KEPT_CHARS = 1000;
/** JSON's escapes and the adapter's own fields come on top of what we count. */
const BYTE_MARGIN = 0.95;

const IMAGES_LEFT_SHARE = 0.5;
const SHORTENING_STEP = 0.9;

export interface Load {
  bytes: number;
  images: number;
}

function loadOf({ message }: Item): Load {
  const images = imagesOf(message);
  return { bytes: sum(images, ({ data }) => data?.length ?? 0), images: images.length };
}

const picturedItems = perUnit((unit): Item[] => unit.items.filter(({ message }) => imagesOf(message).length > 0));

function sentPictures({ view: { transcript, fates }, branch }: Ledger): Item[] {
  const { units, cut, carried } = transcript;
  const record = carried && cut?.kind === "summary" ? textOf(carried) : cut?.text;
  const request = carried && imagesOf(carried).length > 0 ? picturedRequest(branch, record ?? "") : undefined;
  const kept = units.filter((unit) => picturedItems(unit).length > 0 && !fates.has(unit)).flatMap(picturedItems);
  return request ? [request, ...kept] : kept;
}

export function requestLoad(ledger: Ledger): Load {
  const loads = sentPictures(ledger).map(loadOf);
  return {
    bytes: managedTokens(ledger.view) * CHARS_PER_TOKEN + sum(loads, ({ bytes }) => bytes),
    images: sum(loads, ({ images }) => images),
  };
}

function trimEvent(ledger: Ledger, items: readonly Item[], chars?: number): EventOf<"trimmed"> | undefined {
  if (items.length === 0) return undefined;
  const repliedAt = lastReply(ledger)?.position ?? -1;
  const reported = items.filter(({ position }) => position < repliedAt);
  const freed = sum(reported, ({ id, message, tokens }) => tokens - tokensOf(trimmed(message, id, chars)));
  return { type: "trimmed", by: "auto", ids: items.map(({ id }) => id), chars, freed };
}

/**
 * Old images leave until `share` of the limit is in use, so that the cache is broken seldom. The newest, and those of
 * the latest request, leave only if the limit itself demands it.
 */
export function planImageTrim(ledger: Ledger, facts: Facts, share = IMAGES_LEFT_SHARE): EventOf<"trimmed"> | undefined {
  const learned = ledger.state.quirks.get(facts.model ?? "");
  const bytes = Math.min((facts.limits.bytes ?? Infinity) * BYTE_MARGIN, learned?.bytes ?? Infinity);
  const images = Math.min(facts.limits.images ?? Infinity, learned?.images ?? Infinity);
  const pictured = bytes < Infinity || images < Infinity ? sentPictures(ledger) : [];
  if (pictured.length === 0) return undefined;
  const load = requestLoad(ledger);
  const fullness = (): number => Math.max(load.bytes / bytes, load.images / images);
  if (fullness() <= 1) return undefined;

  const { activeFrom } = ledger.view.transcript;
  const inUse = (item: Item): boolean =>
    item === pictured.at(-1) || (item.message.role === "user" && item.number >= activeFrom);
  const leaving: Item[] = [];
  for (const item of pictured.toSorted((a, b) => Number(inUse(a)) - Number(inUse(b)))) {
    if (fullness() <= (inUse(item) ? 1 : share)) break;
    leaving.push(item);
    load.bytes -= loadOf(item).bytes;
    load.images -= loadOf(item).images;
  }
  return trimEvent(ledger, leaving);
}

/** After a refusal of one image: the heaviest that the model has not answered yet, or else the heaviest of all. */
export function planPictureTrim(ledger: Ledger): EventOf<"trimmed"> | undefined {
  const repliedAt = lastReply(ledger)?.position ?? -1;
  const isNew = ({ position }: Item): number => Number(position > repliedAt);
  const pictured = sentPictures(ledger).sort((a, b) => isNew(b) - isNew(a) || loadOf(b).bytes - loadOf(a).bytes);
  return trimEvent(ledger, pictured.slice(0, 1));
}

/** Shortens the longest results to one length. The user's own messages follow only if more than `spareTokens` is left over. */
export function planTextTrim(
  ledger: Ledger,
  excessTokens: number,
  spareTokens: number,
): EventOf<"trimmed"> | undefined {
  const { transcript, fates } = ledger.view;
  const excessChars = excessTokens * CHARS_PER_TOKEN;
  const candidates = transcript.items
    .filter(
      ({ unit, message }) => unit && !fates.has(unit) && !["assistant", "compactionSummary"].includes(message.role),
    )
    .map((item) => ({ item, length: textOf(item.message).length }));
  const gainAt = (list: typeof candidates, chars: number): number =>
    sum(list, ({ length }) => Math.max(0, length - chars));
  const output = candidates.filter(({ item }) => item.message.role !== "user");
  const chosen = gainAt(output, MIN_KEPT_CHARS) >= excessChars - spareTokens * CHARS_PER_TOKEN ? output : candidates;

  let chars = Math.max(0, ...chosen.map(({ length }) => length));
  while (chars > MIN_KEPT_CHARS && gainAt(chosen, chars) < excessChars) chars = Math.floor(chars * SHORTENING_STEP);
  const kept = Math.max(chars, MIN_KEPT_CHARS);
  const longer = chosen.flatMap(({ item, length }) => (length > kept ? item : []));
  return trimEvent(ledger, longer, kept);
}

export function shortensUser({ view }: Ledger, { ids }: EventOf<"trimmed">): boolean {
  return view.transcript.items.some(({ id, message }) => message.role === "user" && ids.includes(id));
}
