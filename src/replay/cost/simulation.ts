import { decideAutoFold } from "../../decisions/auto-fold.ts";
import { planCarried } from "../../decisions/cuts.ts";
import type { Facts, Limits } from "../../decisions/facts.ts";
import { limitsOf } from "../../decisions/limits.ts";
import { type Announcement, decideNotice, decideReminder } from "../../decisions/notices.ts";
import { foldAndSeal } from "../../decisions/upkeep.ts";
import { encode } from "../../events/codec.ts";
import { LEDGER_TYPE } from "../../events/names.ts";
import type { AgentMessage, SessionEntry } from "../../events/pi-types.ts";
import type { LedgerEvent } from "../../events/schema.ts";
import { Ledger } from "../../projections/session/ledger.ts";
import { textOf, tokensOf } from "../../projections/session/messages.ts";
import { measure, pricesOf } from "../../projections/session/usage.ts";
import { CHARS_PER_TOKEN, sum } from "../../projections/text.ts";
import { Bill, CACHE_LIFE_MS, PRICES } from "./bill.ts";
import { summarizeAsPi } from "./pi-summary.ts";
import { MIN_MATCH_CHARS, shows, type Turn } from "./recording.ts";

/** Pi's default system prompt and tools, and what this package adds to them. */
export const FIXED_TOKENS = { pi: 1400, ledger: 600 };
const NOTICE_PERCENTS = [30, 35];

export interface Setup {
  /** With this package under its default settings, or stock Pi. */
  managed: boolean;
  window: number;
  /** Makes Pi compact earlier than it would. */
  compactAt?: number;
}

export const COUNTS = [
  "usd",
  "requests",
  "inputTokens",
  "cacheBreaks",
  "summaries",
  "folds",
  "seals",
  "edits",
  "blindEdits",
  "userMessages",
  "userMessagesKept",
] as const;

export type Outcome = Record<(typeof COUNTS)[number] | "peakTokens", number>;

/** Plays a recording into a new session. It asks the extension's decisions in the order that src/host does. */
class Simulation {
  readonly bill = new Bill();
  readonly ledger = new Ledger("estimate");
  blindEdits = 0;
  readonly #managed: boolean;
  readonly #limits: Limits;
  readonly #system: AgentMessage;
  #nowMs = 0;

  constructor({ managed, window, compactAt }: Setup) {
    this.#managed = managed;
    this.#limits = limitsOf({ contextWindow: window }, compactAt ? { reserveTokens: window - compactAt } : {}, 0);
    const tokens = FIXED_TOKENS.pi + (managed ? FIXED_TOKENS.ledger : 0);
    this.#system = { role: "system", content: "s".repeat(tokens * CHARS_PER_TOKEN), timestamp: 0 };
    this.#add({ type: "message", message: this.#system });
  }

