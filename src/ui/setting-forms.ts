import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { TSchema } from "@sinclair/typebox";
import { readConfig } from "../host/config-file.ts";
import type { Preferences } from "../host/preferences.ts";
import { IDLE_MINUTES, SETTINGS, type SettingKey, type Settings, settingsPath } from "../host/settings.ts";

/** How each setting is put to the user. Those that matter most come first. */
export const SETTING_TEXTS: Record<SettingKey, { label: string; about: string }> = {
  autoFold: { label: "Fold old tool output", about: "Keeps requests small, and so cheaper." },
  contextBudget: { label: "Context budget", about: "Stay under this many tokens, such as 100k." },
  keep: { label: "Never fold", about: "Tools and paths, such as docs/**, with commas." },
  normalCompaction: { label: "Use Pi's summaries", about: "Off carries on from your words and notes." },
  projectHistory: { label: "Search past sessions", about: "Lets the agent read this folder's others." },
  rankedHistorySearch: { label: "Search by words", about: "The agent's search ranks by best match." },
  idleMinutes: { label: "Fresh start when idle", about: "After this pause, go on from saved notes." },
  newWindowRequests: { label: "Agent may start afresh", about: "Never, once Pi could compact, or any time." },
  taskBoundaryReminder: { label: "Suggest a fresh start", about: "Between tasks, past this many tokens." },
  noticePercents: { label: "Ask the agent to tidy", about: "At these percents of the window." },
  noteSaveMarkers: { label: "Show saved notes", about: "Adds a line to the transcript for each." },
  shareSubagentContext: { label: "Share with subagents", about: "New ones get these notes and history." },
  active: { label: "Use with models", about: "All of them, or only the whitelist." },
  modelWhitelist: { label: "Model whitelist", about: "Exact ids, with commas and no provider." },
};

export const SETTING_KEYS = Object.keys(SETTING_TEXTS) as SettingKey[];

/** The long pauses are five minutes short of their hours. */
function showMinutes(minutes: number): string {
  return minutes < 60 ? `${minutes}m` : `${Math.round(minutes / 60)}h`;
}

export function showValue(key: SettingKey, value: Settings[SettingKey]): string {
  if (key === "idleMinutes" && value) return showMinutes(value as number);
  if (Array.isArray(value)) return value.join(", ") || "none";
  if (value === true) return "on";
  return value ? String(value) : "off";
}

/** The values to step through. Undefined for a setting that is typed. */
export function choicesOf(key: SettingKey): string[] | undefined {
  const schema: TSchema = SETTINGS[key].schema;
  if (schema.type === "boolean") return ["off", "on"];
  const values = schema.anyOf?.map((option: TSchema) => option.const);
  return values?.includes(undefined) ? undefined : values?.map((value: Settings[SettingKey]) => showValue(key, value));
}

/** Text that is no number stays text, so that the setting's own check can name it. */
function readNumber(text: string): number | string {
  const match = /^(\d+(?:\.\d+)?|\d{1,3}(?:[,_]\d{3})+)([km]?)$/i.exec(text);
  if (!match) return text;
  const exponent = { k: 3, m: 6 }[match[2]?.toLowerCase() ?? ""] ?? 0;
  return Number(`${match[1]?.replace(/[,_]/g, "")}e${exponent}`);
}

/** The inverse of `showValue`, which also takes the value as the file spells it. */
function readValue(key: SettingKey, typed: string): unknown {
  const { schema, fallback } = SETTINGS[key] as { schema: TSchema; fallback: unknown };
  const text = typed.trim();
  const word = text.toLowerCase();
  if (typeof fallback === "string") return word;
  if (key === "idleMinutes" && /[mh]$/.test(word))
    return IDLE_MINUTES.find((minutes) => showMinutes(minutes) === word) ?? text;
  if (typeof fallback === "number") return word === "off" || word === "" ? 0 : readNumber(text);
  if (typeof fallback === "boolean") return /^(on|true|off|false)$/.test(word) ? /^(on|true)$/.test(word) : text;
  const parts = word === "none" ? [] : text.replace(/^\[(.*)\]$/s, "$1").split(/[\s,"]+/);
  const present = parts.filter(Boolean);
  return schema.items.type === "number" ? present.map((part) => readNumber(part.replace(/%$/, ""))) : present;
}

/** Saves and applies a value as the user typed it. Throws, changing nothing, on a bad value or file. */
export function changeSetting(preferences: Preferences, ctx: ExtensionContext, key: SettingKey, typed: string): string {
  const changes: Partial<Settings> = { [key]: readValue(key, typed) };
  // So that the file has a list to edit.
  if (changes.active === "whitelist" && readConfig(settingsPath()).value.modelWhitelist === undefined)
    changes.modelWhitelist = SETTINGS.modelWhitelist.fallback;
  preferences.change(ctx, changes);
  return `Saved. ${SETTING_TEXTS[key].label}: ${showValue(key, preferences.settings[key])}`;
}
