import type { Static, TObject, TSchema } from "@sinclair/typebox";
import { Value } from "../events/typebox.ts";
import { isJsonObject, type JsonObject } from "../host/config-file.ts";
import { clip } from "../projections/text.ts";

/** A tool's actions. A field's schema may carry a `default`, and a `ceiling` that larger values are clamped to. */
export interface ToolGrammar<Actions extends Record<string, TObject> = Record<string, TObject>> {
  tool: string;
  actions: Actions;
  /** Other names, to ours. */
  actionAliases: Record<string, string>;
  fieldAliases: Record<string, string>;
  /** Fields that an action with no use for them drops in silence. */
  hints: readonly string[];
  /** The action that a call without one means, if its fields leave no doubt. */
  implied?: (fields: JsonObject) => string | undefined;
}

export type RequestOf<Actions extends Record<string, TObject>> = {
  [Action in keyof Actions]: { action: Action } & Static<Actions[Action]>;
}[keyof Actions];

function show(value: unknown): string {
  return clip(String(JSON.stringify(value)), 60);
}

/** Undefined for text that is not JSON. */
export function parsedJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Models also send the whole argument object as a JSON string. */
export function argumentObject(tool: string, raw: unknown): JsonObject {
  const value = typeof raw === "string" ? parsedJson(raw.trim() || "{}") : (raw ?? {});
  if (!isJsonObject(value)) throw new Error(`${tool} takes a JSON object, not ${show(raw)}.`);
  return value;
}

function lookUp(aliases: Record<string, string>, name: string): string {
  return (Object.hasOwn(aliases, name) && aliases[name]) || name;
}

/** `null` and `""` mean "not given", except that a note's text may be empty. */
function givenFields({ tool, fieldAliases }: ToolGrammar, raw: JsonObject): Map<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const [name, value] of Object.entries(raw)) {
    const field = lookUp(fieldAliases, name);
    const known = fields.get(field);
    if (value === null || value === undefined || (value === "" && (field !== "text" || known !== undefined))) continue;
    if (known !== undefined && known !== "" && known !== value) {
      throw new Error(`${tool} got two different values for ${field} (one as ${name}). Send only ${field}.`);
    }
    fields.set(field, value);
  }
  return fields;
}

function expected(schema: TSchema): string {
  if (schema.anyOf) return `one of ${schema.anyOf.map((option: TSchema) => option.const).join(", ")}`;
  if (schema.type === "integer")
    return schema.minimum === undefined ? "a whole number" : `a whole number from ${schema.minimum}`;
  if (schema.type === "boolean") return "true or false";
  return schema.maxLength ? `a string of at most ${schema.maxLength} characters` : "a string";
}

function readField(tool: string, name: string, schema: TSchema, given: unknown): unknown {
  let value = given;
  if (schema.type === "integer" && typeof given === "string" && /^\s*-?\d+\s*$/.test(given)) value = Number(given);
  if (schema.type === "boolean" && (given === "true" || given === "false")) value = given === "true";
  if (!Value.Check(schema, value)) throw new Error(`${tool}: ${name} must be ${expected(schema)}, not ${show(given)}.`);
  return schema.ceiling === undefined ? value : Math.min(value as number, schema.ceiling);
}

function signatureOf(schema: TObject): string {
  const needed = (name: string): boolean =>
    !!schema.required?.includes(name) && schema.properties[name]?.default === undefined;
  return Object.keys(schema.properties)
    .map((name) => (needed(name) ? name : `${name}?`))
    .join(" ");
}

export function helpOf({ actions }: ToolGrammar): Record<string, string> {
  return Object.fromEntries(Object.entries(actions).map(([action, schema]) => [action, signatureOf(schema)]));
}

function readFields(grammar: ToolGrammar, action: string, schema: TObject, fields: Map<string, unknown>): JsonObject {
  const { tool } = grammar;
  const usage = `${tool} ${action} takes: ${signatureOf(schema) || "no fields"}.`;
  const isKnown = (name: string): boolean =>
    Object.values(grammar.actions).some((each) => Object.hasOwn(each.properties, name));
  for (const [name, value] of fields) {
    // Some models fill in every declared field, with a blank for those that they do not mean.
    const harmless = grammar.hints.includes(name) || (!value && isKnown(name));
    if (!Object.hasOwn(schema.properties, name) && !harmless) throw new Error(`Unknown field ${show(name)}. ${usage}`);
  }
  const request: JsonObject = { action };
  for (const [name, field] of Object.entries(schema.properties)) {
    const value = fields.get(name) ?? field.default;
    if (value !== undefined) request[name] = readField(tool, name, field, value);
    else if (schema.required?.includes(name)) throw new Error(`The field ${name} is missing. ${usage}`);
  }
  return request;
}

/**
 * Accepts whatever is unambiguous, and otherwise throws an error that names the field and the fix. Undefined is a call
 * for help. Parsing its own result changes nothing.
 */
export function parseRequest<Actions extends Record<string, TObject>>(
  grammar: ToolGrammar<Actions>,
  raw: unknown,
): RequestOf<Actions> | undefined {
  const fields = givenFields(grammar, argumentObject(grammar.tool, raw));
  const given = fields.get("action") ?? grammar.implied?.(Object.fromEntries(fields));
  if (given === "help" || fields.size === 0) return undefined;
  fields.delete("action");
  const action = lookUp(grammar.actionAliases, String(given));
  const schema = Object.hasOwn(grammar.actions, action) ? grammar.actions[action] : undefined;
  if (!schema) {
    const fault = given === undefined ? "needs an action" : `has no action ${show(given)}`;
    throw new Error(`${grammar.tool} ${fault}. Use one of: ${Object.keys(grammar.actions).join(", ")}.`);
  }
  return readFields(grammar, action, schema, fields) as RequestOf<Actions>;
}
