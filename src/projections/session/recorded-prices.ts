import type { AssistantMessage } from "../../events/pi-types.ts";

type Usage = AssistantMessage["usage"];

/** What one call was billed, as the session recorded it. */
export interface Billed {
  /** All of the input, cached or not. */
  tokens: number;
  cacheRead: number;
  inputUsd: number;
  outputUsd: number;
}

/** Sessions get edited by hand, and some providers leave fields out. */
function amount(value: unknown): number {
  return Number.isFinite(value) ? Math.max(0, value as number) : 0;
}

export function billedOf(usage: Usage | undefined): Billed {
  const { input, cacheRead, cacheWrite, cost } = usage ?? {};
  return {
    tokens: amount(input) + amount(cacheRead) + amount(cacheWrite),
    cacheRead: amount(cacheRead),
    inputUsd: amount(cost?.input) + amount(cost?.cacheRead) + amount(cost?.cacheWrite),
    outputUsd: amount(cost?.output),
  };
}

/** Dollars for one token. */
type Rates = Record<"input" | "output" | "cached" | "uncached", number>;

/** Each model's prices, as its latest replies show them. A session saves costs, and no price list. */
export class PriceList {
  readonly #byModel = new Map<string, Partial<Rates>>();

  learn(model: string, { input, output, cacheRead, cacheWrite, cost }: Usage): void {
    const rates = this.#byModel.get(model) ?? {};
    const note = (kind: keyof Rates, usd: number, tokens: number): void => {
      if (tokens > 0) rates[kind] = usd / tokens;
    };
    note("input", amount(cost?.input), amount(input));
    note("output", amount(cost?.output), amount(output));
    note("cached", amount(cost?.cacheRead), amount(cacheRead));
    note("uncached", amount(cost?.input) + amount(cost?.cacheWrite), amount(input) + amount(cacheWrite));
    this.#byModel.set(model, rates);
  }

  /** `caches` says that a reply has been served from a cache. */
  of(model: string): Rates & { caches: boolean } {
    const { uncached = 0, input = uncached, output = 0, cached } = this.#byModel.get(model) ?? {};
    return { input, output, uncached, cached: cached ?? uncached, caches: cached !== undefined };
  }
}
