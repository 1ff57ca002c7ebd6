// What draws, and what answers the commands. Pi's start needs only their names.
export { runCommand } from "./commands.ts";
export { entryComponent, renderMessage } from "./event-renderers.ts";
export { completionsOf } from "./ledger-command.ts";
export { statusLine } from "./status.ts";
export { toolRenderers } from "./tool-renderers.ts";
