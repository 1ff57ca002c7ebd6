import type { AgentMessage } from "../../events/pi-types.ts";
import { blocksOf, contentOf, tokensOf } from "../../projections/session/messages.ts";
import type { View } from "../../projections/session/view.ts";
import { sum } from "../../projections/text.ts";
import { Requests } from "../requests.ts";
import { shows, type Turn } from "./recording.ts";

/** Dollars for a million tokens: a mid-priced model with Anthropic's cache terms. */
export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
export const CACHE_LIFE_MS = 300_000;
/** A call that reads a file again. */
const REREAD_CALL_TOKENS = 100;

/**
 * `lookback` is how many blocks from the end a changed request's prefix is still found. A `marked` cache is like
 * Anthropic's. An `automatic` one, like OpenAI's, finds any common prefix and adds nothing for writing.
 */
const CACHES = {
  marked: { prices: PRICES, lookback: 20 },
  automatic: { prices: { ...PRICES, cacheWrite: PRICES.input }, lookback: Number.POSITIVE_INFINITY },
};

export type CacheKind = keyof typeof CACHES;

function same(one: AgentMessage | undefined, other: AgentMessage | undefined): boolean {
  return one === other || (!!one && !!other && one.role === other.role && contentOf(one) === contentOf(other));
}

/** A provider's bill, with its prompt cache, and what the replies relied on that their requests lacked. */
export class Bill {
  /** For input and summaries. */
  usd = 0;
  outputUsd = 0;
  /** For reading again the files of blind edits, as a live model would: once for each file between two cache breaks. */
  rereadUsd = 0;
  edits = 0;
  blindEdits = 0;
  requests = 0;
  /** Requests that do not extend the one before. */
  cacheBreaks = 0;
  summaries = 0;
  inputTokens = 0;
  peakTokens = 0;
  readonly #requests = new Requests();
  /** The tokens of the latest request's first n messages. */
  readonly #upTo = [0];
  #sentMs = Number.NEGATIVE_INFINITY;

  readonly #cache: (typeof CACHES)[CacheKind];
  readonly #reread = new Set<string | undefined>();

  constructor(cache: CacheKind = "marked") {
    this.#cache = CACHES[cache];
  }

  get prices(): typeof PRICES {
    return this.#cache.prices;
  }

  get lastRequest(): readonly AgentMessage[] {
    return this.#requests.messages;
  }

  /** Sends this view's request, and gives the provider's counts. */
  request(view: View, nowMs: number): { cacheRead: number; cacheWrite: number } {
    const previous = this.#requests.messages;
    const previousCount = previous.length;
    let common = this.#requests.next(view);
    const { messages } = this.#requests;
    while (common < previousCount && same(previous[common], messages[common])) common++;

    const upTo = this.#upTo;
    const added = messages.slice(common);
    upTo.length = common + 1;
    for (const message of added) upTo.push((upTo.at(-1) as number) + tokensOf(message));
    const tokens = upTo.at(-1) as number;

    const broken = common < previousCount;
    const outOfReach = broken && sum(added, (message) => blocksOf(message).length) > this.#cache.lookback;
    // The system prompt has a cache mark of its own.
    const hit = outOfReach ? Math.min(common, 1) : common;
    const cacheRead = nowMs - this.#sentMs <= CACHE_LIFE_MS ? (upTo[hit] as number) : 0;
    const cacheWrite = tokens - cacheRead;
    this.usd += (cacheRead * PRICES.cacheRead + cacheWrite * this.prices.cacheWrite) / 1e6;
    this.requests++;
    this.cacheBreaks += Number(broken);
    if (broken) this.#reread.clear();
    this.inputTokens += tokens;
    this.peakTokens = Math.max(this.peakTokens, tokens);
    this.#sentMs = nowMs;
    return { cacheRead, cacheWrite };
  }

  /** Takes the reply to the latest request. */
  reply({ reply, edits }: Turn): void {
    const { prices, lastRequest } = this;
    this.outputUsd += (tokensOf(reply) * prices.output) / 1e6;
    this.edits += edits.length;
    for (const { path, sourceTokens } of edits.filter(({ text }) => !shows(lastRequest, text))) {
      this.blindEdits++;
      if (this.#reread.has(path)) continue;
      this.#reread.add(path);
      const request = (this.#upTo.at(-1) as number) * prices.cacheRead + REREAD_CALL_TOKENS * prices.output;
      this.rereadUsd += (request + sourceTokens * prices.cacheWrite) / 1e6;
    }
  }

  /** A summary call shares no cache with the conversation. */
  summary(inputTokens: number, outputTokens: number): void {
    this.summaries++;
    this.usd += (inputTokens * PRICES.input + outputTokens * PRICES.output) / 1e6;
  }
}
