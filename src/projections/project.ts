import type { AgentMessage } from "../events/pi-types.ts";
import type { Item } from "./context.ts";
import { matchItems } from "./match.ts";
import { repair } from "./repair.ts";
import { isStandIn, type StandIn, type View } from "./view.ts";

/**
 * The one projection: what takes the place of each of Pi's messages, in order. It remembers which stand-ins it has
 * placed, so one projector serves one pass over the messages.
 */
export function projector(view: View): (message: AgentMessage, item: Item | undefined, into: AgentMessage[]) => void {
  const placed = new Set<StandIn>();
  return (message, item, into) => {
    if (!item || message.role === "system") return void into.push(message);
    if (!item.unit) return;
    const fate = view.fates.get(item.unit);
    if (!fate) {
      into.push(message);
      if (item.number === 1 && view.context.carried) into.push(view.context.carried);
    } else if (isStandIn(fate) && !placed.has(fate)) {
      placed.add(fate);
      into.push(fate.message);
    }
  };
}

/** The request for the messages that a hook was given; by default, for the messages that Pi holds. */
export function projectRequest(
  view: View,
  messages: readonly AgentMessage[] = view.context.held.map((item) => item.message),
): AgentMessage[] {
  const { held, cut, items } = view.context;
  const matched = matchItems(messages, held);
  const project = projector(view);
  const managed: AgentMessage[] = [];
  // Pi has no message for a brief until its cut is anchored.
  let brief = cut && !cut.native ? items[0] : undefined;
  for (const [index, message] of messages.entries()) {
    if (brief && message.role !== "system") {
      project(brief.message, brief, managed);
      brief = undefined;
    }
    project(message, matched[index], managed);
  }
  return repair(managed);
}
