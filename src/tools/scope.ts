import type { TObject } from "@sinclair/typebox";
import { oneOf, Type } from "../events/typebox.ts";
import { argumentObject, helpOf, parseRequest, type RequestOf, type ToolGrammar } from "./arguments.ts";

export interface Scope {
  scope?: "session" | "project";
  session_id?: string;
}

const SCOPE_FIELDS = { scope: Type.Optional(oneOf("session", "project")), session_id: Type.Optional(Type.String()) };

/** The plain grammars have no scope, so a request that another agent routes here can never reach our other sessions. */
function withScope<Actions extends Record<string, TObject>>(grammar: ToolGrammar<Actions>): ToolGrammar<Actions> {
  const actions = Object.entries(grammar.actions).map(([action, schema]) => [
    action,
    Type.Object({ ...schema.properties, ...SCOPE_FIELDS }),
  ]);
  return { ...grammar, actions: Object.fromEntries(actions) };
}

/** The answer to a call with no action. */
export function scopedHelp(grammar: ToolGrammar, allowed: boolean, about: string): object {
  return { actions: helpOf(allowed ? withScope(grammar) : grammar), about };
}

/** `parseRequest`, with the scope fields if the user allows them. */
export function parseScoped<Actions extends Record<string, TObject>>(
  grammar: ToolGrammar<Actions>,
  raw: unknown,
  allowed: boolean,
): (RequestOf<Actions> & Scope) | undefined {
  const { scope, session_id, ...rest } = argumentObject(grammar.tool, raw);
  if (!scope && !session_id) return parseRequest(allowed ? withScope(grammar) : grammar, rest);
  if (!allowed) {
    throw new Error(
      `${grammar.tool} takes no ${scope ? "scope" : "session_id"}: other sessions are closed until the user turns on projectHistory in /notes.`,
    );
  }
  if (scope === "session" && session_id) throw new Error(`${grammar.tool}: session_id needs scope "project".`);
  if (scope === "session") return parseRequest(withScope(grammar), rest);
  return parseRequest(withScope(grammar), { ...rest, scope: scope || "project", session_id });
}
