import { convertToLlm, findCutPoint, serializeConversation } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "../../events/pi-types.ts";
import { managedCompactionInput } from "../../projections/request/summarizer-input.ts";
import type { Ledger } from "../../projections/session/ledger.ts";
import { PI_COMPACTION } from "../../projections/session/pi-compaction.ts";
import { CHARS_PER_TOKEN, tokensOfText } from "../../projections/text.ts";
import type { Bill } from "./bill.ts";

const { summaryTokens, instructionTokens } = PI_COMPACTION;
const SUMMARY = "s".repeat(summaryTokens * CHARS_PER_TOKEN);

/** Pi's compaction, with Pi's own cut point and serialiser. It bills the calls; undefined means nothing to compact. */
export function summarizeAsPi(
  ledger: Ledger,
  keepRecent: number,
  bill: Bill,
): { text: string; firstKeptId: string } | undefined {
  const { branch, view } = ledger;
  const { items, cut } = view.transcript;
  const held = items.slice(cut ? 1 : 0);
  const entries = held.flatMap(({ position }) => branch.entries[position] ?? []);
  const {
    firstKeptEntryIndex: kept,
    turnStartIndex,
    isSplitTurn,
  } = findCutPoint(entries, 0, entries.length, keepRecent);
  if (kept === 0) return undefined;

  const between = (from: number, to: number): AgentMessage[] => held.slice(from, to).map((item) => item.message);
  const historyEnd = isSplitTurn ? turnStartIndex : kept;
  const input = managedCompactionInput(ledger, {
    messagesToSummarize: between(0, historyEnd),
    turnPrefixMessages: between(historyEnd, kept),
    fileOps: { read: new Set(), written: new Set(), edited: new Set() },
  });
  const ask = (messages: AgentMessage[], previous = ""): string => {
    if (messages.length === 0) return previous;
    bill.summary(
      tokensOfText(serializeConversation(convertToLlm(messages)) + previous) + instructionTokens,
      summaryTokens,
    );
    return `${bill.summaries} ${SUMMARY}`;
  };
  const text = ask(input.messagesToSummarize, input.previousSummary) + ask(input.turnPrefixMessages);
  return { text, firstKeptId: held[kept]?.id ?? "" };
}
