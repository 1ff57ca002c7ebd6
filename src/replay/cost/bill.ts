import type { AgentMessage } from "../../events/pi-types.ts";
import { blocksOf, contentOf, tokensOf } from "../../projections/session/messages.ts";
import type { View } from "../../projections/session/view.ts";
import { sum } from "../../projections/text.ts";
import { Requests } from "../requests.ts";

/** Dollars for a million tokens: a mid-priced model with Anthropic's cache terms. */
export const PRICES = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
export const CACHE_LIFE_MS = 300_000;
/** The cache finds a changed request's prefix only this many blocks from the end. */
const LOOKBACK_BLOCKS = 20;

function same(one: AgentMessage | undefined, other: AgentMessage | undefined): boolean {
  return one === other || (!!one && !!other && one.role === other.role && contentOf(one) === contentOf(other));
}

/** A provider's bill for input, with its prompt cache. */
export class Bill {
  usd = 0;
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
    const outOfReach = broken && sum(added, (message) => blocksOf(message).length) > LOOKBACK_BLOCKS;
    // The system prompt has a cache mark of its own.
    const hit = outOfReach ? Math.min(common, 1) : common;
    const cacheRead = nowMs - this.#sentMs <= CACHE_LIFE_MS ? (upTo[hit] as number) : 0;
    const cacheWrite = tokens - cacheRead;
    this.usd += (cacheRead * PRICES.cacheRead + cacheWrite * PRICES.cacheWrite) / 1e6;
    this.requests++;
    this.cacheBreaks += Number(broken);
    this.inputTokens += tokens;
    this.peakTokens = Math.max(this.peakTokens, tokens);
    this.#sentMs = nowMs;
    return { cacheRead, cacheWrite };
  }

  /** A summary call shares no cache with the conversation. */
  summary(inputTokens: number, outputTokens: number): void {
    this.summaries++;
    this.usd += (inputTokens * PRICES.input + outputTokens * PRICES.output) / 1e6;
  }
}
