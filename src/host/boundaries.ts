// Gathers the facts for `decideBoundary`, and performs its effects. Every host goes through here.
import { randomUUID } from "node:crypto";
import type { CustomMessageEntryDraft, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { decideBoundary, mayCutOrSay } from "../decisions/boundary.ts";
import type { PlannedCut } from "../decisions/cuts.ts";
import type { Effect, Reply, Trigger } from "../decisions/effects.ts";
import type { Abilities, BoundaryFacts, Facts } from "../decisions/facts.ts";
import { canSummarize, type FactsOf, isRouter } from "./facts.ts";
import { type Journal, messageFor } from "./journal.ts";
import type { Offers } from "./offers.ts";
import { tell } from "./tell.ts";

export type Message = Omit<CustomMessageEntryDraft, "type">;

/** What the host can do in the hook that raises a trigger. An ability that is left out is one that it lacks there. */
export interface Moment extends Partial<Omit<Abilities, "summarize">>, Partial<Pick<Facts, "arrivingTokens">> {
  /** These two perform the effects of the same names, which need the state of `Compactions`. */
  askForCheckpoint?(message: Message): Promise<void>;
  compact?(text: "summary" | "brief"): Promise<boolean>;
}

/** The effects that a hook performs through its return value. */
export interface Outcome {
  messages: Message[];
  cut?: PlannedCut;
  resume?: boolean;
  retry?: boolean;
  cancel?: boolean;
  summary?: Extract<Effect, { type: "summarize_when_settled" }>;
}

export interface BoundaryNeeds {
  journal: Journal;
  offers: Pick<Offers, "policy">;
  factsOf: FactsOf;
  /** Rejects if the window cannot be left. */
  prepareWindow(ctx: ExtensionContext, role: string | undefined): Promise<void>;
}

export class Boundaries {
  readonly #needs: BoundaryNeeds;

  constructor(needs: BoundaryNeeds) {
    this.#needs = needs;
  }

  async cross(ctx: ExtensionContext, trigger: Trigger, moment: Moment): Promise<Outcome> {
    const { journal, offers } = this.#needs;
    const outcome: Outcome = { messages: [] };
    const effects = decideBoundary(journal.read(ctx), this.#facts(ctx, moment), offers.policy(ctx), trigger);
    for (let step = effects.next(); !step.done; ) {
      step = await this.#perform(ctx, step.value, moment, outcome).then(
        (reply) => effects.next(reply),
        (error) => effects.throw(error),
      );
    }
    return outcome;
  }

  mayCutOrSay(ctx: ExtensionContext, arrivingTokens: number): boolean {
    const { journal, offers } = this.#needs;
    return mayCutOrSay(journal.read(ctx), this.#facts(ctx, { say: true, arrivingTokens }), offers.policy(ctx));
  }

  #facts(
    ctx: ExtensionContext,
    { fold = false, cut = "never", say = false, logsBreakCache, arrivingTokens }: Moment,
  ): BoundaryFacts {
    const can = { fold, cut, say, logsBreakCache, summarize: canSummarize(ctx) };
    return { ...this.#needs.factsOf(ctx), routed: isRouter(ctx.model), arrivingTokens, can, newWindowId: randomUUID() };
  }

  async #perform(ctx: ExtensionContext, effect: Effect, moment: Moment, outcome: Outcome): Promise<Reply> {
    const { journal, factsOf, prepareWindow } = this.#needs;
    switch (effect.type) {
      case "append":
        journal.append(ctx, effect.event);
        break;
      case "say":
        outcome.messages.push(messageFor(effect.event, effect.text));
        break;
      case "start_run":
        journal.send(messageFor(effect.event, effect.text), { triggerTurn: true });
        break;
      case "ask_for_checkpoint":
        await moment.askForCheckpoint?.(messageFor(effect.event, effect.text));
        // Reading brings the ledger that the decision holds up to date.
        journal.read(ctx);
        break;
      case "prepare_window":
        await prepareWindow(ctx, effect.role);
        return { limits: factsOf(ctx).limits };
      case "compact": {
        const compacted = await moment.compact?.(effect.text);
        journal.read(ctx);
        return { compacted };
      }
      case "cut":
        Object.assign(outcome, { cut: effect.cut, resume: effect.resume });
        break;
      case "summarize_when_settled":
        outcome.summary = effect;
        break;
      case "cancel_compaction":
        outcome.cancel = true;
        break;
      case "retry":
        outcome.retry = true;
        break;
      case "tell_user":
        tell(ctx, effect.text);
        break;
      default:
        effect satisfies never;
    }
    return undefined;
  }
}
