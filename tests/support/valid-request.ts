// What providers reject. It shares no code with the package, so that it can catch the package out.
import { blocksOf } from "./scripted-model.ts";

const isBlank = (block) => block.type === "text" && block.text.trim() === "";

function pairingFaults(turns) {
  const faults = [];
  let open = [];
  for (const message of [...turns, { role: "end" }]) {
    if (message.role === "toolResult") {
      if (!open.includes(message.toolCallId)) faults.push(`result ${message.toolCallId} has no call just before it`);
      else open.splice(open.indexOf(message.toolCallId), 1);
      continue;
    }
    if (open.length > 0) faults.push(`call ${open[0]} has no result just after it`);
    open = blocksOf(message).flatMap((block) => (block.type === "toolCall" ? [block.id] : []));
  }
  return faults;
}

function contentFaults(message) {
  const blocks = blocksOf(message);
  const faults = [];
  if (["error", "aborted"].includes(message.stopReason)) faults.push("a failed reply is sent");
  if (blocks.every(isBlank) && (message.role !== "toolResult" || message.isError))
    faults.push(`an empty ${message.role} message`);
  if (message.role === "user" && blocks.some(isBlank)) faults.push("blank user text");
  if (blocks.some((block) => block.type === "text" && !block.text.isWellFormed())) faults.push("broken Unicode");
  return faults;
}

/** Takes messages as pi-ai gets them. */
export function requestFaults(messages) {
  const turns = messages.filter((message) => message.role !== "system");
  return [
    ...(turns[0]?.role === "user" ? [] : ["the first turn is not the user's"]),
    ...(turns.at(-1)?.role === "assistant" ? ["the last turn is the assistant's"] : []),
    ...pairingFaults(turns),
    ...turns.flatMap(contentFaults),
  ];
}

/** What a provider caches of a message. */
export function wireOf({ role, content, sections, toolsAdded, toolsRemoved, toolCallId, isError }) {
  return JSON.stringify([role, content, sections, toolsAdded, toolsRemoved, toolCallId, isError]);
}

export function extendsRequest(earlier, later) {
  return earlier.messages.every(
    (message, index) => later.messages[index] && wireOf(message) === wireOf(later.messages[index]),
  );
}
