// Anthropic's preserved thinking: a block is signed with everything before it, and with the block that it followed.
import { createHash, randomUUID } from "node:crypto";

const NO_BLOCK = "first";
const identityOf = ({ text, data, id, name, arguments: args }) => text ?? data ?? [id, name, args];

/**
 * Checks each thinking block of a request. Blocks may be left out from the start or the end, but not from between two
 * others. `sign` makes the signature for the reply's own thinking.
 */
export function checkThinking({ head, messages }) {
  const prefix = createHash("sha256").update(head);
  const digest = (thinking) => prefix.copy().update(thinking).digest("hex").slice(0, 16);
  const bound = [];
  const unbound = [];
  let previous = NO_BLOCK;
  for (const { role, toolCallId, content } of messages) {
    for (const block of content) {
      if (block.type !== "thinking") {
        prefix.update(JSON.stringify([role, toolCallId, identityOf(block)]));
        continue;
      }
      const [id, signed, followed] = (block.thinkingSignature ?? "").split(".");
      const holds = signed === digest(block.thinking) && [NO_BLOCK, followed].includes(previous);
      (holds ? bound : unbound).push(block);
      if (holds) previous = id;
    }
  }
  return { bound, unbound, sign: (thinking) => [randomUUID(), digest(thinking), previous].join(".") };
}
