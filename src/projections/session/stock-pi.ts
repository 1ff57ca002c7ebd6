// Works out, from a session's own record, what stock Pi would have paid for the same conversation.

import { decode } from "../../events/codec.ts";
import { MANAGE_CONTEXT, OUR_TOOLS } from "../../events/names.ts";
import type { AgentMessage, AssistantMessage, SessionEntry } from "../../events/pi-types.ts";
import type { LedgerEvent } from "../../events/schema.ts";
import { tokensOfText } from "../text.ts";
import { savedMessage, timeOf } from "./branch.ts";
import { callsOf, isFailedReply, isGenerated, tokensOf } from "./messages.ts";
import { PI_COMPACTION, thresholdOf } from "./pi-compaction.ts";
import { type Billed, billedOf, type PriceList } from "./recorded-prices.ts";
import { growthOf, MAX_RATIO } from "./usage.ts";

/** For a session that does not say what its model's capacity was. */
export const ASSUMED_CAPACITY = 200_000;
const SHORTEST_CACHE_LIFE_MS = 300_000;
/** Our skill's lines in the system prompt. */
const SKILL_TOKENS = 120;

/** One call to a model, as it was billed and as it would have been in stock Pi. Replies' own text is left out. */
export interface Charge {
  /** The entry that records the call. */
  id: string;
  timeMs: number;
  /** A request of the conversation, as against a summary or a refresh of the cache. */
  isRequest: boolean;
  /** Input, in the provider's tokens. */
  tokens: number;
  /** 0 for a call that stock Pi would not have made. */
  stockTokens: number;
  usd: number;
  stockUsd: number;
}

/** Sizes are in the provider's tokens, unless they are said to be estimates. */
export const START = {
  /** The last request, as it was sent and as stock Pi would hold it. */
  sent: 0,
  stock: 0,
  /** How much of `stock` is in its prompt cache. */
  stockCached: 0,
  model: "",
  cacheUsedMs: 0,
  /** The longest pause that the cache has been seen to survive. */
  cacheLifeMs: SHORTEST_CACHE_LIFE_MS,
  compactAt: thresholdOf(ASSUMED_CAPACITY),
  compactAtIsRecorded: false,
  /** Estimates of what has come since the last request: the conversation's own, and what only this package adds. */
  added: 0,
  addedByUs: 0,
  /** We changed the context since the last request, so its growth cannot be read from the provider's counts. */
  rewritten: false,
  /** Estimates of our tool declarations, of Pi's system prompt, and of the conversation that stock Pi holds. */
  declared: 0,
  system: 0,
  held: 0,
  heldForSummary: 0,
  /** The same growth, as reported and as estimated. They give provider tokens for each estimated one. */
  reportedGrowth: 0,
  estimatedGrowth: 0,
  /** What stock Pi has spent on a summary since its last request. */
  summaryUsd: 0,
  packageSeen: false,
};

export type Walk = typeof START;

function ratioOf({ reportedGrowth, estimatedGrowth }: Walk): number {
  return Math.min(MAX_RATIO, Math.max(1, reportedGrowth / Math.max(1, estimatedGrowth)));
}

function isOurs(message: AgentMessage): boolean {
  if (message.role === "toolResult") return OUR_TOOLS.includes(message.toolName);
  const calls = callsOf(message);
  return isGenerated(message) || (calls.length > 0 && calls.every((call) => OUR_TOOLS.includes(call.name)));
}

function takeSystemMessage(walk: Walk, message: Extract<AgentMessage, { role: "system" }>): void {
  const ours = (message.toolsAdded ?? []).filter((tool) => OUR_TOOLS.includes(tool.name));
  const skill = message.sections?.skills?.includes("<name>context-management</name>") ? SKILL_TOKENS : 0;
  const declared = ours.length > 0 ? tokensOfText(JSON.stringify(ours)) + skill : 0;
  // A later system message mostly takes the place of what an earlier one said.
  walk.system = Math.max(walk.system, tokensOf(message) - declared);
  if (declared > walk.declared) {
    walk.addedByUs += declared - walk.declared;
    walk.declared = declared;
    walk.packageSeen = true;
  }
  // Without the package, what its rules took out is sent again.
  walk.rewritten ||= message.toolsRemoved?.some((tool) => tool.name === MANAGE_CONTEXT) ?? false;
}

