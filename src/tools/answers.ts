import type { ImageContent } from "@earendil-works/pi-ai";
import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal, type Refusal } from "../decisions/facts.ts";
import { ROOT_AGENT } from "../projections/recall/notes.ts";
import { clip } from "../projections/text.ts";
import type { HistoryRequest, NotesRequest } from "./grammars.ts";

/** A result of `notes`, `history` or a window tool: JSON for the model, and the same value for scripts. */
export interface Answer {
  value: object;
  details?: object;
  images?: ImageContent[];
}

/** One call of a tool. */
export interface Call {
  id: string;
  ctx: ExtensionContext;
  signal: AbortSignal | undefined;
  /** Shows the user how a slow call is getting on. */
  progress(text: string): void;
}

/** Where to look before this session's own branch, such as in another agent. Undefined means here after all. */
export interface Sources {
  notes(request: NotesRequest, call: Call): Promise<Answer | undefined>;
  history(request: HistoryRequest, call: Call): Promise<Answer | undefined>;
}

export function toolResult({ value, details = {}, images = [] }: Answer): AgentToolResult<unknown> {
  const text = JSON.stringify(value);
  return { content: [{ type: "text", text }, ...images], details, structuredContent: JSON.parse(text) };
}

/** These tools report a refusal by throwing, which a script sees as a rejected call. */
export function accepted<Value extends object>(outcome: Value | Refusal): Value {
  if (isRefusal(outcome)) throw new Error(outcome.message);
  return outcome;
}

/** Throws unless the name, if there is one, is this session's own agent. */
export function requireSelf(ctx: ExtensionContext, agent: string | undefined): void {
  if (agent === undefined || agent === ROOT_AGENT || agent === `/${ctx.sessionManager.getSessionId()}`) return;
  throw new Error(
    `The agent ${JSON.stringify(clip(agent, 80))} is not linked to this session. Your own name is ${ROOT_AGENT}.`,
  );
}
