import type { AgentMessage } from "../events/pi-types.ts";
import { host } from "../pi.ts";
import { CUT_WORDS } from "../projections/recall/originals.ts";
import { type Block, blocksOf, blockText, isGenerated, tokensOf } from "../projections/session/messages.ts";
import type { Item } from "../projections/session/transcript.ts";
import type { View } from "../projections/session/view.ts";

/** Where one message of a request came from. */
export interface Source {
  kind: string;
  /** The entry, or the summary or folds. Absent for what the projection made up. */
  id?: string;
  tokens: number;
}

const KINDS: Record<string, string> = {
  toolResult: "tool result",
  bashExecution: "shell command",
  branchSummary: "branch summary",
};

function kindOf(view: View, message: AgentMessage): string {
  if (message.role === "compactionSummary")
    return CUT_WORDS[view.transcript.cut?.kind ?? "summary"].name.replace(/^the /, "");
  if (message.role === "custom") return isGenerated(message) ? "notice" : "extension message";
  return Object.hasOwn(KINDS, message.role) ? (KINDS[message.role] as string) : String(message.role);
}

/** A reply that is sent without its thinking is a copy, so its item is found by its time. */
function replyCopiedAs({ transcript }: View, { role, timestamp }: AgentMessage): Item | undefined {
  if (role !== "assistant") return undefined;
  return transcript.held.find(({ message }) => message.role === role && message.timestamp === timestamp);
}

/** Names the messages of this view's requests, also as its context grows. */
export function sourcesOf(view: View): (message: AgentMessage) => Source {
  const { transcript } = view;
  const standIns = Map.groupBy(view.standIns, (each) => each.message);
  const items = new Map<AgentMessage, Item>(transcript.items.slice(0, 1).map((item) => [item.message, item]));
  let indexed = 0;
  return (message) => {
    for (const item of transcript.held.slice(indexed)) items.set(item.message, item);
    indexed = transcript.held.length;
    const item = items.get(message) ?? replyCopiedAs(view, message);
    if (item)
      return {
        kind: kindOf(view, message),
        id: item.id,
        tokens: item.message === message ? item.tokens : tokensOf(message),
      };
    const rules = standIns.get(message);
    const tokens = tokensOf(message);
    const id = rules?.map((rule) => rule.ruleId).join(" ");
    if (rules) return { kind: rules[0]?.kind === "folded" ? "fold log" : "summary", id, tokens };
    return { kind: message === transcript.carried ? "carried words" : `repaired ${kindOf(view, message)}`, tokens };
  };
}

function readableBlock(block: Block): string {
  if (block.type === "toolCall") return `[call] ${block.name} ${JSON.stringify(block.arguments)}`;
  return block.type === "thinking" ? `[thinking] ${blockText(block)}` : blockText(block);
}

/** The whole message as the model gets it, for a person to read. Of a tool's declaration, only the name shows. */
export function readableText(message: AgentMessage): string {
  const parts = host.convertToLlm([message]).flatMap(blocksOf).map(readableBlock);
  if (message.role === "system") {
    parts.push(...Object.values(message.sections ?? {}).map((section) => section ?? ""));
    if (message.toolsAdded?.length) parts.push(`[tools] ${message.toolsAdded.map((tool) => tool.name).join(", ")}`);
  }
  return parts.filter(Boolean).join("\n");
}
