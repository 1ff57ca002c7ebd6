import * as pi from "@earendil-works/pi-coding-agent";

/**
 * Whether the host has `context_with_system`, drafts at `turn_end`, error results and tool exposure, which Pi has had
 * together since 0.99. Any other host is a limited one, served through the `context` hook: see docs/hosts.md.
 */
export const IS_FULL_HOST: boolean = "buildSessionProjection" in pi && "createCodemodeExtension" in pi;

/** OMP serves its own module under Pi's name, and only that one has a global settings object. */
export const IS_OMP: boolean = "settings" in pi && "Settings" in pi;
