import { decideBoundary } from "../../decisions/boundary.ts";
import type { Effect, Trigger } from "../../decisions/effects.ts";
import type { Abilities, Facts, Policy } from "../../decisions/facts.ts";
import { cacheFactsOf, limitsOf } from "../../decisions/limits.ts";
import { encode } from "../../events/codec.ts";
import { LEDGER_TYPE } from "../../events/names.ts";
import type { AgentMessage, SessionEntry } from "../../events/pi-types.ts";
import type { LedgerEvent } from "../../events/schema.ts";
import { Ledger } from "../../projections/session/ledger.ts";
import { textOf, tokensOf } from "../../projections/session/messages.ts";
import { measure } from "../../projections/session/usage.ts";
import { CHARS_PER_TOKEN, sum } from "../../projections/text.ts";
import { Bill, CACHE_LIFE_MS, type CacheKind } from "./bill.ts";
import { summarizeAsPi } from "./pi-summary.ts";
import { MIN_MATCH_CHARS, shows, type Turn } from "./recording.ts";

/** Pi's default system prompt and tools, and what this package adds to them. */
export const FIXED_TOKENS = { pi: 1400, ledger: 600 };
/** The default settings. */
const POLICY: Policy = {
  autoFold: true,
  normalCompaction: false,
  noticePercents: [30, 35],
  taskBoundaryTokens: 0,
  notes: true,
  newWindows: true,
  roles: [],
};

export interface Setup {
  /** With this package under its default settings, or stock Pi. */
  managed: boolean;
  capacity: number;
  /** Makes Pi compact earlier than it would. */
  compactAt?: number;
  /** The size of the system prompt and the tools, where it is known. */
  fixedTokens?: number;
  cache?: CacheKind;
  /** For a benchmark with measures of its own: gives what one turn adds to each. */
  count?(turn: Turn, request: readonly AgentMessage[], turns: readonly Turn[]): Record<string, number>;
}

type Counted = "folds" | "seals" | "userMessages" | "userMessagesKept";
export type Outcome = Omit<Bill, "prices" | "lastRequest" | "request" | "reply" | "summary"> & Record<Counted, number>;

/** Plays a recording into a new session. It stands in for Pi: it raises the triggers, and performs the effects. */
class Simulation {
  readonly bill: Bill;
  readonly ledger = new Ledger("estimate");
  readonly #managed: boolean;
  readonly #facts: Omit<Facts, "nowMs">;
  readonly #system: AgentMessage;
  #nowMs = 0;

  constructor({ managed, capacity, compactAt, fixedTokens, cache }: Setup) {
    this.bill = new Bill(cache);
    this.#managed = managed;
    const model = { contextWindow: capacity, cost: this.bill.prices, promptCache: { short: CACHE_LIFE_MS / 1000 } };
    const limits = limitsOf(model, compactAt ? { reserveTokens: capacity - compactAt } : {}, 0);
    this.#facts = { limits, ...cacheFactsOf(model, "short"), historyAvailable: true };
    const tokens = fixedTokens ?? FIXED_TOKENS.pi + (managed ? FIXED_TOKENS.ledger : 0);
    this.#system = { role: "system", content: "s".repeat(tokens * CHARS_PER_TOKEN), timestamp: 0 };
    this.#add({ type: "message", message: this.#system });
  }

