import * as pi from "@earendil-works/pi-coding-agent";

/**
 * Whether the host has `context_with_system`, drafts at `turn_end` and error results, which came to Pi together with
 * its session projection and tool exposure. Any other host gets `manage_context`, through the `context` hook.
 */
export const IS_FULL_HOST: boolean = "buildSessionProjection" in pi && "createCodemodeExtension" in pi;
