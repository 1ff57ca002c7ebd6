import { oneOf, Type, Value } from "../../events/typebox.ts";
import { ROOT_AGENT } from "../../projections/recall/notes.ts";
import { clip } from "../../projections/text.ts";
import type { AgentBinding, AgentIdentity } from "../context-sharing.mjs";

export const IDENTITY_ENTRY = "codex-context-agent";

/** Leaves room in a note's path for the note's own name. */
const MAX_NAME_CHARS = 400;

export const AgentName = Type.String({ pattern: "^(/[a-zA-Z0-9_-]+)+$", maxLength: MAX_NAME_CHARS });
const id = Type.String({ minLength: 1 });

const binding = {
  protocol: Type.Literal(1),
  sessionId: id,
  agentName: AgentName,
  storageAgentName: Type.Optional(AgentName),
  parentAgentName: Type.Optional(AgentName),
  storage: Type.Optional(oneOf("session", "remote")),
  accountScope: Type.Optional(Type.String()),
  backendUrl: Type.Optional(Type.String()),
};

const Binding = Type.Object(binding);
export const Identity = Type.Object({ ...binding, threadId: id });

export function isBinding(value: unknown): value is AgentBinding {
  return Value.Check(Binding, value);
}

export function isIdentity(value: unknown): value is AgentIdentity {
  return Value.Check(Identity, value);
}

/** A session that has joined no family is the root of its own. */
export function rootIdentity(threadId: string): AgentIdentity {
  return { protocol: 1, sessionId: threadId, threadId, agentName: ROOT_AGENT, storage: "session" };
}

export function isRoot(identity: AgentIdentity): boolean {
  return identity.sessionId === identity.threadId;
}

/** The name that shows the agent's place in its family. */
export function treeName(identity: AgentIdentity): string {
  return identity.storageAgentName ?? (isRoot(identity) ? ROOT_AGENT : identity.agentName);
}

function namesOf(identity: AgentIdentity): string[] {
  return [identity.agentName, treeName(identity), `/${identity.threadId}`];
}

export function isNamed(identity: AgentIdentity, name: string): boolean {
  return namesOf(identity).includes(name);
}

export function parentName(identity: AgentIdentity): string {
  return identity.parentAgentName ?? (treeName(identity).replace(/\/[^/]+$/, "") || ROOT_AGENT);
}

/** Whether `name` is `ancestor`, or one of its descendants. */
export function isWithin(name: string, ancestor: string): boolean {
  return name === ancestor || name.startsWith(`${ancestor}/`);
}

export function quoted(name: unknown): string {
  return JSON.stringify(clip(String(name), 120));
}

/** A relative name belongs under the caller. Throws on anything that is not a name, such as a file's path. */
export function absoluteName(caller: AgentIdentity, given: string): string {
  const name = given.startsWith("/") ? given : `${treeName(caller)}/${given}`;
  if (Value.Check(AgentName, name)) return name;
  throw new Error(
    `The agent ${quoted(given)} is not linked to this session: a name holds only letters, digits, "-" and "_" ` +
      `between slashes, in at most ${MAX_NAME_CHARS} characters. Your own name is ${caller.agentName}.`,
  );
}

/** What a child is told of its place. */
export function introduction(identity: AgentIdentity): string {
  const parent = parentName(identity);
  return (
    `You are the agent ${identity.agentName}, and your parent is ${parent}. Reach its notes at ` +
    `${parent}/notes/<path>, and its history with agent_name.`
  );
}
