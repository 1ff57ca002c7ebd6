import type { AgentMessage } from "../../events/pi-types.ts";
import { contentOf } from "../session/messages.ts";
import type { Item } from "../session/transcript.ts";
import { isStandIn, type View } from "../session/view.ts";
import { matchItems } from "./match.ts";
import { repair } from "./repair.ts";

/**
 * The one projection: what takes the place of each of Pi's messages, in order. It remembers which stand-ins it has
 * placed, so one projector serves one pass over the messages.
 */
export function projector(view: View): (message: AgentMessage, item: Item | undefined, into: AgentMessage[]) => void {
  const placed = new Set<AgentMessage>();
  return (message, item, into) => {
    if (!item || message.role === "system") return void into.push(message);
    if (!item.unit) return;
    const fate = view.fates.get(item.unit);
    if (!fate) {
      into.push(message);
      if (item.number === 1 && view.transcript.carried) into.push(view.transcript.carried);
    } else if (isStandIn(fate) && !placed.has(fate.message)) {
      placed.add(fate.message);
      into.push(fate.message);
    }
  };
}

/** What stands at the head for a cut that Pi has no message for, until that cut is anchored. */
function unanchoredHead(view: View, project: ReturnType<typeof projector>): AgentMessage[] {
  const { cut, items } = view.transcript;
  const head: AgentMessage[] = [];
  if (cut && !cut.native && items[0]) project(items[0].message, items[0], head);
  return head;
}

/** Another extension may have had these messages projected already, and what that put in is about to be put in again. */
function without(inserted: readonly AgentMessage[], messages: readonly AgentMessage[]): readonly AgentMessage[] {
  const same = (one: AgentMessage, other: AgentMessage): boolean =>
    one.role === other.role && one.timestamp === other.timestamp && contentOf(one) === contentOf(other);
  return inserted.length === 0 ? messages : messages.filter((message) => !inserted.some((each) => same(each, message)));
}

/** The request for the messages that a hook was given; by default, for those that Pi holds. `items` are their matches, if known. */
export function projectRequest(
  view: View,
  given: readonly AgentMessage[] = view.transcript.held.map((item) => item.message),
  items?: readonly (Item | undefined)[],
): AgentMessage[] {
  const { held, carried } = view.transcript;
  const project = projector(view);
  const head = unanchoredHead(view, project);
  const messages = without(carried ? [...head, carried] : head, given);
  const matched = items && messages.length === given.length ? items : matchItems(messages, held);
  const managed: AgentMessage[] = [];
  messages.forEach((message, index) => {
    if (head.length > 0 && message.role !== "system") managed.push(...head.splice(0));
    project(message, matched[index], managed);
  });
  return repair(managed);
}
