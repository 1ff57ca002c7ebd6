import type { SessionEntry } from "../events/pi-types.ts";
import { timeOf } from "../projections/session/branch.ts";
import { reportedTokens } from "../projections/session/usage.ts";
import { type Size, type Stepper, stepsOf } from "./stepper.ts";
import { type Happening, happeningsAt, type MachineStates, machineStates } from "./timeline.ts";

export interface TracedEvent extends Happening {
  /** The size of what the model is given, around it. */
  tokens: { before: number; after: number };
  /** Just after it, when they were asked for. */
  machines?: MachineStates;
}

export interface TracedRequest extends Size {
  /** The reply that answered it. */
  id: string;
  position: number;
  timeMs: number;
  /** The window's number, from 1. */
  window: number;
  /** The provider's own count of the input, when it gave one. */
  reported?: number;
}

export interface Trace {
  events: TracedEvent[];
  requests: TracedRequest[];
}

/** Steps a new ledger through a branch. */
export function trace(ledger: Stepper, entries: readonly SessionEntry[], { machines = false } = {}): Trace {
  ledger.sizesOnly = true;
  const events: TracedEvent[] = [];
  const requests: TracedRequest[] = [];
  for (const { entry, position, requestFor: reply } of stepsOf(entries)) {
    const { size } = ledger;
    if (reply?.message.role === "assistant") {
      const total = reportedTokens(reply.message);
      const reported = total > 0 ? total - (reply.message.usage.output ?? 0) : undefined;
      const window = ledger.windows.length;
      requests.push({ id: reply.id, position, timeMs: timeOf(reply), window, ...size, reported });
    }
    ledger.advance([entry]);
    for (const happening of happeningsAt(ledger, position)) {
      const tokens = { before: size.managed, after: ledger.size.managed };
      events.push({ ...happening, tokens, ...(machines && { machines: machineStates(ledger) }) });
    }
  }
  return { events, requests };
}
