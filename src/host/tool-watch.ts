// What only the host can see of tool work, and the two safety nets under a fold.
import type {
  ExtensionAPI,
  ExtensionContext,
  ToolCallEvent,
  ToolCallEventResult,
  ToolExecutionEndEvent,
  ToolResultEvent,
  ToolResultEventResult,
} from "@earendil-works/pi-coding-agent";
import { type DiskFile, holdWrite, lacksText, textForRetry } from "../decisions/misses.ts";
import { shelfOf } from "../decisions/working-set.ts";
import type { ToolResultMessage } from "../events/pi-types.ts";
import type { EventOf } from "../events/schema.ts";
import { editsOf, type FileUse, filesOf } from "../projections/record/file-uses.ts";
import type { Page } from "../projections/record/pages.ts";
import { resolvePath } from "../projections/record/paths.ts";
import { type Invocation, pathOf, textOf } from "../projections/session/messages.ts";
import { isExchange } from "../projections/session/transcript.ts";
import { MARKER } from "../store/secrets.ts";
import { FileWatch, locate, readText } from "./file-watch.ts";
import type { Journal } from "./journal.ts";
import type { Preferences } from "./preferences.ts";

const KEEP_SECRET =
  `[Context manager] Nothing was written: this file holds text that you see only as ${MARKER}, and the write would ` +
  "put that marker in its place. Edit the other lines instead.";

type Observed = EventOf<"observed">;

/** A call that has ended, and what it did to files. */
interface Ended {
  name: string;
  uses: readonly FileUse[];
}

/** Pi blocks a call whose hook throws, and no record is worth that. */
function orNothing<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function diskFile(call: Invocation, { cwd }: ExtensionContext): DiskFile | undefined {
  const path = pathOf(call);
  const text = path && readText(locate(path, cwd));
  return path && text ? { path, cwd, text } : undefined;
}

/** Appends an `observed` event only when a log, a seal or a brief will need it, so most sessions get few or none. */
export class ToolWatch {
  readonly #pi: ExtensionAPI;
  readonly #journal: Journal;
  readonly #preferences: Preferences;
  readonly #files = new FileWatch();
  readonly #running = new Map<string, { call: Invocation; dialog: boolean }>();
  #resumed = false;
  #dialogOpen = false;
  #filesMayHaveChanged = false;

  constructor(pi: ExtensionAPI, journal: Journal, preferences: Preferences) {
    this.#pi = pi;
    this.#journal = journal;
    this.#preferences = preferences;
  }

  started(id: string, call: Invocation): void {
    this.#running.set(id, { call, dialog: false });
  }

