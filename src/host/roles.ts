import type { Static } from "@sinclair/typebox";
import { oneOf, Type, Value } from "../events/typebox.ts";
import { configPath, isJsonObject, readConfig } from "./config-file.ts";

const REASONING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
const someText = Type.String({ pattern: "\\S" });

const RoleSchema = Type.Object({
  id: Type.String({ pattern: "^[a-z][a-z0-9-]*$" }),
  description: someText,
  provider: someText,
  model: someText,
  reasoning: oneOf(...REASONING_LEVELS),
});

export type Role = Static<typeof RoleSchema>;

const ALLOWED: Record<keyof Role, string> = {
  id: "lowercase letters, digits and hyphens, starting with a letter",
  description: "text",
  provider: "a Pi provider's name",
  model: "an exact model id",
  reasoning: `one of ${REASONING_LEVELS.join(", ")}`,
};

export function rolesPath(): string {
  return configPath("model-roles.json");
}

function faultOf(role: unknown, accepted: readonly Role[]): string | undefined {
  if (!isJsonObject(role)) return `it must be an object with ${Object.keys(ALLOWED).join(", ")}`;
  const bad = (Object.keys(ALLOWED) as (keyof Role)[]).find(
    (key) => !Value.Check(RoleSchema.properties[key], role[key]),
  );
  if (bad) return `"${bad}" must be ${ALLOWED[bad]}`;
  return accepted.some((each) => each.id === role.id) ? '"id" must be unique' : undefined;
}

/** Never throws. A bad role costs only itself. */
export function loadRoles(path = rolesPath()): { roles: Role[]; problems: string[] } {
  const { value, problem } = readConfig(path);
  const roles: Role[] = [];
  if (problem || Object.keys(value).length === 0) return { roles, problems: problem ? [problem] : [] };
  if (!Array.isArray(value.roles)) return { roles, problems: [`${path} is ignored: "roles" must be a list of roles.`] };
  const problems: string[] = [];
  for (const [index, role] of value.roles.entries()) {
    const fault = faultOf(role, roles);
    const name = typeof role?.id === "string" ? ` (${JSON.stringify(role.id)})` : "";
    if (fault) problems.push(`${path}: role ${index + 1}${name} is ignored: ${fault}.`);
    else roles.push(role);
  }
  return { roles, problems };
}
