import { LEDGER_TYPE } from "../../events/names.ts";
import type {
  AgentMessage,
  ImageContent,
  TextContent,
  ThinkingContent,
  ToolCall,
  ToolResultMessage,
} from "../../events/pi-types.ts";
import { CHARS_PER_TOKEN } from "../text.ts";

export type Block = TextContent | ImageContent | ThinkingContent | ToolCall;

/** Pi's own guess for an image. */
const IMAGE_CHARS = 4800;

/** OMP's own kinds of message. */
type OmpMessage =
  | { role: "fileMention"; files: { path: string; content: string }[] }
  | { role: "pythonExecution"; code: string; output: string; excludeFromContext?: boolean };

/** Output of a `!!` command, which the user kept from the model. */
export function isPrivate(message: AgentMessage | OmpMessage): boolean {
  return "excludeFromContext" in message && message.excludeFromContext === true;
}

/** A reply that pi-ai never sends back to a provider. */
export function isFailedReply(message: AgentMessage): boolean {
  return message.role === "assistant" && (message.stopReason === "error" || message.stopReason === "aborted");
}

export function isSentReply(message: AgentMessage): boolean {
  return message.role === "assistant" && !isFailedReply(message);
}

/** Every reader of message content goes through here, so a private message has none for any of them. */
export function blocksOf(message: AgentMessage | OmpMessage): readonly Block[] {
  switch (message.role) {
    case "bashExecution":
      return isPrivate(message) ? [] : [{ type: "text", text: `$ ${message.command}\n${message.output}` }];
    case "pythonExecution":
      return isPrivate(message) ? [] : [{ type: "text", text: `>>> ${message.code}\n${message.output}` }];
    case "fileMention":
      return message.files.map(({ path, content }) => ({ type: "text", text: `@${path}\n${content}` }));
  }
  const content = "summary" in message ? message.summary : message.content;
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content : [];
}

export function callsOf(message: AgentMessage): ToolCall[] {
  return message.role === "assistant" ? blocksOf(message).filter((block) => block.type === "toolCall") : [];
}

export function imagesOf(message: AgentMessage): ImageContent[] {
  return blocksOf(message).filter((block) => block.type === "image");
}

/** What a person reads: no reasoning and no calls. */
export function textOf(message: AgentMessage): string {
  return blocksOf(message)
    .filter((block) => block.type === "text")
    .map((block) => block.text)
    .join("\n");
}

export function blockText(block: Block): string {
  switch (block.type) {
    case "text":
      return block.text ?? "";
    case "thinking":
      return block.thinking ?? "";
    case "toolCall":
      return JSON.stringify({ tool: block.name, arguments: block.arguments });
    default:
      return `[${block.type}]`;
  }
}

/** The whole message as text. */
export function contentOf(message: AgentMessage): string {
  return blocksOf(message).map(blockText).join("\n");
}

function sameValue(one: unknown, other: unknown): boolean {
  if (typeof one !== "object" || typeof other !== "object" || !one || !other) return one === other;
  for (const key in one) if (!sameValue(one[key as keyof object], other[key as keyof object])) return false;
  return true;
}

function sameBlock(known: Block, given: Block | undefined): boolean {
  if (known.type !== given?.type) return false;
  if (known.type === "toolCall") return sameValue(known.arguments, (given as typeof known).arguments);
  return blockText(known) === blockText(given);
}

/** Whether a message's first blocks are all those of `known`. */
export function opensWith(message: AgentMessage, known: AgentMessage): boolean {
  const [blocks, opening] = [blocksOf(message), blocksOf(known)];
  // Every request compares each of its messages, and a callback would cost as much as the comparison.
  for (let index = 0; index < opening.length; index++)
    if (!sameBlock(opening[index] as Block, blocks[index])) return false;
  return true;
}

function charsOf(block: Block): number {
  if (block.type === "image") return IMAGE_CHARS;
  if (block.type === "toolCall") return `${block.name}${JSON.stringify(block.arguments)}`.length;
  return blockText(block).length;
}

/** What the message adds to a request, at four characters a token. */
export function tokensOf(message: AgentMessage): number {
  if (isFailedReply(message)) return 0;
  let chars = 0;
  for (const block of blocksOf(message)) chars += charsOf(block);
  if (message.role === "system") {
    chars += Object.values(message.sections ?? {}).join("").length + JSON.stringify(message.toolsAdded ?? []).length;
  }
  return Math.ceil(chars / CHARS_PER_TOKEN);
}

/** A call, direct or made by a script. Pi drops the arguments of a large nested call. */
export interface Invocation {
  name: string;
  arguments?: Record<string, unknown>;
}

export function nestedCallsOf(result: ToolResultMessage): readonly (Invocation & { status: string })[] {
  return result.nestedCalls?.calls ?? [];
}

/** The calls that a reply made, or that a script made on the way to this result. */
export function invocationsOf(message: AgentMessage): readonly Invocation[] {
  return message.role === "toolResult" ? nestedCallsOf(message) : callsOf(message);
}

export function pathOf(call: Invocation): string | undefined {
  const path = call.arguments?.path ?? call.arguments?.file_path;
  return typeof path === "string" ? path : undefined;
}

/** Text of ours in a request. Providers see it as a user turn, so the text must label itself. */
export function generatedMessage(text: string, timestamp: number): AgentMessage {
  return { role: "custom", customType: LEDGER_TYPE, content: text, display: false, timestamp };
}

export function isGenerated(message: AgentMessage): boolean {
  return message.role === "custom" && message.customType === LEDGER_TYPE;
}
