import type { AssistantMessage } from "../events/pi-types.ts";
import type { EventOf, LedgerEvent } from "../events/schema.ts";
import type { RolloverCause } from "../machines/compaction.ts";
import type { PlannedCut } from "./cuts.ts";
import type { Abilities, BoundaryFacts } from "./facts.ts";

/** The moments at which the package acts unasked. */
export type Trigger =
  /** A run is about to start. */
  | { type: "prompt" }
  /** A request is about to be sent, and the session holds all of its messages. */
  | { type: "request" }
  | { type: "turn_end"; aborted: boolean }
  /** The provider answered with an error. `tooLong` is pi-ai's reading of it. */
  | { type: "error"; reply: AssistantMessage; tooLong: boolean }
  /** Pi is about to compact. `byKnownModel` is false when a router has picked a model that has not answered yet. */
  | { type: "threshold"; firstKeptId: string; byKnownModel: boolean }
  /** The same, from a host that measures what it holds and not what is sent. */
  | { type: "host_full" }
  | { type: "compact_command"; instructions?: string }
  /** Pi has compacted. It reports no usage then, so `ratio` is the one from before. */
  | { type: "compacted"; ratio: number }
  /** A window is due between runs. `summarized`: Pi's summary has just done the cutting. */
  | { type: "rollover"; cause: RolloverCause; summarized: boolean; resume?: boolean };

/** What a host does, in the order given. */
export type Effect =
  | { type: "record"; event: LedgerEvent }
  /** Add a message for the model, which carries the event. */
  | { type: "say"; event: LedgerEvent; text: string }
  /** The same, and start a run on it. */
  | { type: "start_run"; event: LedgerEvent; text: string }
  /** The same, and wait for that run to end. */
  | { type: "ask_for_checkpoint"; event: LedgerEvent; text: string }
  /** Let other extensions prepare, and take on the role. Answered with the facts that then hold; it may throw. */
  | { type: "prepare_window"; role?: string }
  | { type: "cut"; cut: PlannedCut; resume?: boolean }
  /** Have Pi summarise once the run has settled. */
  | { type: "summarize_when_settled"; cause: RolloverCause; stopRun: boolean }
  | { type: "cancel_compaction" }
  /** Drop the failed reply, and send the request again. */
  | { type: "retry" }
  | { type: "tell_user"; text: string };

/** Each step reads the ledger that the effects before it have advanced. */
export type Effects<Result = void> = Generator<Effect, Result, BoundaryFacts | undefined>;

/** Gives whether there was an event. */
export function* record(event: LedgerEvent | undefined): Effects<boolean> {
  if (event) yield { type: "record", event };
  return event !== undefined;
}

/** Where the host cannot compact, the cut's own event holds its text. */
export function cutting(cut: PlannedCut<EventOf<"rolled_over" | "sealed">>, can: Abilities, resume = false): Effect {
  if (can.cut === "natively") return { type: "cut", cut, resume };
  const { event, text, firstKeptId } = cut;
  const keptFrom = firstKeptId ?? undefined;
  return {
    type: "record",
    event: event.type === "sealed" ? { ...event, text, keptFrom } : { ...event, brief: text, keptFrom },
  };
}
