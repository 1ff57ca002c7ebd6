// Some chat templates refuse a user turn after a user turn or a tool result, and Copilot bills one as a prompt.
import type { AgentMessage, AssistantMessage } from "../../events/pi-types.ts";
import { blocksOf, isGenerated } from "../session/messages.ts";

/** Stands between a tool result and words of the user's, which must not pass for the tool's output. */
const BRIDGE = "(Those are the results so far.)";

export interface Joining {
  /** Whether a change of ours made these two messages adjacent. */
  isOurDoing(earlier: AgentMessage, later: AgentMessage): boolean;
  /** The user turn that the host makes of one of its own kinds of message. */
  asUserTurn(message: AgentMessage): AgentMessage;
}

function bridge(reply: AssistantMessage): AgentMessage {
  const usage = { ...reply.usage, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
  return { ...reply, content: [{ type: "text", text: BRIDGE }], stopReason: "stop", usage };
}

/** Lets each user turn that is out of place ride on the message before it. */
export function alternate(messages: readonly AgentMessage[], { isOurDoing, asUserTurn }: Joining): AgentMessage[] {
  const joined: AgentMessage[] = [];
  let previous: AgentMessage | undefined;
  for (const message of messages) {
    const isUserTurn = !["system", "assistant", "toolResult"].includes(message.role);
    const outOfPlace = isUserTurn && previous && previous.role !== "assistant" && isOurDoing(previous, message);
    if (message.role !== "system") previous = message;
    const at = outOfPlace ? joined.findLastIndex(({ role }) => role !== "system") : -1;
    const carrier = joined[at];
    if (!carrier) {
      joined.push(message);
    } else if (carrier.role === "toolResult" && !isGenerated(message)) {
      joined.push(bridge(joined.findLast(({ role }) => role === "assistant") as AssistantMessage), message);
    } else {
      const turn = asUserTurn(carrier);
      joined[at] = { ...turn, content: [...blocksOf(turn), ...blocksOf(asUserTurn(message))] } as AgentMessage;
    }
  }
  return joined;
}