  dialogChanged(open: boolean): void {
    this.#dialogOpen = open;
    if (open) for (const running of this.#running.values()) running.dialog = true;
  }

  ended({ toolCallId: id, result, isError }: ToolExecutionEndEvent, ctx: ExtensionContext): void {
    const running = this.#running.get(id);
    if (!running) return;
    this.#running.delete(id);
    const { call } = running;
    // A call that ends while a sibling's dialog is still open was not waiting for it.
    const asked = running.dialog && !(this.#dialogOpen && this.#running.size > 0);
    const uses = filesOf(call, textOf({ ...result, role: "toolResult" } as ToolResultMessage));
    for (const { how, path } of uses)
      if (how !== "changed" && how !== "searched" && how !== "swept") this.#files.see(locate(path, ctx.cwd));
    if (!isError && call.name === "read") this.#noteRedaction(call, uses[0], ctx);
    this.#filesMayHaveChanged ||= pathOf(call) === undefined;
    const looks = this.#filesMayHaveChanged && this.#running.size === 0;
    this.#append(ctx, { name: call.name, uses }, asked ? [id] : [], looks ? this.#takeChanged() : []);
  }

  /** The user may have changed a file, or the `keep` setting, between two runs. */
  prompted(ctx: ExtensionContext): void {
    this.#running.clear();
    const resumed = this.#resumed ? [] : this.#resume(ctx);
    this.#append(ctx, undefined, [], [...resumed, ...this.#takeChanged()]);
  }

  /** Nothing watched the files of a session that was closed, so the text that its logs show is checked against them. */
  #resume(ctx: ExtensionContext): string[] {
    this.#resumed = true;
    const { view } = this.#journal.read(ctx);
    const pages = [...shelfOf(view).pages].filter(
      ({ act, form }) => form !== "output" && (!view.fates.has(act.unit) || view.rules.shown?.pages.has(act.id)),
    );
    const byFile = Map.groupBy(pages, ({ paths }) => locate(paths[0] ?? "", ctx.cwd));
    return [...byFile].flatMap(([file, known]) => {
      const now = readText(file);
      this.#files.see(file);
      const holds = ({ text }: Page): boolean => text.split("[…]").every((part) => now?.includes(part.trim()));
      return now === undefined || known.every(holds) ? [] : file;
    });
  }

  holdBlindWrite(event: ToolCallEvent, ctx: ExtensionContext): ToolCallEventResult | undefined {
    // A script writes what it has worked out, not what the model remembers.
    if (event.parentToolCallId) return undefined;
    const call = { name: event.toolName, arguments: event.input as Invocation["arguments"] };
    const [use] = pathOf(call) ? filesOf(call, undefined) : [];
    const file = use?.how === "written" && diskFile(call, ctx);
    if (!file) return undefined;
    const reason = orNothing(() => {
      const ledger = this.#journal.read(ctx);
      const replacesSecret = use.text.includes(MARKER) && ledger.forgetting.scrub(file.text) !== file.text;
      return replacesSecret ? KEEP_SECRET : holdWrite(ledger, file, use.text);
    });
    return reason ? { block: true, reason } : undefined;
  }

  helpFailedEdit(event: ToolResultEvent, ctx: ExtensionContext): ToolResultEventResult | undefined {
    const call = { name: event.toolName, arguments: event.input };
    const edits = event.isError ? editsOf(call) : [];
    const file = edits.length > 0 && diskFile(call, ctx);
    const text = file && textForRetry(this.#journal.read(ctx), file, edits);
    return text ? { content: [...event.content, { type: "text", text }] } : undefined;
  }

  /** What we take from the disk passes no `tool_result` handler that ran before ours. */
  #noteRedaction(call: Invocation, use: FileUse | undefined, ctx: ExtensionContext): void {
    const file = use?.how === "read" && !this.#journal.read(ctx).state.redacts && diskFile(call, ctx);
    if (file && lacksText(file, use, Number(call.arguments?.limit) || Infinity))
      this.#journal.append(ctx, { type: "observed", by: "auto", redacts: true });
  }

  #takeChanged(): string[] {
    this.#filesMayHaveChanged = false;
    return this.#files.takeChanged();
  }

  /** Undefined when the branch already says all that this call's record needs. */
  #surroundings(ctx: ExtensionContext, call: Ended | undefined): Observed["surroundings"] {
    const known = this.#journal.read(ctx).state.rules.surroundings;
    const { keep } = this.#preferences.settings;
    const tool = call && this.#pi.getAllTools().find(({ name }) => name === call.name);
    const others = known.readOnly.filter((name) => name !== tool?.name);
    const readOnly = tool?.annotations?.readOnlyHint ? [...others, tool.name] : others;
    const needsCwd = ({ path }: { path: string }): boolean =>
      resolvePath(path, ctx.cwd) !== resolvePath(path, known.cwd);
    const isNews =
      readOnly.length !== known.readOnly.length ||
      keep.join("\n") !== known.keep.join("\n") ||
      (!!call && call.uses.some(needsCwd));
    return isNews ? { cwd: ctx.cwd, readOnly, keep } : undefined;
  }

  #append(ctx: ExtensionContext, call: Ended | undefined, dialogs: string[], files: string[]): void {
    const surroundings = this.#surroundings(ctx, call);
    const changed = files.map((file) => resolvePath(file, ctx.cwd));
    const hasFacts = dialogs.length + changed.length > 0;
    const replyId = hasFacts
      ? this.#journal.read(ctx).view.transcript.units.findLast(isExchange)?.items[0].id
      : undefined;
    if (!surroundings && !replyId) return;
    this.#journal.append(ctx, {
      type: "observed",
      by: "auto",
      surroundings,
      ...(replyId && { replyId, dialogs, changed }),
    });
  }
}
