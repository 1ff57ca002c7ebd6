// Newer Claude models tie each thinking block to everything before it, and refuse one whose past has changed.

import type { AgentMessage, AssistantMessage } from "../../events/pi-types.ts";
import type { LedgerEvent } from "../../events/schema.ts";
import { isRuleEvent } from "../../reducers/rules.ts";
import type { Branch } from "../session/branch.ts";
import type { Ledger } from "../session/ledger.ts";
import { blocksOf } from "../session/messages.ts";
import type { Item } from "../session/transcript.ts";
import { CLOSING } from "./repair.ts";

const CLAUDE = /(fable|opus|sonnet|haiku)[-_. ]?(\d{1,2})(?:[-_.](\d{1,2}))?(?!\d)/i;

/** Fable from 5.1, and the others from 5.5, however a gateway spells the id. */
export function bindsThinking(modelId: string): boolean {
  const [, family, major, minor = 0] = CLAUDE.exec(modelId) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= (family?.toLowerCase() === "fable" ? 1 : 5));
}

/** At the position `at`, the request changed from the position `from` on. */
interface Edit {
  at: number;
  from: number;
}

function earliest(branch: Branch, ids: readonly string[]): number {
  return ids.reduce((first, id) => Math.min(first, branch.positionOf(id) ?? first), Infinity);
}

function changesFrom(branch: Branch, event: LedgerEvent, position: number, firstLogAt: number): number {
  if (isRuleEvent(event)) {
    const sameRequest = event.type.endsWith("pinned") && event.size && event.size.before === event.size.after;
    // Any rule may rewrite an earlier log, which shows each file only once.
    return sameRequest ? Infinity : Math.min(earliest(branch, event.ids), firstLogAt);
  }
  switch (event.type) {
    case "trimmed":
      return earliest(branch, event.ids);
    case "checkpoint_withdrawn":
      return (
        branch.events.findLast((each) => each.position < position && each.event.type === "checkpoint_requested")
          ?.position ?? 0
      );
    case "refused":
      return event.cause === "thinking" || event.cause === "alternation" ? 0 : Infinity;
    default:
      return Infinity;
  }
}

/** Handing a cut over to Pi leaves the request as it was. */
function lastCutAt({ cuts }: Branch): number {
  const [before, last] = [cuts.at(-2), cuts.at(-1)];
  return (before && !before.native && before.text === last?.text ? before : last)?.position ?? -1;
}

function editsOf({ branch, view }: Ledger, mergesSystem: boolean): Edit[] {
  const keptFrom = view.transcript.cut?.keptFrom ?? 0;
  const edits = [{ at: lastCutAt(branch), from: 0 }];
  if (mergesSystem)
    edits.push({
      at: view.transcript.held.findLast(({ message }) => message.role === "system")?.position ?? -1,
      from: 0,
    });
  let firstLogAt = Infinity;
  let firstNoticeAt = Infinity;
  for (const { event, position } of branch.eventsAfter(keptFrom)) {
    if (event.type === "noticed") firstNoticeAt = Math.min(firstNoticeAt, position);
    // An automatic fold also takes the notices out.
    if (event.type === "folded" && event.by === "auto") edits.push({ at: position, from: firstNoticeAt });
    edits.push({ at: position, from: changesFrom(branch, event, position, firstLogAt) });
    if (event.type === "folded") firstLogAt = Math.min(firstLogAt, earliest(branch, event.ids));
  }
  for (const [id, { position }] of branch.edits) edits.push({ at: position, from: earliest(branch, [id]) });
  return edits.filter(({ at, from }) => from < at && at > keptFrom);
}

/** Gateways that speak another format carry the same signature on the call. */
function withoutThinking(reply: AssistantMessage): AssistantMessage {
  const content = blocksOf(reply)
    .filter((block) => block.type !== "thinking")
    .map((block) =>
      block.type === "toolCall" && block.thoughtSignature ? { ...block, thoughtSignature: undefined } : block,
    );
  return { ...reply, content } as AssistantMessage;
}

/** Gives the function that takes the thinking out of a reply, if an edit since then has unbound it. */
export function unbinder(ledger: Ledger, mergesSystem: boolean): (message: AgentMessage, item: Item) => AgentMessage {
  const binds = new Map<string, boolean>();
  let edits: Edit[] | undefined;
  return (message, { position }) => {
    if (message.role !== "assistant") return message;
    const { provider, model } = message;
    // OpenAI refuses a call without the reasoning that led to it, unless pi-ai takes it for another model's.
    if ("lostThinking" in message && message.api.endsWith("responses")) return { ...message, model: `${model} before` };
    if (!binds.has(model)) binds.set(model, bindsThinking(String(model)));
    const { quirks } = ledger.state;
    if (!binds.get(model) && !(quirks.size > 0 && quirks.get(`${provider}/${model}`)?.thinking)) return message;
    edits ??= editsOf(ledger, mergesSystem);
    // Text that was forgotten since may have stood anywhere before the reply.
    return message.timestamp <= ledger.forgetting.atMs ||
      edits.some(({ at, from }) => from <= position && position < at)
      ? withoutThinking(message)
      : message;
  };
}

/** Claude before 5.5 and Gemini demand the thinking of the turn in progress, so a turn that lost some is ended. */
export function endTurnWithoutThinking(messages: AgentMessage[]): AgentMessage[] {
  const at = messages.findLastIndex((message) => message.role === "user" || "lostThinking" in message);
  const reply = messages[at];
  if (reply?.role !== "assistant" || bindsThinking(reply.model) || reply.api.endsWith("responses")) return messages;
  const next = messages.findIndex(({ role }, index) => index > at && role !== "toolResult");
  if (next === at + 1) return messages;
  return messages.toSpliced(next < 0 ? messages.length : next, 0, { role: "user", content: CLOSING, timestamp: 0 });
}
