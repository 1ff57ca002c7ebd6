// Pi's hooks around a turn, as triggers of the boundary.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type {
  BeforeAgentStartEvent,
  ExtensionAPI,
  ExtensionContext,
  SessionBoundaryDraft,
  TurnEndEvent,
  TurnEndEventResult,
} from "@earendil-works/pi-coding-agent";
import { type ActionOf, start } from "../machines/step.ts";
import { type TurnObservation, turnMachine } from "../machines/turn.ts";
import { ai } from "../pi.ts";
import { callsOf, isFailedReply, tokensOf } from "../projections/session/messages.ts";
import { tokensOfText } from "../projections/text.ts";
import type { Boundaries, Message, Moment, Outcome } from "./boundaries.ts";
import type { Compactions } from "./compactions.ts";
import { compactionFor } from "./journal.ts";

/** A provider's error for a request that leaves no room for its answer, which pi-ai does not count as an overflow. */
const NO_ROOM_TO_ANSWER = /max_tokens.{0,60}(exceed|too large).{0,60}context/i;

export class Turns {
  readonly #pi: ExtensionAPI;
  readonly #boundaries: Boundaries;
  readonly #compactions: Compactions;
  #openingMessages: Message[] = [];
  #step = start(turnMachine);
  #unhookTurnEnd: (() => void) | undefined;
  #unhookSettling: (() => void) | undefined;

  constructor(pi: ExtensionAPI, boundaries: Boundaries, compactions: Compactions) {
    this.#pi = pi;
    this.#boundaries = boundaries;
    this.#compactions = compactions;
  }

  async startRun(event: BeforeAgentStartEvent, ctx: ExtensionContext): Promise<void> {
    this.#compactions.runStarted();
    const arrivingTokens = "prompt" in event ? tokensOfText(event.prompt) : tokensOf(event.message);
    const moment = { fold: true, say: !this.#compactions.isCheckpointing, arrivingTokens };
    this.#openingMessages = (await this.#boundaries.cross(ctx, { type: "prompt" }, moment)).messages;
  }

  /** A handler can add only one message to a run that is starting. */
  nextOpeningMessage(): { message: Message | undefined } {
    return { message: this.#openingMessages.shift() };
  }

  messageEnded(message: AgentMessage, ctx: ExtensionContext): void {
    if (
      message.role !== "toolResult" &&
      (message.role !== "assistant" || (callsOf(message).length > 0 && !isFailedReply(message)))
    )
      return;
    const failed = isFailedReply(message);
    // Esc during tools still reports the turn as completed.
    const action = this.#observe({ type: "message_ended", failed, aborted: failed || ctx.signal?.aborted === true });
    if (action === "lookAhead" && this.#boundaries.mayCutOrSay(ctx, tokensOf(message)))
      this.#observe({ type: "draft_expected" });
  }

  /** Crosses the boundary of a turn that ended with no `turn_end` handler. */
  async catchUp(ctx: ExtensionContext): Promise<void> {
    const action = this.#observe({ type: "moved_on" });
    if (action === "crossCompleted" || action === "crossAborted")
      await this.#crossTurnEnd(ctx, action === "crossAborted", { fold: true });
  }

  async beforeRequest(ctx: ExtensionContext): Promise<void> {
    await this.catchUp(ctx);
    await this.#boundaries.cross(ctx, { type: "request" }, { fold: true, cut: "by-event" });
  }

  agentStarted(): void {
    this.#observe({ type: "run_started" });
  }

  async settled(ctx: ExtensionContext): Promise<void> {
    this.#observe({ type: "settled" });
    await this.#compactions.settled(ctx);
  }

  /** Performs the actions that add and remove hooks, and leaves the others to the caller. */
  #observe(observation: TurnObservation): ActionOf<typeof turnMachine> | undefined {
    this.#step = this.#step.next(observation);
    const [action] = this.#step.actions;
    if (action === "hookTurnEnd") this.#unhookTurnEnd = this.#pi.on("turn_end", (...args) => this.#endTurn(...args));
    if (action === "unhookTurnEnd") this.#unhookTurnEnd?.();
    if (action === "hookSettling")
      this.#unhookSettling = this.#pi.on("agent_before_settle", () => ({ continue: true }));
    if (action === "unhookSettling") this.#unhookSettling?.();
    return action;
  }

  async #crossTurnEnd(ctx: ExtensionContext, aborted: boolean, moment: Moment): Promise<Outcome> {
    this.#observe({ type: "crossed" });
    this.#compactions.turnEnded(aborted);
    const outcome = await this.#boundaries.cross(ctx, { type: "turn_end", aborted }, moment);
    if (outcome.summary) this.#compactions.summarizeWhenSettled(ctx, outcome.summary);
    return outcome;
  }

  async #endTurn(event: TurnEndEvent, ctx: ExtensionContext): Promise<TurnEndEventResult | undefined> {
    this.#observe({ type: "turn_ended" });
    if (event.outcome === "error" && (await this.#recovers(event.message, ctx))) {
      return {
        entries: [...event.entries, { type: "context_edit", targetId: event.messageEntryId, replacement: null }],
      };
    }
    const aborted = event.outcome !== "completed" || ctx.signal?.aborted === true;
    const cuts = !this.#compactions.isCheckpointing;
    const othersCompact = event.entries.some((draft) => draft.type === "compaction");
    const moment = { fold: true, say: cuts, cut: cuts && !othersCompact ? "natively" : "never" } as const;
    const { cut, messages, resume } = await this.#crossTurnEnd(ctx, aborted, moment);
    const entries: SessionBoundaryDraft[] = [
      // The cut goes first, so that other extensions' messages land in the new window and are seen.
      ...(cut ? [{ type: "compaction" as const, ...compactionFor(cut) }] : []),
      ...event.entries,
      ...messages.map((message) => ({ type: "custom_message" as const, ...message })),
    ];
    return resume ? { entries, continue: true } : { entries };
  }

  /** Gives whether the refused request has been mended, and will be sent again. */
  async #recovers(reply: AgentMessage, ctx: ExtensionContext): Promise<boolean> {
    if (reply.role !== "assistant") return false;
    const tooLong = ai.isContextOverflow(reply) || NO_ROOM_TO_ANSWER.test(reply.errorMessage ?? "");
    const trigger = { type: "error", reply, tooLong } as const;
    if (!(await this.#boundaries.cross(ctx, trigger, { fold: true, cut: "by-event" })).retry) return false;
    this.#observe({ type: "retry_wanted" });
    return true;
  }
}