function takeMessage(walk: Walk, message: AgentMessage): void {
  if (message.role === "system") takeSystemMessage(walk, message);
  else if (isOurs(message)) walk.addedByUs += tokensOf(message);
  else {
    const tokens = tokensOf(message);
    walk.added += tokens;
    walk.held += tokens;
    walk.heldForSummary += message.role === "toolResult" ? Math.min(tokens, PI_COMPACTION.resultTokens) : tokens;
  }
}

/** Leaves stock Pi with a summary and the newest messages. Gives an estimate of that context. */
function keepTail(walk: Walk): number {
  const kept = Math.min(walk.held, PI_COMPACTION.keptTokens, walk.compactAt / 2);
  walk.heldForSummary = (walk.heldForSummary * kept) / Math.max(1, walk.held) + PI_COMPACTION.summaryTokens;
  walk.held = kept + PI_COMPACTION.summaryTokens;
  walk.stockCached = 0;
  return walk.system + walk.held;
}

/** A summary that only stock Pi would have written. */
function compactStock(walk: Walk, prices: PriceList): void {
  const { summaryTokens, instructionTokens } = PI_COMPACTION;
  const { input, output } = prices.of(walk.model);
  const readable = walk.heldForSummary;
  walk.stock = Math.min(walk.stock, keepTail(walk) * ratioOf(walk));
  const read = readable - (walk.heldForSummary - summaryTokens) + instructionTokens;
  walk.summaryUsd += read * ratioOf(walk) * input + summaryTokens * output;
}

function takeEvent(walk: Walk, event: LedgerEvent, prices: PriceList): void {
  walk.packageSeen = true;
  if (event.type === "folded" && event.compactAt) {
    Object.assign(walk, { compactAt: event.compactAt, compactAtIsRecorded: true });
  } else if (event.type === "noticed" && !walk.compactAtIsRecorded) {
    walk.compactAt = thresholdOf(event.cap);
  }
  if (event.type === "carried") walk.addedByUs += growthOf(event);
  else walk.rewritten ||= growthOf(event) !== 0 || ["rolled_over", "anchored", "sealed"].includes(event.type);
  // The user's /compact would have run in stock Pi too.
  if (event.type === "rolled_over" && event.reason === "compact") compactStock(walk, prices);
}

/** Whether stock Pi's request would have found its cache. Ours shows that, unless we had changed the context. */
function cacheWasWarm(walk: Walk, { cacheRead }: Billed, model: string, startedMs: number, prices: PriceList): boolean {
  const pauseMs = startedMs - walk.cacheUsedMs;
  if (walk.sent > 0 && cacheRead >= walk.sent / 2) {
    walk.cacheLifeMs = Math.max(walk.cacheLifeMs, pauseMs);
    return true;
  }
  return walk.rewritten && model === walk.model && prices.of(model).caches && pauseMs <= walk.cacheLifeMs;
}

function growStock(walk: Walk, sent: number): void {
  // The host or another extension emptied the context, and would have done so without us.
  if (!walk.rewritten && sent < walk.sent / 2 && walk.stock > walk.sent) {
    Object.assign(walk, { sent: 0, stock: 0, addedByUs: walk.declared, held: walk.added, heldForSummary: walk.added });
  }
  if (!walk.rewritten && walk.sent > 0 && sent > walk.sent) {
    walk.reportedGrowth += sent - walk.sent;
    walk.estimatedGrowth += walk.added + walk.addedByUs;
  }
  const growth = walk.rewritten ? walk.added * ratioOf(walk) : sent - walk.sent - walk.addedByUs * ratioOf(walk);
  walk.stock = Math.max(0, walk.stock + growth);
}

