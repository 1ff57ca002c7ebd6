import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal, type Refusal, refuse } from "../decisions/facts.ts";
import { clip, messageOf } from "../projections/text.ts";
import type { Offers } from "./offers.ts";
import { loadRoles, type Role } from "./roles.ts";
import { availableModel } from "./summarizer.ts";

/** The refusals name no provider or model: the agent knows a role only by its id and description. */
export function resolveRole(
  offers: Offers,
  ctx: ExtensionContext,
  id: string,
): { role: Role; model: Model<Api> } | Refusal {
  const roles = loadRoles().roles;
  const role = roles.find((each) => each.id === id);
  if (!role) {
    const known =
      roles.length > 0
        ? `Use one of: ${roles.map((each) => each.id).join(", ")}; or leave role out.`
        : "No roles are set up; leave role out.";
    return refuse("unknown-role", `The role ${JSON.stringify(clip(id, 60))} is unknown. ${known}`);
  }
  const model = availableModel(ctx, role.provider, role.model);
  if (model && offers.allowsNotes(model)) return { role, model };
  const why = model ? "not on the notes whitelist" : "not available";
  return refuse("role-unavailable", `The model of the role "${id}" is ${why}. Call new_context without that role.`);
}

/** Rejects with the reason if it cannot. The model comes first, because selecting one resets the reasoning level. */
export async function switchRole(pi: ExtensionAPI, offers: Offers, ctx: ExtensionContext, id: string): Promise<void> {
  const resolved = resolveRole(offers, ctx, id);
  if (isRefusal(resolved)) throw new Error(resolved.message);
  const fault = await pi.setModel(resolved.model).then((set) => (set ? undefined : "no credentials"), messageOf);
  if (fault) throw new Error(`The model of the role "${id}" could not be selected (${fault}).`);
  pi.setThinkingLevel(resolved.role.reasoning);
}
