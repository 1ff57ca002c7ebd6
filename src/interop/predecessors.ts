import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { MANAGE_CONTEXT, NOTES, OUR_TOOLS } from "../events/names.ts";
import { deferred, lazily } from "../host/lazily.ts";
import type { Report, Rivals } from "../host/ports.ts";
import { tell } from "../host/tell.ts";
import { getAgentDir, IS_FULL_HOST } from "../pi.ts";
import type { Translator } from "../projections/session/branch.ts";
import type * as Saved from "./saved/deferred.ts";

const saved = deferred<typeof Saved>(() => require("./saved/deferred.ts"));

const PCC_FILE = "pi-codex-conversion.json";

/**
 * Takes over from pi-context-manager, pi-notes-compaction and PCC. Pi refuses to start when two extensions register
 * one tool name as they load, so our tools wait for the session, when the others' can be seen.
 */
export class Predecessors implements Rivals {
  readonly translators: readonly Translator[];
  readonly report: Report = () => this.#started?.warnings ?? [];
  readonly #pi: ExtensionAPI;
  readonly #finish: (tool: ToolDefinition) => ToolDefinition;
  readonly #offered = new Map<string, ToolDefinition>();
  #started: { session: ExtensionContext["sessionManager"]; taken: string[]; warnings: string[] } | undefined;

  /** `finish` gives a tool as this host is to register it. */
  constructor(pi: ExtensionAPI, finish: (tool: ToolDefinition) => ToolDefinition) {
    this.#pi = pi;
    this.#finish = finish;
    const translators = lazily(() => saved().savedFormatTranslators((id) => this.#started?.session.getEntry(id)));
    // Other packages' data is in `customType` or `details`. A session with neither never loads the translators.
    const isPlain = (entry: object): boolean => !("customType" in entry || "details" in entry) && IS_FULL_HOST;
    this.translators = [
      (entry, branch) => (isPlain(entry) ? undefined : translators().flatMap((read) => read(entry, branch) ?? [])),
    ];
    // A new, resumed or forked session loads the extension again, and must not repeat the warnings.
    pi.on("session_start", ({ reason }, ctx) => this.#start(ctx, !["new", "resume", "fork"].includes(reason)));
    // A program that embeds Pi without binding its extensions gets no `session_start`.
    pi.on("before_agent_start", (_event, ctx) => this.#start(ctx, true));
    // `/resume` and `/reload` draw the transcript before the session starts, when our tools are not yet registered.
    pi.registerToolRenderer?.((name, next) => {
      const waiting = this.#started ? undefined : this.#offered.get(name);
      return next() ?? (waiting && finish(waiting));
    });
  }

  holdRules(): boolean {
    return this.#started?.taken.includes(MANAGE_CONTEXT) === true;
  }

  holdWindows(): boolean {
    return this.#started?.taken.includes(NOTES) === true;
  }

  /** Offering a name again replaces that tool. */
  offer(tool: ToolDefinition): void {
    this.#offered.set(tool.name, tool);
    if (this.#started && !this.#started.taken.includes(tool.name)) this.#pi.registerTool(this.#finish(tool));
  }

  #start(ctx: ExtensionContext, announce: boolean): void {
    if (this.#started) return;
    const pccFiles = [join(getAgentDir(), PCC_FILE), join(ctx.cwd, ".pi", PCC_FILE)] as const;
    if (pccFiles.some(existsSync)) saved().takeOverPccSettings(ctx, ...pccFiles);
    const contested = this.#pi.getAllTools().filter(({ name }) => OUR_TOOLS.includes(name));
    const { taken, warnings } = contested.length > 0 ? saved().findRivals(contested) : { taken: [], warnings: [] };
    this.#started = { session: ctx.sessionManager, taken, warnings };
    if (announce && warnings.length > 0) tell(ctx, warnings.join("\n"));
    for (const tool of this.#offered.values()) this.offer(tool);
  }
}
