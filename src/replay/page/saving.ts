import { dollars, type Savings, savingWords } from "../../projections/session/savings.ts";
import { count, formatNumber } from "../../projections/text.ts";

/** The answer to "What did I save?", then the figures behind it. */
export function savingLines(savings: Savings, countsAreRecorded: boolean): string[] {
  const { requests, usd, stockUsd, peakTokens, stockPeakTokens, unpricedRequests } = savings;
  if (!countsAreRecorded) return ["Not known", "No reply in this session has a count of its tokens."];
  if (requests === 0) {
    return ["Nothing: this ran without the package", "pi-ledger estimate tells what it would have saved."];
  }
  const answer = savingWords(savings).replace(/^./, (first) => first.toUpperCase());
  const unpriced = unpricedRequests > 0 ? `, besides ${count(unpricedRequests, "request")} with no price` : "";
  return [
    answer,
    stockUsd > 0
      ? `Input cost ${dollars(usd)} instead of about ${dollars(stockUsd)}${unpriced}.`
      : "The model lists no prices.",
    `Largest request: ${formatNumber(peakTokens)} tokens instead of ${formatNumber(stockPeakTokens)}.`,
  ];
}
