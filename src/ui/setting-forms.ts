import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { TSchema } from "@sinclair/typebox";
import { readConfig } from "../host/config-file.ts";
import type { Preferences } from "../host/preferences.ts";
import { IDLE_MINUTES, SETTINGS, type SettingKey, type Settings, settingsPath } from "../host/settings.ts";

/** How each setting is put to the user, in the order shown. */
export const SETTING_TEXTS: Record<SettingKey, { label: string; about: string }> = {
  active: { label: "Active", about: "Which models get notes, history and windows: all, or those on the whitelist." },
  modelWhitelist: { label: "Model whitelist", about: "Exact model ids, without the provider, separated by commas." },
  autoFold: { label: "Automatic folding", about: "Replaces old tool output with a short log, when that pays." },
  contextBudget: { label: "Context budget", about: "Keeps the context under this many tokens. Off uses the window." },
  noticePercents: {
    label: "Notices at percent",
    about: "When the agent is told what it can drop: percents of the window, separated by commas.",
  },
  normalCompaction: {
    label: "Normal compaction",
    about: "On: Pi's summary ends a window. Off: a brief does, with no model call.",
  },
  newWindowRequests: {
    label: "New window requests",
    about: "When the agent may open a window: never, once Pi could compact, or at any size.",
  },
  idleMinutes: {
    label: "Idle rollover",
    about: "After this long a pause, your next prompt opens a new window if the notes are fresh.",
  },
  taskBoundaryReminder: {
    label: "Task boundary reminder",
    about: "At this many tokens, suggests a new window between tasks. For windows over 272k.",
  },
  rankedHistorySearch: {
    label: "Ranked history search",
    about: "Searches earlier windows by words, best match first, instead of by exact text.",
  },
  projectHistory: { label: "Project history", about: "Lets the agent search this project's other sessions." },
  noteSaveMarkers: {
    label: "Note save markers",
    about: "Marks each saved checkpoint in the transcript, for you only.",
  },
  shareSubagentContext: {
    label: "Share with subagents",
    about: "Lets new subagents share notes and history with this session.",
  },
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
