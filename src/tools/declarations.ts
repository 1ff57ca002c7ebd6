// What Pi and the model are told of the five tools. What the tools do is loaded when they are needed.

import type { AgentToolResult, ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TSchema } from "@sinclair/typebox";
import {
  CONTEXT_REMAINING,
  HISTORY,
  MANAGE_CONTEXT,
  NEW_CONTEXT,
  NOTES,
  needsFinishedTurn,
  RULE_WORDS,
} from "../events/names.ts";
import { Type } from "../events/typebox.ts";
import type { Peers } from "../host/ports.ts";
import type { Preferences } from "../host/preferences.ts";
import type { Settings } from "../host/settings.ts";
import { IS_FULL_HOST } from "../pi.ts";
import { ACTIONS } from "./actions.ts";
import type { Call } from "./answers.ts";
import type { ToolCalls } from "./calls.ts";

const text = Type.String();
const integer = Type.Integer();
const flag = Type.Boolean();

/** The form of a string enum that every provider accepts. */
function choice(values: readonly string[], description?: string): TSchema {
  return Type.String({ enum: values, ...(description && { description }) });
}

/** An object whose fields are all optional. `Type.Partial` gives the same, but copies every schema inside. */
function fields(properties: Record<string, TSchema>): TSchema {
  return Type.Unsafe({ type: "object", properties });
}

function scopeParameters({ projectHistory }: Settings): Record<string, TSchema> {
  if (!projectHistory) return {};
  return {
    scope: choice(
      ["session", "project"],
      "project: read-only, exact text, in this directory's other saved sessions, newest first. Also to read a hit.",
    ),
    session_id: Type.String({ description: "One session of the project." }),
  };
}

function originOutput({ projectHistory }: Settings): Record<string, TSchema> {
  return projectHistory ? { session_id: text, session_name: text, date: text } : {};
}

function callOf(
  id: string,
  signal: AbortSignal | undefined,
  onUpdate: ((update: AgentToolResult<unknown>) => void) | undefined,
  ctx: ExtensionContext,
): Call {
  return { id, ctx, signal, progress: (text) => onUpdate?.({ content: [{ type: "text", text }], details: {} }) };
}

function manageContextTool(calls: ToolCalls): ToolDefinition {
  const rules = Object.values(RULE_WORDS);
  const takers = rules.filter(needsFinishedTurn).map(({ action }) => action);
  const undoers = rules
    .filter(({ effect }) => effect === "undoes")
    .map((words) => ("takes" in words && words.takes === "ID" ? `${words.action} (range: its id)` : words.action));
  return {
    name: MANAGE_CONTEXT,
    label: "Manage context",
    description:
      `Shrink your context. list numbers the messages and names the largest. ${takers.slice(0, -1).join(", ")} and ${takers.at(-1)} take finished turns; ` +
      `fold turns tool exchanges into a short log, also in this turn; pin prevents folding. Undo: ${undoers.join(", ")}.`,
    parameters: Type.Object({
      action: choice(ACTIONS.manage),
      range: Type.Optional(Type.String({ description: "3-10,14 or all" })),
      limit: Type.Optional(integer),
      model: Type.Optional(Type.String({ description: "provider/id" })),
    }),
    // Calls in one reply then act in the order written, and a summary never races a hide of its sources.
    executionMode: "sequential",
    prepareArguments: (raw) => calls.parseManage(raw),
    execute: (id, raw, ...rest) => calls.manage(raw, callOf(id, ...rest)),
  };
}

function notesOutput(settings: Settings): TSchema {
  const note = { ...originOutput(settings), path: text };
  const lines = { start_line: integer, stop_line: integer, total_lines: integer, next_start_line: integer };
  const matches = Type.Array(fields({ line_number: integer, line: text }));
  return fields({
    file: Type.Union([Type.Null(), fields({ ...note, content: text, ...lines })]),
    files: Type.Array(fields({ ...note, updated_at: text, matches })),
    truncated: flag,
    hint: text,
    warnings: Type.Array(text),
  });
}

export function notesTool(calls: ToolCalls, settings: Settings): ToolDefinition {
  return {
    name: NOTES,
    label: "Notes",
    description:
      "Private notes that outlive the context window. Save a checkpoint (task, state, decisions, next steps) here before new_context. No arguments: help.",
    parameters: fields({
      action: choice(ACTIONS.notes),
      path: text,
      text,
      query: text,
      start_line: integer,
      stop_line: integer,
      ...scopeParameters(settings),
    }),
    outputSchema: notesOutput(settings),
    executionMode: "sequential",
    prepareArguments: (raw) => calls.parseNotes(raw),
    execute: (id, raw, ...rest) => calls.notes(raw, callOf(id, ...rest)),
  };
}

