import type { AgentMessage } from "../../events/pi-types.ts";
import { callsOf, contentOf } from "../session/messages.ts";
import type { Item } from "../session/transcript.ts";

function discriminator(message: AgentMessage): string | undefined {
  if (message.role === "toolResult") return message.toolCallId;
  if (message.role === "assistant") return callsOf(message)[0]?.id;
  return message.role === "custom" ? message.customType : undefined;
}

function keyOf(message: AgentMessage): string {
  return `${message.role} ${message.timestamp} ${discriminator(message)}`;
}

/** Enough when no message was added or dropped, which is nearly every request. */
function inStep(one: AgentMessage, other: AgentMessage | undefined): boolean {
  if (one.role !== other?.role || one.timestamp !== other.timestamp) return false;
  return one.role === "assistant" || discriminator(one) === discriminator(other);
}

/**
 * Finds the item behind each message. Hooks get clones with no entry id, so they are matched by role, timestamp and
 * call id. A message that another extension put in has no item.
 */
export function matchItems(messages: readonly AgentMessage[], held: readonly Item[]): readonly (Item | undefined)[] {
  if (messages.length === held.length && messages.every((message, index) => inStep(message, held[index]?.message))) {
    return held;
  }
  const queues = Map.groupBy(held, (item) => keyOf(item.message));
  const matched: (Item | undefined)[] = messages.map(() => undefined);
  for (const [key, indices] of Map.groupBy(messages.keys(), (index) => keyOf(messages[index] as AgentMessage))) {
    const queue = queues.get(key) ?? [];
    const take = (at: number): Item | undefined => (at < 0 ? undefined : queue.splice(at, 1)[0]);
    // When a namesake was added or dropped, order alone would pair the wrong ones, so equal content goes first.
    if (queue.length !== indices.length) {
      for (const index of indices) {
        const content = contentOf(messages[index] as AgentMessage);
        matched[index] = take(queue.findIndex((item) => contentOf(item.message) === content));
      }
    }
    for (const index of indices) matched[index] ??= take(0);
  }
  return matched;
}
