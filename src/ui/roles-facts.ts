import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Offers } from "../host/offers.ts";
import { loadRoles, type Role, rolesPath } from "../host/roles.ts";
import { availableModel } from "../host/summarizer.ts";
import type { Reading, Section } from "./ui.ts";

const EXAMPLE: Role = {
  id: "review",
  description: "Careful review of finished work",
  provider: "PROVIDER",
  model: "MODEL-ID",
  reasoning: "high",
};

function obstacleTo(offers: Offers, ctx: ExtensionContext, role: Role): string | undefined {
  const model = availableModel(ctx, role.provider, role.model);
  if (!model) return "Pi has no such model, or no credentials for it";
  return offers.allowsNotes(model) ? undefined : "notes are not active for this model";
}

function roleSection(offers: Offers, ctx: ExtensionContext, role: Role): Section {
  const obstacle = obstacleTo(offers, ctx, role);
  const lines = [role.description, `${role.provider}/${role.model} · reasoning ${role.reasoning}`];
  return { heading: role.id, text: [...lines, ...(obstacle ? [`Unusable: ${obstacle}.`] : [])].join("\n") };
}

/** Reads the file afresh, as the next run will. */
export function rolesReading(offers: Offers, ctx: ExtensionContext): Reading {
  const { roles, problems } = loadRoles();
  const unused = offers.hasNewWindows(ctx) ? "" : " New windows are off here, so no role applies.";
  return {
    title: "Model roles",
    sections: [
      { text: `The agent may pick a role when it opens a new window.${unused} To change them, edit:\n${rolesPath()}` },
      ...problems.map((text) => ({ heading: "Problem", text })),
      ...roles.map((role) => roleSection(offers, ctx, role)),
      ...(roles.length === 0 ? [{ text: "No roles are set up." }] : []),
      { heading: "Example", text: JSON.stringify({ roles: [EXAMPLE] }, undefined, 2) },
    ],
  };
}