  play(turn: Turn): void {
    const { inputs, reply, results, startedMs, endedMs } = turn;
    this.#nowMs = startedMs;
    const arrivingTokens = sum(inputs, tokensOf);
    const prompted = inputs.some(({ role }) => role === "user");
    const opening = prompted ? this.#cross({ type: "prompt" }, { cut: "never" }, arrivingTokens) : [];
    for (const message of inputs) this.#add({ type: "message", message });
    this.#commit(opening);
    this.#cross({ type: "request" }, { cut: "by-event", say: false });
    if (inputs.length > 0 && measure(this.ledger).tokens > this.#facts.limits.capacity) this.#refuse(reply);

    const billed = this.bill.request(this.ledger.view, startedMs);
    this.bill.reply(turn);
    const output = tokensOf(reply);
    const usage = { input: 0, output, ...billed, totalTokens: billed.cacheRead + billed.cacheWrite + output };
    this.#add({ type: "message", message: { ...reply, usage, timestamp: startedMs } });
    for (const message of results) this.#add({ type: "message", message });

    this.#nowMs = endedMs;
    this.#commit(this.#cross({ type: "turn_end", aborted: false }, {}));
    if (measure(this.ledger).tokens > this.#facts.limits.threshold) this.#atThreshold();
  }

  /** Records events at once, as Pi does, and gives the effects that Pi would take from the hook's answer. */
  #cross(trigger: Trigger, abilities: Partial<Abilities>, arrivingTokens?: number): Effect[] {
    if (!this.#managed) return [];
    const can = { fold: true, cut: "natively", say: true, summarize: true, ...abilities } as const;
    const facts = { ...this.#facts, nowMs: this.#nowMs, arrivingTokens, can, newWindowId: `w${this.#nowMs}` };
    const drafts: Effect[] = [];
    for (const effect of decideBoundary(this.ledger, facts, POLICY, trigger)) {
      if (effect.type === "append") this.#add({ type: "custom", customType: LEDGER_TYPE, data: encode(effect.event) });
      else drafts.push(effect);
    }
    return drafts;
  }

  #commit(drafts: readonly Effect[]): void {
    for (const draft of drafts) {
      if (draft.type === "cut") this.#compact(draft.cut);
      if (draft.type === "say")
        this.#add({
          type: "custom_message",
          customType: LEDGER_TYPE,
          content: draft.text,
          details: encode(draft.event),
        });
    }
  }

  #add(fields: object): void {
    // As long as Pi's ids, which fold logs quote.
    const id = String(this.ledger.branch.entries.length).padStart(8, "0");
    // A message carries its own time.
    const timestamp = "message" in fields ? "" : new Date(this.#nowMs).toISOString();
    this.ledger.advance([{ id, timestamp, ...fields } as SessionEntry]);
  }

  #compact(cut: { text: string; firstKeptId: string | null; event?: LedgerEvent }): void {
    const details = cut.event && { [LEDGER_TYPE]: encode(cut.event) };
    const { text: summary, firstKeptId: firstKeptEntryId } = cut;
    this.#add({ type: "compaction", summary, firstKeptEntryId, details, systemMessage: this.#system });
  }

  /** A large prompt has overflowed the model. Unless the package mends that, Pi compacts and tries again. */
  #refuse(reply: Turn["reply"]): void {
    const effects = this.#cross({ type: "error", reply, tooLong: true }, { cut: "by-event", say: false });
    if (!effects.some(({ type }) => type === "retry")) this.#summarize();
  }

  #atThreshold(): void {
    const trigger = { type: "threshold", firstKeptId: "", byKnownModel: true } as const;
    if (!this.#cross(trigger, {}).some(({ type }) => type === "cancel_compaction")) this.#summarize();
  }

  /** A recording saves no checkpoint, so a context that folding cannot keep under the threshold gets Pi's summary. */
  #summarize(): void {
    const { ratio } = measure(this.ledger);
    const summary = summarizeAsPi(this.ledger, this.#facts.limits.keepRecent, this.bill);
    if (!summary) return;
    this.#compact(summary);
    this.#cross({ type: "compacted", ratio }, {});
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
  const { bill, ledger } = simulation;
  const counted: Record<string, number> = {};
  for (const turn of turns) {
    simulation.play(turn);
    for (const [name, amount] of Object.entries(setup.count?.(turn, bill.lastRequest, turns) ?? {}))
      counted[name] = (counted[name] ?? 0) + amount;
  }
  const prompts = turns
    .flatMap(({ inputs }) => inputs.filter(({ role }) => role === "user").map(textOf))
    .filter((text) => text.length >= MIN_MATCH_CHARS);
  return {
    ...counted,
    ...bill,
    folds: ledger.state.rules.foldCount,
    seals: ledger.branch.cuts.filter((cut) => cut.kind === "seal" && cut.native).length,
    userMessages: prompts.length,
    userMessagesKept: prompts.filter((text) => shows(bill.lastRequest, text)).length,
  };
}