  play({ inputs, reply, results, startedMs, endedMs, editedTexts }: Turn): void {
    this.#nowMs = startedMs;
    const notice = this.#managed && inputs.some(({ role }) => role === "user") ? this.#beforePrompt() : undefined;
    for (const message of inputs) this.#add({ type: "message", message });
    this.#announce(notice);
    // A large prompt can overflow the window, and Pi then compacts and tries again.
    if (inputs.length > 0 && measure(this.ledger).tokens > this.#limits.capacity) this.#summarize();

    const billed = this.bill.request(this.ledger.view, startedMs);
    this.blindEdits += editedTexts.filter((text) => !shows(this.bill.lastRequest, text)).length;
    const output = tokensOf(reply);
    const usage = { input: 0, output, ...billed, totalTokens: billed.cacheRead + billed.cacheWrite + output };
    this.#add({ type: "message", message: { ...reply, usage, timestamp: startedMs } });
    for (const message of results) this.#add({ type: "message", message });

    this.#nowMs = endedMs;
    if (this.#managed) this.#upkeep(results.length > 0);
    if (measure(this.ledger).tokens > this.#limits.threshold) this.#summarize();
  }

  get #facts(): Facts {
    const prices = pricesOf(PRICES);
    return { limits: this.#limits, prices, cacheLifeMs: CACHE_LIFE_MS, nowMs: this.#nowMs, historyAvailable: true };
  }

  #add(fields: object): void {
    // As long as Pi's ids, which fold logs quote.
    const id = String(this.ledger.branch.entries.length).padStart(8, "0");
    this.ledger.advance([{ ...fields, id, timestamp: new Date(this.#nowMs).toISOString() } as SessionEntry]);
  }

  #record(event: LedgerEvent | undefined): void {
    if (event) this.#add({ type: "custom", customType: LEDGER_TYPE, data: encode(event) });
  }

  #announce(announcement: Announcement | undefined): void {
    const { text: content, event } = announcement ?? {};
    if (!event || content === undefined) this.#record(event);
    else this.#add({ type: "custom_message", customType: LEDGER_TYPE, content, details: encode(event) });
  }

  #compact(cut: { text: string; firstKeptId: string | null; event?: LedgerEvent }): void {
    const details = cut.event && { [LEDGER_TYPE]: encode(cut.event) };
    const { text: summary, firstKeptId: firstKeptEntryId } = cut;
    this.#add({ type: "compaction", summary, firstKeptEntryId, details, systemMessage: this.#system });
  }

  #notice(promptArriving: boolean): Announcement | undefined {
    const situation = { percents: NOTICE_PERCENTS, canFold: true, canSummarize: true, promptArriving };
    return decideNotice(this.ledger, measure(this.ledger), this.#limits, situation);
  }

  #beforePrompt(): Announcement | undefined {
    this.#record(decideAutoFold(this.ledger, this.#facts));
    return this.#notice(true);
  }

  #upkeep(runGoesOn: boolean): void {
    const { ledger } = this;
    const facts = this.#facts;
    const seal = foldAndSeal(ledger, facts, (fold) => this.#record(fold));
    if (seal) this.#compact(seal);
    if (seal || !runGoesOn || measure(ledger).tokens > facts.limits.threshold) return;
    const turn = { taskBoundaryTokens: 0, cleanToolResults: false };
    const due = [this.#notice(false), decideReminder(ledger, measure(ledger), facts.limits, turn)];
    for (const announcement of due) this.#announce(announcement);
  }

  /** A recording saves no checkpoint, so a context that folding cannot keep under the threshold gets Pi's summary. */
  #summarize(): void {
    const { ratio } = measure(this.ledger);
    const summary = summarizeAsPi(this.ledger, this.#limits.keepRecent, this.bill);
    if (!summary) return;
    this.#compact(summary);
    if (this.#managed) this.#record(planCarried(this.ledger, this.#limits, ratio));
  }
}

/** The messages that the model would be sent after these turns. */
export function requestAfter(turns: readonly Turn[], setup: Setup): readonly AgentMessage[] {
  const simulation = new Simulation(setup);
  for (const turn of turns) simulation.play(turn);
  simulation.bill.request(simulation.ledger.view, turns.at(-1)?.endedMs ?? 0);
  return simulation.bill.lastRequest;
}

export function simulate(turns: readonly Turn[], setup: Setup): Outcome {
  const simulation = new Simulation(setup);
  for (const turn of turns) simulation.play(turn);
  const { bill, ledger, blindEdits } = simulation;
  const { usd, requests, inputTokens, peakTokens, cacheBreaks, summaries, lastRequest } = bill;
  const prompts = turns
    .flatMap(({ inputs }) => inputs.filter(({ role }) => role === "user").map(textOf))
    .filter((text) => text.length >= MIN_MATCH_CHARS);
  return {
    usd,
    requests,
    inputTokens,
    peakTokens,
    cacheBreaks,
    summaries,
    folds: ledger.state.rules.foldCount,
    seals: ledger.branch.cuts.filter((cut) => cut.kind === "seal").length,
    edits: sum(turns, (turn) => turn.editedTexts.length),
    blindEdits,
    userMessages: prompts.length,
    userMessagesKept: prompts.filter((text) => shows(lastRequest, text)).length,
  };
}
