import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { TSchema } from "@sinclair/typebox";
import { readConfig } from "../host/config-file.ts";
import type { Preferences } from "../host/preferences.ts";
import { IDLE_MINUTES, SETTINGS, type SettingKey, type Settings, settingsPath } from "../host/settings.ts";

/** How each setting is put to the user: `gist` fits beside its value. Those that matter most come first. */
export const SETTING_TEXTS: Record<SettingKey, { label: string; gist: string; about: string }> = {
  autoFold: {
    label: "Fold old tool output",
    gist: "Keeps requests small, and so cheaper.",
    about: "Replaces old tool output with a short log, when that pays. The originals stay in the session.",
  },
  contextBudget: {
    label: "Context budget",
    gist: "Stay under this size, such as 100k.",
    about: "Keeps the context under this many tokens. Off uses all of the model's context window.",
  },
  keep: {
    label: "Never fold",
    gist: "Tools and paths to keep in view.",
    about: "Names of tools, and paths such as docs/**, separated by commas. Their output is never folded.",
  },
  normalCompaction: {
    label: "Use Pi's summaries",
    gist: "Off goes on from your words and notes.",
    about:
      "When the context is full. On: Pi's summary takes its place. Off: your words and the agent's notes do, with no model call.",
  },
  projectHistory: {
    label: "Search past sessions",
    gist: "The agent may look in older sessions.",
    about: "Lets the agent search the other sessions of this folder. It cannot change them.",
  },
  rankedHistorySearch: {
    label: "Search by words",
    gist: "The agent's search ranks its matches.",
    about: "The agent searches what has left the context by words, best match first, instead of by exact text.",
  },
  idleMinutes: {
    label: "Fresh start when idle",
    gist: "After this pause, go on from notes.",
    about: "After this long a pause, your next prompt opens a new window if the agent's notes are fresh.",
  },
  newWindowRequests: {
    label: "Agent may start afresh",
    gist: "When it may open a new window.",
    about: "When the agent may open a new window: never, once Pi could compact, or at any size.",
  },
  taskBoundaryReminder: {
    label: "Suggest a fresh start",
    gist: "Between tasks, past this many tokens.",
    about: "At this many tokens, suggests a new window between tasks. For models that take over 272k.",
  },
  noticePercents: {
    label: "Ask the agent to tidy",
    gist: "When the context is this full, in %.",
    about: "When the agent is told what it can drop: percents of the model's context window, separated by commas.",
  },
  noteSaveMarkers: {
    label: "Show saved notes",
    gist: "A line in the transcript for each.",
    about: "Marks each saved checkpoint in the transcript, for you only.",
  },
  shareSubagentContext: {
    label: "Share with subagents",
    gist: "They get these notes and history.",
    about: "Lets new subagents share notes and history with this session.",
  },
  active: {
    label: "Use with models",
    gist: "All of them, or only the whitelist.",
    about: "Which models get folding, notes, history and windows: all, or those on the whitelist.",
  },
  modelWhitelist: {
    label: "Model whitelist",
    gist: "The models for the setting above.",
    about: "Exact model ids, without the provider, separated by commas.",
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

function readList(key: SettingKey, text: string, isNumbers: boolean): unknown[] {
  // Paths often hold a space, and a model's id may where the list has commas or quotes.
  const splitsAtSpaces = isNumbers || (key !== "keep" && !/[,"]/.test(text));
  const parts = text.replace(/^\[(.*)\]$/s, "$1").split(splitsAtSpaces ? /[\s,"]/ : /[,"]/);
  const present = parts.map((part) => part.trim()).filter(Boolean);
  return isNumbers ? present.map((part) => readNumber(part.replace(/%$/, ""))) : present;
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
  return word === "none" ? [] : readList(key, text, schema.items.type === "number");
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
