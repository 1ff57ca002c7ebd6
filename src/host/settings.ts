import type { Static, TSchema } from "@sinclair/typebox";
import { oneOf, Type, Value } from "../events/typebox.ts";
import { clip } from "../projections/text.ts";
import { configPath, readConfig, updateConfig } from "./config-file.ts";

interface Setting<Schema extends TSchema> {
  schema: Schema;
  fallback: Static<Schema>;
  /** Completes "must be ...". */
  allowed: string;
}

function setting<Schema extends TSchema>(schema: Schema, fallback: Static<Schema>, allowed: string): Setting<Schema> {
  return { schema, fallback, allowed };
}

const off = setting(Type.Boolean(), false, "true or false");
const wholeNumber = (minimum: number) => Type.Integer({ minimum, maximum: Number.MAX_SAFE_INTEGER });

export const IDLE_MINUTES = [0, 5, 15, 25, 55, 115, 355, 715] as const;

export const SETTINGS = {
  active: setting(oneOf("all", "whitelist"), "all", '"all" or "whitelist"'),
  modelWhitelist: setting(
    Type.Array(Type.String()),
    ["gpt-6-astra", "gpt-6-sol", "gpt-6-luna", "gpt-6.1-sol"],
    "a list of model ids",
  ),
  autoFold: { ...off, fallback: true },
  keep: setting(Type.Array(Type.String({ minLength: 1 })), [], "a list of tool names and path patterns"),
  contextBudget: setting(
    Type.Union([Type.Literal(0), wholeNumber(2000)]),
    0,
    "0, or a whole number of tokens from 2000",
  ),
  noticePercents: setting(
    Type.Array(Type.Number({ minimum: 1, maximum: 100 })),
    [30, 35],
    "a list of percentages from 1 to 100",
  ),
  normalCompaction: off,
  newWindowRequests: setting(
    oneOf("off", "pi-limits", "unrestricted"),
    "unrestricted",
    '"off", "pi-limits" or "unrestricted"',
  ),
  idleMinutes: setting(oneOf(...IDLE_MINUTES), 0, `one of ${IDLE_MINUTES.join(", ")}`),
  taskBoundaryReminder: setting(wholeNumber(0), 0, "a whole number of tokens, or 0"),
  rankedHistorySearch: off,
  projectHistory: off,
  noteSaveMarkers: off,
  shareSubagentContext: off,
};

export type SettingKey = keyof typeof SETTINGS;
export type Settings = { [Key in SettingKey]: Static<(typeof SETTINGS)[Key]["schema"]> };

export function settingsPath(): string {
  return configPath("settings.json");
}

/** Undefined when the value is allowed. */
export function checkSetting(key: SettingKey, value: unknown): string | undefined {
  const { schema, allowed } = SETTINGS[key];
  return Value.Check(schema, value)
    ? undefined
    : `"${key}" must be ${allowed}, not ${clip(String(JSON.stringify(value)), 60)}`;
}

/** Never throws. A bad value costs only its own key, which takes its default. */
export function loadSettings(path = settingsPath()): { settings: Settings; problems: string[] } {
  const { value: saved, problem } = readConfig(path);
  const problems = problem ? [problem] : [];
  const squash = (key: string): string => key.toLowerCase().replace(/[^a-z]/g, "");
  const entries = (Object.keys(SETTINGS) as SettingKey[]).map((key) => {
    const { fallback } = SETTINGS[key];
    if (saved[key] === undefined) {
      const misspelled = Object.keys(saved).find((each) => squash(each) === squash(key));
      if (misspelled) problems.push(`${path}: ${JSON.stringify(misspelled)} is ignored. Spell it "${key}".`);
      return [key, fallback];
    }
    const fault = checkSetting(key, saved[key]);
    if (fault) problems.push(`${path}: ${fault}. Using ${JSON.stringify(fallback)}.`);
    return [key, fault ? fallback : saved[key]];
  });
  return { settings: Object.fromEntries(entries) as Settings, problems };
}

/** Writes only the given keys. Throws, changing nothing, on a bad value or an unreadable file. */
export function saveSettings(changes: Partial<Settings>, path = settingsPath()): void {
  for (const [key, value] of Object.entries(changes)) {
    const fault = checkSetting(key as SettingKey, value);
    if (fault) throw new Error(`${fault}.`);
  }
  updateConfig(path, changes);
}
