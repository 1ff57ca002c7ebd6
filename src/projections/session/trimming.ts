import type { AgentMessage } from "../../events/pi-types.ts";
import { formatNumber, sliceText } from "../text.ts";
import { blocksOf, textOf } from "./messages.ts";

/** Room for the note of what was left out, so that the result stays within its length. */
const NOTE_CHARS = 140;
const HEAD_SHARE = 0.7;

/** The message with this text as all that it says, whichever field its role keeps text in. */
export function withText(message: AgentMessage, text: string): AgentMessage {
  if (message.role === "bashExecution") return { ...message, output: text };
  if ("summary" in message) return { ...message, summary: text };
  return { ...message, content: text ? [{ type: "text", text }] : [] } as AgentMessage;
}

function withoutImages(message: AgentMessage, id: string): AgentMessage {
  const note = { type: "text", text: `[image left out to fit the request; history read ${id} shows it]` };
  const content = blocksOf(message).map((block) => (block.type === "image" ? note : block));
  return { ...message, content } as AgentMessage;
}

/** The message without its images or, given `chars`, with only that much of its start and end. */
export function trimmed(message: AgentMessage, id: string, chars: number | undefined): AgentMessage {
  if (chars === undefined) return withoutImages(message, id);
  const text = textOf(message);
  if (text.length <= chars) return message;
  const kept = Math.max(0, chars - NOTE_CHARS);
  const head = Math.floor(kept * HEAD_SHARE);
  const note = `\n[… ${formatNumber(text.length - kept)} characters left out to fit the context; history read ${id} with offset_chars ${head} has them …]\n`;
  const shortened = withText(message, sliceText(text, 0, head) + note + sliceText(text, text.length - (kept - head)));
  const images = blocksOf(message).filter((block) => block.type === "image");
  return images.length > 0
    ? ({ ...shortened, content: [...blocksOf(shortened), ...images] } as AgentMessage)
    : shortened;
}
