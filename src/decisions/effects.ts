import type { AssistantMessage } from "../events/pi-types.ts";
import type { EventOf, LedgerEvent } from "../events/schema.ts";
import type { RolloverCause } from "../machines/compaction.ts";
import type { PlannedCut } from "./cuts.ts";
import type { Abilities, Limits } from "./facts.ts";

/** The moments at which the package acts unasked. */
export type Trigger =
  /** A run is about to start. */
  | { type: "prompt" }
  /** A request is about to be sent, and the session holds all of its messages. */
  | { type: "request" }
  /** A reply and all of its tool results are in the session. */
  | { type: "turn_end"; aborted: boolean }
  /** The provider answered with an error. `tooLong` is pi-ai's reading of it. */
  | { type: "error"; reply: AssistantMessage; tooLong: boolean }
  /** Pi is about to compact a full context. `byKnownModel` is false if a router's new pick has not answered yet. */
  | { type: "threshold"; firstKeptId: string; byKnownModel: boolean }
  /** OMP is about to compact. It measures all the messages that it holds, not those that are sent. */
  | { type: "host_full" }
  /** The user has run `/compact`. */
  | { type: "compact_command"; instructions?: string }
  /** Pi has compacted. It reports no usage then, so `ratio` (real to estimated tokens) is from before. */
  | { type: "compacted"; ratio: number }
  /** An input has come after a long pause, and waits for a new window. */
  | { type: "idle" }
  /** Pi has begun the compaction that `idle` asked for, and takes our brief as its text. */
  | { type: "rollover" }
  /** The run that `summarize_when_settled` waited for is over. `resume`: it stopped for the new window. */
  | { type: "settled"; cause: RolloverCause; resume: boolean };

/** What a host does, in the order given. */
export type Effect =
  | { type: "append"; event: LedgerEvent }
  /** Add a message for the model, which carries the event. */
  | { type: "say"; event: LedgerEvent; text: string }
  /** Add such a message, and start a run on it. */
  | { type: "start_run"; event: LedgerEvent; text: string }
  /** Start a run on such a message, and wait for it to end. */
  | { type: "ask_for_checkpoint"; event: LedgerEvent; text: string }
  /** Let other extensions prepare, and take on the role. Answered with the `limits` that then hold; it may throw. */
  | { type: "prepare_window"; role?: string }
  /** Write a compaction with this text. `resume`: the run goes on after it. */
  | { type: "cut"; cut: PlannedCut; resume?: boolean }
  /** Have Pi compact now. Answered with `compacted`, which is false for too short a history; it may throw. */
  | { type: "compact"; text: "summary" | "brief" }
  /** Have Pi summarise once the run has settled. */
  | { type: "summarize_when_settled"; cause: RolloverCause; stopRun: boolean }
  | { type: "cancel_compaction" }
  /** Drop the failed reply, and send the request again. */
  | { type: "retry" }
  | { type: "tell_user"; text: string };

/** What the host answers, for the effects that say so. */
export type Reply = { limits?: Limits; compacted?: boolean } | undefined;

/** Each step reads the ledger that the effects before it have advanced. */
export type Effects<Result = void> = Generator<Effect, Result, Reply>;

/** Appends the event to the session, if there is one, and gives whether there was. */
export function* append(event: LedgerEvent | undefined): Effects<boolean> {
  if (event) yield { type: "append", event };
  return event !== undefined;
}

/** The effect that makes a cut. Where the host cannot compact, the cut's own event holds its text. */
export function cutting(cut: PlannedCut<EventOf<"rolled_over" | "sealed">>, can: Abilities, resume = false): Effect {
  if (can.cut === "natively") return { type: "cut", cut, resume };
  const { event, text, firstKeptId } = cut;
  const keptFrom = firstKeptId ?? undefined;
  return {
    type: "append",
    event: event.type === "sealed" ? { ...event, text, keptFrom } : { ...event, brief: text, keptFrom },
  };
}
