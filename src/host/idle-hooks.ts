import type { ExtensionAPI, ExtensionContext, InputEvent, InputEventResult } from "@earendil-works/pi-coding-agent";
import { NOTES } from "../events/names.ts";
import { type Arrival, type IdleObservation, idleMachine } from "../machines/idle.ts";
import { type ActionOf, start } from "../machines/step.ts";
import { timeOf } from "../projections/session/branch.ts";
import { notesAreFresh } from "../projections/session/machines.ts";
import { count, messageOf } from "../projections/text.ts";
import type { Compactions } from "./compactions.ts";
import type { Journal } from "./journal.ts";
import type { Offers } from "./offers.ts";
import type { Preferences } from "./preferences.ts";
import { tell } from "./tell.ts";

type IdleAction = ActionOf<typeof idleMachine>;

/**
 * Opens a new window before the first input after a long pause. If that fails, the input is held here and reported
 * to Pi as handled, because Pi's terminal reads no further prompt while an `input` hook is pending.
 */
export class IdleRollover {
  readonly #pi: ExtensionAPI;
  readonly #journal: Journal;
  readonly #offers: Offers;
  readonly #preferences: Preferences;
  readonly #compactions: Compactions;
  #step = start(idleMachine);
  #held: InputEvent[] = [];
  /** Released inputs that follow the first, to be queued once its run has started. */
  #following: InputEvent[] = [];

  constructor(pi: ExtensionAPI, journal: Journal, offers: Offers, preferences: Preferences, compactions: Compactions) {
    this.#pi = pi;
    this.#journal = journal;
    this.#offers = offers;
    this.#preferences = preferences;
    this.#compactions = compactions;
  }

  async admit(input: InputEvent, ctx: ExtensionContext): Promise<InputEventResult> {
    let actions = this.#observe({ type: "input", ...this.#arrival(ctx) });
    if (actions.includes("pass")) return { action: "continue" };
    if (actions.includes("hold")) this.#held.push(input);
    if (actions.includes("rollOver")) actions = await this.#attempt(ctx, ctx.hasUI);
    const first = actions.includes("release") ? this.#held.shift() : undefined;
    if (!first) return { action: "handled" };
    this.#following.push(...this.#held.splice(0));
    return first === input
      ? { action: "continue" }
      : { action: "transform", text: first.text, images: first.images ?? [] };
  }

  queueFollowing(): void {
    for (const { text, images = [], source } of this.#following.splice(0)) {
      this.#pi.sendUserMessage([{ type: "text", text }, ...images], {
        deliverAs: "followUp",
        expandPromptTemplates: source !== "extension",
      });
    }
  }

  /** At shutdown, returns to the user whatever was held and not sent. */
  giveBack(ctx: ExtensionContext): void {
    const unsent = [
      ...this.#following.splice(0),
      ...(this.#observe({ type: "shutdown" }).includes("giveBack") ? this.#held.splice(0) : []),
    ];
    if (unsent.length === 0) return;
    const text = unsent.map((input) => input.text).join("\n\n");
    if (ctx.hasUI) ctx.ui.setEditorText(text);
    tell(ctx, `Cancelled ${count(unsent.length, "pending prompt")}, not sent:\n${text}`);
  }

  /** Lets a turn that starts without an input wait for a rollover that is due. Never rejects. */
  async prepareTurn(ctx: ExtensionContext): Promise<void> {
    if (!this.#observe({ type: "turn", ...this.#arrival(ctx) }).includes("rollOver")) return;
    if ((await this.#attempt(ctx, false)).includes("release")) this.#following.push(...this.#held.splice(0));
  }

  #observe(observation: IdleObservation): readonly IdleAction[] {
    this.#step = this.#step.next(observation);
    return this.#step.actions;
  }

  #arrival(ctx: ExtensionContext): Arrival {
    const { idleMinutes } = this.#preferences.settings;
    const agentIdle = ctx.isIdle();
    if (idleMinutes === 0 || !this.#offers.has(ctx, NOTES)) return { agentIdle, rested: false, notesFresh: false };
    const ledger = this.#journal.read(ctx);
    const { branch } = ledger;
    const reply = branch.entries[branch.lastOfRole("assistant")];
    const rested = reply !== undefined && Date.now() - timeOf(reply) >= idleMinutes * 60_000;
    return { agentIdle, rested, notesFresh: notesAreFresh(ledger) };
  }

  async #attempt(ctx: ExtensionContext, canRetry: boolean): Promise<readonly IdleAction[]> {
    try {
      await this.#compactions.rollOverWhileIdle(ctx);
      return this.#observe({ type: "succeeded" });
    } catch (error) {
      const actions = this.#observe({ type: "failed", canRetry });
      const failed = `The idle rollover failed (${messageOf(error)}).`;
      if (actions.includes("reportSkipped")) tell(ctx, `${failed} The prompt goes ahead in the old window.`);
      if (actions.includes("reportPending")) {
        tell(ctx, `${failed} Your prompt is pending: send another to retry, or /reload to cancel.`, "error");
      }
      return actions;
    }
  }
}
