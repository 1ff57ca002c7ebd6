// The extension's only door to Pi's values; types may be imported anywhere. It loads as Pi starts. In a program that
// embeds Pi, a deferred module could not import Pi itself: the loader would compile a second copy for it.
import * as pi from "@earendil-works/pi-coding-agent";

// The namespaces are for what some hosts lack.
export * as ai from "@earendil-works/pi-ai";
export {
  BorderedLoader,
  convertToLlm,
  DynamicBorder,
  findCutPoint,
  getAgentDir,
  getSelectListTheme,
  getSettingsListTheme,
  migrateSessionEntries,
  parseArgs,
  parseSessionEntries,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
export {
  Input,
  matchesKey,
  SelectList,
  SettingsList,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
export { pi as host };

/**
 * Whether the host has `context_with_system`, drafts at `turn_end`, error results and tool exposure, which Pi has had
 * together since 0.99. Any other host is a limited one, served through the `context` hook: see docs/hosts.md.
 */
export const IS_FULL_HOST: boolean = "buildSessionProjection" in pi && "createCodemodeExtension" in pi;

/** OMP serves its own module under Pi's name, and only that one has a global settings object. */
export const IS_OMP: boolean = "settings" in pi && "Settings" in pi;
