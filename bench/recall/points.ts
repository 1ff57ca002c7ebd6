// The places in a recording where recall is measured, and what each arm has in context there.
import { createHash } from "node:crypto";
import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { buildSessionContext, convertToLlm, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { LEDGER_TYPE } from "../../src/events/names.ts";
import type { AgentMessage } from "../../src/events/pi-types.ts";
import { type Block, blocksOf, isFailedReply, tokensOf } from "../../src/projections/session/messages.ts";
import { escaped } from "../../src/projections/terminal-text.ts";
import { sum } from "../../src/projections/text.ts";
import { turnsOf } from "../../src/replay/cost/recording.ts";
import { requestAfter } from "../../src/replay/cost/simulation.ts";
import { branchOf, openSession } from "../../src/replay/session.ts";

const REPLIES_AFTER = 10;
/** What the replay puts where a model would have written Pi's summary. */
const FILLER_SUMMARY = /(?:\d+ )?s{2000,}/g;

export const ARMS = ["summary", "ledger"] as const;
export type Arm = (typeof ARMS)[number];

export interface Point {
  /** Names the point's folder. It stays the same when the recording grows, or moves to another folder. */
  name: string;
  recording: string;
  /** Which of the recording's summaries it follows, from 1. */
  ordinal: number;
  transcript: string;
  contexts: Record<Arm, { text: string; tokens: number }>;
  /** The replay fell back on Pi's summary, which no model wrote here, so our arm knows less than it would live. */
  lacksSummary: boolean;
}

export function hashOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 10);
}

/** Reasoning is left out everywhere: providers differ in whether a model sees its own again. */
function renderBlock(block: Block): string[] {
  if (block.type === "thinking") return [];
  if (block.type !== "toolCall") return [block.type === "text" ? block.text : `[${block.type}]`];
  const inputs = Object.entries(block.arguments ?? {}).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return [`--- calls ${block.name}`, ...inputs];
}

const isSent = (message: AgentMessage): boolean => message.role !== "system" && !isFailedReply(message);

/** The messages as a provider gets them, as plain text. */
function render(messages: readonly AgentMessage[]): string {
  const rendered = convertToLlm(messages.filter(isSent)).map((message) => {
    const speaker =
      message.role === "toolResult" ? `${message.isError ? "error" : "result"} of ${message.toolName}` : message.role;
    return [`=== ${speaker} ===`, ...blocksOf(message).flatMap(renderBlock)].join("\n");
  });
  return escaped(stripVTControlCharacters(rendered.join("\n\n"))).toWellFormed();
}

function contextOf(messages: readonly AgentMessage[]): { text: string; tokens: number } {
  return { text: render(messages), tokens: sum(messages.filter(isSent), tokensOf) };
}

/** The branch up to the tenth reply after a summary, with that reply's results, unless another summary comes first. */
function entriesAt(branch: readonly SessionEntry[], summaryAt: number): SessionEntry[] | undefined {
  let replies = 0;
  let end = summaryAt + 1;
  for (const entry of branch.slice(end)) {
    const message = entry.type === "message" ? entry.message : undefined;
    if (entry.type === "compaction" || (replies === REPLIES_AFTER && message && message.role !== "toolResult")) break;
    if (message?.role === "assistant" && isSent(message) && blocksOf(message).length > 0) replies++;
    end++;
  }
  return replies === REPLIES_AFTER ? branch.slice(0, end) : undefined;
}

function isOurs(entry: SessionEntry): boolean {
  if (entry.type === "compaction") return LEDGER_TYPE in Object(entry.details);
  return "customType" in entry && entry.customType === LEDGER_TYPE;
}

function measured(entries: SessionEntry[], window: number): Omit<Point, "name" | "recording" | "ordinal"> {
  const turns = turnsOf(entries);
  const ours = contextOf(requestAfter(turns, { managed: true, capacity: window }));
  const text = ours.text.replace(FILLER_SUMMARY, "[missing]");
  return {
    transcript: render(turns.flatMap(({ inputs, reply, results }) => [...inputs, reply, ...results])),
    contexts: { summary: contextOf(buildSessionContext(entries).messages), ledger: { ...ours, text } },
    lacksSummary: text !== ours.text,
  };
}

/** One point for each summary on the last branch that has ten replies after it. Throws, with the reason, for none. */
export async function pointsOf(file: string, options: { window: number; firstOnly: boolean }): Promise<Point[]> {
  const session = await openSession(file);
  const branch = branchOf(session, undefined);
  const summaries = branch.filter((entry) => entry.type === "compaction" && entry.summary && !isOurs(entry));
  if (summaries.length === 0) throw new Error(`${file} has no summary to compare with.`);
  const followed = summaries.flatMap((summary, index) => {
    const entries = entriesAt(branch, branch.indexOf(summary));
    return entries ? [{ id: summary.id, ordinal: index + 1, entries }] : [];
  });
  if (followed.length === 0) throw new Error(`${file} has no summary with ${REPLIES_AFTER} replies after it.`);
  const stock = followed.filter(({ entries }) => !entries.some(isOurs));
  if (stock.length === 0) throw new Error(`${file} was recorded with this package at work, so it is no baseline.`);

  const recording = basename(file, ".jsonl");
  return stock.slice(0, options.firstOnly ? 1 : undefined).map(({ id, ordinal, entries }) => ({
    name: `${recording}-${ordinal}-${hashOf(`${session.header.id} ${id}`).slice(0, 4)}`,
    recording,
    ordinal,
    ...measured(entries, options.window),
  }));
}