function historyOutput(settings: Settings): TSchema {
  const window = { ...originOutput(settings), window_id: text };
  const item = { ...window, item_id: text, role: text, tool_name: text };
  return fields({
    windows: Type.Array(fields({ ...window, item_count: integer })),
    items: Type.Array(fields({ ...item, truncated_content: text, content_chars: integer, match_offset: integer })),
    item: Type.Union([
      Type.Null(),
      fields({ ...item, content: text, total_chars: integer, next_offset_chars: integer }),
    ]),
    search_mode: text,
    truncated: flag,
    next_offset: integer,
    ...((settings.rankedHistorySearch || settings.projectHistory) && { warnings: Type.Array(text) }),
  });
}

export function historyTool(calls: ToolCalls, settings: Settings, hasPeers = false): ToolDefinition {
  const search = settings.rankedHistorySearch
    ? "search ranks past windows' user messages and replies by words; with role tool or a live window_id it takes exact text"
    : "search takes exact text";
  return {
    name: HISTORY,
    label: "History",
    description: `Find and read anything earlier in this session, also what is folded or in past windows. ${search}; read takes an item_id. No arguments: help.`,
    parameters: fields({
      action: choice(ACTIONS.history),
      query: text,
      item_id: text,
      window_id: text,
      role: text,
      recent_first: flag,
      offset: integer,
      offset_chars: integer,
      ...(hasPeers && { agent_name: text }),
      ...scopeParameters(settings),
    }),
    outputSchema: historyOutput(settings),
    prepareArguments: (raw) => calls.parseHistory(raw),
    execute: (id, raw, ...rest) => calls.history(raw, callOf(id, ...rest)),
  };
}

function newContextTool(calls: ToolCalls): ToolDefinition {
  return {
    name: NEW_CONTEXT,
    label: "New context",
    description:
      "Continue in a fresh context window holding the user's messages and your checkpoint. Call right after a notes write.",
    parameters: fields({ role: Type.String({ description: "Only if roles were listed" }) }),
    outputSchema: Type.Object({ started: flag, message: text }),
    executionMode: "sequential",
    exposure: "model-only",
    prepareArguments: (raw) => calls.parseRole(raw),
    execute: (id, raw, ...rest) => calls.newContext(raw, callOf(id, ...rest)),
  };
}

function contextRemainingTool(calls: ToolCalls): ToolDefinition {
  const amount = Type.Union([Type.Number(), Type.Null()]);
  return {
    name: CONTEXT_REMAINING,
    label: "Context remaining",
    description: "Tokens left in this context window.",
    parameters: Type.Object({}),
    outputSchema: Type.Object({ contextWindow: amount, remainingTokens: amount, remainingPercent: amount }),
    execute: (id, raw, ...rest) => calls.remaining(raw, callOf(id, ...rest)),
  };
}

/** `notes` and `history` declare only what the settings and links allow, so they are offered again when those change. */
export function declareTools(
  pi: ExtensionAPI,
  preferences: Preferences,
  calls: ToolCalls,
  peers: Pick<Peers, "exist">,
  offer: (tool: ToolDefinition) => void,
): void {
  let hasPeers = false;
  const shape = (): string =>
    `${preferences.settings.projectHistory} ${preferences.settings.rankedHistorySearch} ${hasPeers}`;
  const offerRecall = (): string => {
    offer(notesTool(calls, preferences.settings));
    offer(historyTool(calls, preferences.settings, hasPeers));
    return shape();
  };
  offer(manageContextTool(calls));
  let offered = offerRecall();
  if (IS_FULL_HOST) offer(newContextTool(calls));
  offer(contextRemainingTool(calls));
  preferences.onReload((ctx) => {
    hasPeers = (IS_FULL_HOST && preferences.settings.shareSubagentContext) || peers.exist(ctx);
    if (shape() === offered) return;
    // Registering makes Pi switch on every tool that --tools names, also one that was switched off since.
    const active = pi.getActiveTools();
    offered = offerRecall();
    pi.setActiveTools(active);
  });
}
