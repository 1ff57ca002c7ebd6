import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal, type Refusal, refuse } from "../decisions/facts.ts";
import { clip } from "../projections/text.ts";
import { messageOf } from "./config-file.ts";
import type { Role } from "./roles.ts";
import type { Runtime } from "./runtime.ts";
import { availableModel } from "./summarizer.ts";

/** The refusals name no provider or model: the agent knows a role only by its id and description. */
export function resolveRole(
  runtime: Runtime,
  ctx: ExtensionContext,
  id: string,
): { role: Role; model: Model<Api> } | Refusal {
  const roles = runtime.roles(ctx);
  const role = roles.find((each) => each.id === id);
  if (!role) {
    const known =
      roles.length > 0
        ? `Use one of: ${roles.map((each) => each.id).join(", ")}; or leave role out.`
        : "No roles are set up; leave role out.";
    return refuse("unknown-role", `The role ${JSON.stringify(clip(id, 60))} is unknown. ${known}`);
  }
  const model = availableModel(ctx, role.provider, role.model);
  if (model && runtime.allowsNotes(model)) return { role, model };
  const why = model ? "not on the notes whitelist" : "not available";
  return refuse("role-unavailable", `The model of the role "${id}" is ${why}. Call new_context without that role.`);
}

/** The model comes first, because selecting one resets the reasoning level. */
export async function switchRole(runtime: Runtime, ctx: ExtensionContext, id: string): Promise<Model<Api> | Refusal> {
  const resolved = resolveRole(runtime, ctx, id);
  if (isRefusal(resolved)) return resolved;
  const fault = await runtime.pi
    .setModel(resolved.model)
    .then((set) => (set ? undefined : "no credentials"), messageOf);
  if (fault) return refuse("role-unavailable", `The model of the role "${id}" could not be selected (${fault}).`);
  runtime.pi.setThinkingLevel(resolved.role.reasoning);
  return resolved.model;
}
