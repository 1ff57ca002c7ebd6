import { existsSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isJsonObject, type JsonObject, readConfig } from "../../host/config-file.ts";
import { checkSetting, type SettingKey, saveSettings, settingsPath } from "../../host/settings.ts";
import { tell } from "../../host/tell.ts";
import { host } from "../../pi.ts";
import { messageOf } from "../../projections/text.ts";

const DEFAULT_IDLE_MINUTES = 25;

function section(file: JsonObject, name: string): JsonObject {
  return isJsonObject(file[name]) ? file[name] : {};
}

/** Undefined when the file does not say. Its older form has two keys for this. */
function continuityOf({ continuity, contextManagement }: JsonObject, hybrid: unknown): unknown {
  if (continuity !== undefined || contextManagement === undefined) return continuity;
  if (!["local", "tree", "remote"].includes(contextManagement as string)) return "compaction";
  return hybrid === true ? "notes-and-compaction" : "notes";
}

/** Our settings for PCC's files, of which a later one wins. Undefined unless PCC kept continuity by notes. */
function translate(files: readonly JsonObject[]): JsonObject | undefined {
  const sections = files.map((file) => section(file, "compaction"));
  const compaction: JsonObject = Object.assign({}, ...sections);
  const continuity = sections
    .map((each) => continuityOf(each, compaction.hybridCompaction))
    .findLast((each) => each !== undefined);
  if (continuity !== "notes" && continuity !== "notes-and-compaction") return undefined;
  const display: JsonObject = Object.assign(
    {},
    ...files.flatMap((file) => [section(file, "ui"), section(file, "display")]),
  );
  const { idleNotesRollover: idle, newWindowRequests, taskBoundaryReminder, shareSubagentContext } = compaction;
  const found = {
    normalCompaction: continuity === "notes-and-compaction",
    idleMinutes: idle === true ? DEFAULT_IDLE_MINUTES : idle,
    newWindowRequests,
    taskBoundaryReminder,
    shareSubagentContext,
    noteSaveMarkers: display.noteSaveMarkers,
  };
  return Object.fromEntries(Object.entries(found).filter(([key, value]) => !checkSetting(key as SettingKey, value)));
}

/** Pi calls a folder trusted without asking when it holds nothing that Pi would load, and PCC's file is no such thing. */
function userTrustsProject(ctx: ExtensionContext): boolean {
  if (!("hasTrustRequiringProjectResources" in host && "ProjectTrustStore" in host) || !ctx.isProjectTrusted())
    return false;
  if (host.hasTrustRequiringProjectResources(ctx.cwd)) return true;
  const agentDir = host.getAgentDir();
  return (
    host.parseArgs(process.argv.slice(2)).projectTrustOverride ??
    new host.ProjectTrustStore(agentDir).get(ctx.cwd) ??
    host.SettingsManager.create(ctx.cwd, agentDir, { projectTrusted: false }).getDefaultProjectTrust() === "always"
  );
}

/** Only while we have no settings file. PCC's files are never changed. */
export function takeOverPccSettings(ctx: ExtensionContext, global: string, inProject: string): void {
  if (existsSync(settingsPath())) return;
  const trusted = existsSync(inProject) && userTrustsProject(ctx) ? [inProject] : [];
  const files = [global, ...trusted].map(readConfig);
  // Taking over half of the settings would be final, because our file would then exist.
  const problem = files.find((file) => file.problem)?.problem;
  if (problem) tell(ctx, `PCC's settings were not taken over. ${problem}`);
  const settings = problem ? undefined : translate(files.map(({ value }) => value));
  if (!settings) return;
  try {
    saveSettings(settings);
    tell(ctx, `PCC's notes settings were copied to ${settingsPath()}. /notes changes them.`, "info");
  } catch (error) {
    tell(ctx, `PCC's settings were not taken over. ${messageOf(error)}`);
  }
}
