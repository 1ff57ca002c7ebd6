import type { AgentMessage, ToolCall, ToolResultMessage } from "../../events/pi-types.ts";
import { type Block, blocksOf, callsOf, generatedMessage, isFailedReply, isPrivate } from "../session/messages.ts";
import { isBlank } from "../text.ts";

const OPENING = "[Context manager: earlier messages are not shown.]";
export const CLOSING = "[Context manager: carry on from here.]";
/** Pi's own words, so that a damaged session gives the same request with and without this package. */
const NO_RESULT = "No result provided";
const NO_OUTPUT = "(no output)";

function isBlankText(block: Block): boolean {
  return block.type === "text" && isBlank(block.text ?? "");
}

function isEmpty(block: Block): boolean {
  return isBlankText(block) || (block.type === "thinking" && isBlank(block.thinking ?? "") && !block.thinkingSignature);
}

function saysNothing(message: AgentMessage): boolean {
  return blocksOf(message).every(isEmpty);
}

/** The message as providers accept it, or undefined when they would accept no form of it. */
function sendable(message: AgentMessage): AgentMessage | undefined {
  switch (message.role) {
    case "assistant":
      return isFailedReply(message) || saysNothing(message) ? undefined : message;
    case "toolResult":
      return message.isError && saysNothing(message)
        ? { ...message, content: [{ type: "text", text: NO_OUTPUT }] }
        : message;
    case "user":
    case "custom": {
      const blocks = blocksOf(message);
      if (saysNothing(message)) return undefined;
      if (!blocks.some(isBlankText)) return message;
      return { ...message, content: blocks.filter((block) => !isBlankText(block)) } as AgentMessage;
    }
    default:
      return isPrivate(message) ? undefined : message;
  }
}

function missingResult(call: ToolCall, timestamp: number): ToolResultMessage {
  const content = [{ type: "text" as const, text: NO_RESULT }];
  return { role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: true, timestamp };
}

/** Puts each result right after its call, answers unanswered calls, and drops results that answer nothing. */
function pair(messages: readonly AgentMessage[]): AgentMessage[] {
  const paired: AgentMessage[] = [];
  const waiting: AgentMessage[] = [];
  let open: ToolCall[] = [];
  let timestamp = 0;
  const startReply = (reply: AgentMessage | undefined): void => {
    for (const call of open) paired.push(missingResult(call, timestamp));
    if (waiting.length > 0) paired.push(...waiting.splice(0));
    open = reply ? callsOf(reply) : [];
    timestamp = reply?.timestamp ?? 0;
    // Gemini and strict chat templates refuse a reply that follows a reply, as when the prompt between them is hidden.
    if (reply && paired.at(-1)?.role === "assistant") paired.push(generatedMessage(CLOSING, 0));
    if (reply) paired.push(reply);
  };
  const answer = (result: ToolResultMessage): void => {
    const index = open.findIndex((call) => call.id === result.toolCallId);
    if (index < 0) return;
    open.splice(index, 1);
    paired.push(result);
  };
  for (const original of messages) {
    const message = sendable(original);
    if (original.role === "assistant") startReply(message);
    else if (message?.role === "toolResult") answer(message);
    else if (message) waiting.push(message);
  }
  startReply(undefined);
  return paired;
}

/** Makes any list of messages into one that every provider accepts. A valid list comes back as it was. */
export function repair(messages: readonly AgentMessage[]): AgentMessage[] {
  const repaired = pair(messages);
  const isTurn = (message: AgentMessage): boolean => message.role !== "system";
  const first = repaired.findIndex(isTurn);
  if (repaired[first]?.role === "assistant") repaired.splice(first, 0, generatedMessage(OPENING, 0));
  const last = repaired.findLast(isTurn);
  if (!last || last.role === "assistant") repaired.push(generatedMessage(CLOSING, 0));
  return repaired;
}
