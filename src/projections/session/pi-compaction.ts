import { CHARS_PER_TOKEN } from "../text.ts";

/** How Pi compacts by default. Where no model writes the summary, it is taken to be of a typical size. */
export const PI_COMPACTION = {
  reserveTokens: 16_384,
  keptTokens: 20_000,
  summaryTokens: 2000,
  instructionTokens: 350,
  /** Pi's summariser reads no more of a tool's result. */
  resultTokens: 2000 / CHARS_PER_TOKEN,
};

/** Where Pi starts to compact. Whatever the reserve, it finds nothing to compact in less than the tail that it keeps. */
export function thresholdOf(
  capacity: number,
  reserveTokens = PI_COMPACTION.reserveTokens,
  keptTokens = PI_COMPACTION.keptTokens,
): number {
  return Math.max(capacity - reserveTokens, Math.min(capacity, keptTokens));
}