type Amounts = Omit<Charge, "id" | "timeMs">;

function chargeRequest(walk: Walk, reply: AssistantMessage, billed: Billed, prices: PriceList): Amounts {
  const model = `${reply.provider}/${reply.model}`;
  prices.learn(model, reply.usage);
  const warm = cacheWasWarm(walk, billed, model, reply.timestamp, prices);
  // What the provider missed of an unchanged request, it would have missed of stock Pi's.
  const missed = walk.rewritten ? 0 : walk.sent - billed.cacheRead;
  walk.stockCached = warm ? Math.max(0, walk.stockCached - missed) : 0;
  // The system prompt has a cache mark of its own.
  if (walk.stockCached === 0) walk.stockCached = Math.min(billed.cacheRead, walk.system * ratioOf(walk));
  const alike = !walk.rewritten && walk.stock === walk.sent && walk.addedByUs === 0;
  growStock(walk, billed.tokens);
  Object.assign(walk, { sent: billed.tokens, model, cacheUsedMs: reply.timestamp });
  Object.assign(walk, { added: 0, addedByUs: 0, rewritten: false });

  const { tokens, inputUsd, outputUsd } = billed;
  if (isOurs(reply)) return { isRequest: true, tokens, stockTokens: 0, usd: inputUsd + outputUsd, stockUsd: 0 };
  if (walk.stock > Math.max(walk.compactAt, tokens)) compactStock(walk, prices);
  const { cached, uncached } = prices.of(model);
  const hit = Math.min(walk.stockCached, walk.stock);
  const stockUsd = alike ? inputUsd : hit * cached + (walk.stock - hit) * uncached + walk.summaryUsd;
  Object.assign(walk, { stockCached: walk.stock, summaryUsd: 0 });
  return { isRequest: true, tokens, stockTokens: Math.round(walk.stock), usd: inputUsd, stockUsd };
}

/** A call beside the conversation. Stock Pi's would cost `share` times as much. */
function chargeAside(usage: AssistantMessage["usage"] | undefined, share: number): Amounts | undefined {
  const { tokens, inputUsd, outputUsd } = billedOf(usage);
  const usd = inputUsd + outputUsd;
  if (tokens === 0) return undefined;
  return { isRequest: false, tokens, stockTokens: Math.round(tokens * share), usd, stockUsd: usd * share };
}

/** Pi wrote a summary, and would have without us too. From here the two contexts are alike again. */
function followSummary(walk: Walk): void {
  Object.assign(walk, { added: keepTail(walk), addedByUs: walk.declared, sent: 0, stock: 0, rewritten: false });
}

function chargeMessage(walk: Walk, message: AgentMessage, prices: PriceList): Amounts | undefined {
  if (message.role === "toolResult" && message.toolName === MANAGE_CONTEXT) return chargeAside(message.usage, 0);
  if (message.role !== "assistant" || isFailedReply(message)) return undefined;
  const billed = billedOf(message.usage);
  return billed.tokens > 0 ? chargeRequest(walk, message, billed, prices) : undefined;
}

export function step(walk: Walk, entry: SessionEntry, prices: PriceList): Amounts | undefined {
  const decoded = decode(entry);
  if (decoded && "event" in decoded) takeEvent(walk, decoded.event, prices);
  const share = walk.sent > 0 ? walk.stock / walk.sent : 1;
  if (entry.type === "usage" && entry.kind === "summarize") return chargeAside(entry.usage, 0);
  if (entry.type === "usage" && entry.kind === "cache_warm") {
    walk.cacheUsedMs = timeOf(entry);
    return chargeAside(entry.usage, share);
  }
  if (entry.type === "compaction" && !decoded) {
    followSummary(walk);
    return chargeAside(entry.usage, share);
  }
  const message = savedMessage(entry);
  if (!message) return undefined;
  const amounts = chargeMessage(walk, message, prices);
  takeMessage(walk, message);
  return amounts;
}
