import type {
  ExtensionAPI,
  ExtensionContext,
  ToolDefinition,
  ToolExecutionEndEvent,
} from "@earendil-works/pi-coding-agent";
import { EXEC, HISTORY, NOTES, WAIT } from "../../events/names.ts";
import type { Journal } from "../../host/journal.ts";
import { isNoteWrite, isOwnWrite, NO_WORK } from "../../projections/session/observations.ts";
import { isBlank } from "../../projections/text.ts";

/** PCC's own nested calls do not pass through Pi, so only a cell's source can show that it made any. */
const OTHER_TOOL = new RegExp(`\\btools(\\[|\\.(?!(${NOTES}|${HISTORY})\\b)\\w)`);

interface Cell {
  /** The id of its `exec` call. */
  id: string;
  /** Each of this agent's own writes, with its place on the branch. */
  writes: { path: string; position: number }[];
  failed: boolean;
  calledUs: boolean;
  namesOtherTools: boolean;
}

interface CellDetails {
  codeMode?: unknown;
  cellId?: unknown;
  status?: unknown;
  scriptError?: unknown;
}

/** Tells the gate how the writes of Code Mode and Notebook cells end. A cell may outlive the call that started it. */
export class Cells {
  readonly #pi: ExtensionAPI;
  readonly #journal: Journal;
  /** By the id of their `exec` call. */
  readonly #running = new Map<string, Cell>();
  /** By cell id. */
  readonly #yielded = new Map<unknown, Cell>();
  /** By call id: the calls of our tools that Pi is running for a cell. */
  readonly #throughPi = new Map<string, (failed: boolean) => void>();

  constructor(pi: ExtensionAPI, journal: Journal) {
    this.#pi = pi;
    this.#journal = journal;
  }

  register(): void {
    const pi = this.#pi;
    pi.on("tool_execution_start", ({ toolName, toolCallId, parentToolCallId, args }, ctx) => {
      // A cell can also have Pi run one of our tools, which then does not pass through `watched`.
      if (parentToolCallId && (toolName === NOTES || toolName === HISTORY))
        this.#throughPi.set(toolCallId, this.#watch(`${parentToolCallId}/`, toolName, args, ctx));
      if (toolName !== EXEC) return;
      const namesOtherTools = OTHER_TOOL.test(JSON.stringify(args ?? "").replaceAll("\\n", " "));
      this.#running.set(toolCallId, { id: toolCallId, writes: [], failed: false, calledUs: false, namesOtherTools });
    });
    pi.on("tool_execution_end", (event, ctx) => {
      this.#throughPi.get(event.toolCallId)?.(event.isError);
      this.#throughPi.delete(event.toolCallId);
      if (event.toolName === EXEC || event.toolName === WAIT) this.#settle(event, ctx);
    });
    pi.on("session_tree", () => {
      for (const cell of this.#yielded.values()) cell.writes = [];
    });
  }

  /** Wraps a tool to see each failed write. A script can catch the failure, and its cell's result then shows none. */
  watched(tool: ToolDefinition): ToolDefinition {
    return {
      ...tool,
      prepareArguments: (args) => {
        try {
          return tool.prepareArguments?.(args);
        } catch (error) {
          this.#watch("", tool.name, args)(true);
          throw error;
        }
      },
      execute: async (id, args, signal, onUpdate, ctx) => {
        const end = this.#watch(id, tool.name, args, ctx);
        try {
          const result = await tool.execute(id, args, signal, onUpdate, ctx);
          end(false);
          return result;
        } catch (error) {
          end(true);
          throw error;
        }
      },
    };
  }

  /** Notes that a cell has called one of our tools, and gives the function to call when that ends. */
  #watch(callId: string, tool: string, args: unknown, ctx?: ExtensionContext): (failed: boolean) => void {
    const cells = this.#callers(callId);
    for (const cell of cells) cell.calledUs = true;
    const known = ctx ? this.#journal.read(ctx).branch.events.length : 0;
    return (failed) => {
      if (!isWrite(tool, args)) return;
      if (failed) for (const cell of cells) cell.failed = true;
      else if (ctx) this.#record(ctx, cells, known);
    };
  }

  /** The cell that a call's id names. Failing that, all running cells, or else all those in the background. */
  #callers(callId: string): Cell[] {
    const named = [...this.#running.values(), ...this.#yielded.values()].find(({ id }) => callId.startsWith(`${id}/`));
    return named ? [named] : [...(this.#running.size > 0 ? this.#running : this.#yielded).values()];
  }

  #record(ctx: ExtensionContext, cells: readonly Cell[], knownEvents: number): void {
    const writes = this.#journal
      .read(ctx)
      .branch.events.slice(knownEvents)
      .flatMap(({ event, position }) =>
        event.type === "note_written" && isOwnWrite(event) ? [{ path: event.path, position }] : [],
      );
    for (const cell of cells) cell.writes.push(...writes);
    const inBackground = [...this.#yielded.values()].some((cell) => cells.includes(cell));
    if (writes.length > 0 && inBackground) this.#tell(ctx, { saved: false, pending: true });
  }

  #settle({ toolCallId, result, isError }: ToolExecutionEndEvent, ctx: ExtensionContext): void {
    const details: CellDetails = result?.details ?? {};
    const resumed = !this.#running.has(toolCallId);
    const cell = resumed ? this.#yielded.get(details.cellId) : this.#running.get(toolCallId);
    this.#running.delete(toolCallId);
    if (!cell) return;
    const pending = details.codeMode === true && details.status === "yielded";
    if (pending) this.#yielded.set(details.cellId, cell);
    else this.#yielded.delete(details.cellId);
    // The details are changed in place, because a copy would lose the private marks that PCC puts on its details.
    if (cell.calledUs && !cell.namesOtherTools) Reflect.set(details, NO_WORK, true);

    const broke = isError || !!details.scriptError || (!pending && details.status !== "result");
    this.#report(ctx, cell, { broke, pending, resumed });
  }

  #report(ctx: ExtensionContext, cell: Cell, end: Record<"broke" | "pending" | "resumed", boolean>): void {
    const wrote = this.#holdsCheckpoint(ctx, cell);
    if (cell.failed || (wrote && end.broke)) this.#tell(ctx, { saved: false });
    else if (wrote && end.pending) this.#tell(ctx, { saved: false, pending: true });
    // The writes of a cell that began in this batch have already told the gate.
    else if (wrote && end.resumed) this.#tell(ctx, { saved: true });
  }

  /** A write from before the latest prompt or rollover is no checkpoint of what came after. */
  #holdsCheckpoint(ctx: ExtensionContext, { writes }: Cell): boolean {
    if (writes.length === 0) return false;
    const { branch, window, state } = this.#journal.read(ctx);
    const since = Math.max(window.position, branch.lastOfRole("user"));
    return writes.some(({ path, position }) => position > since && !isBlank(state.notes.get(path)?.text ?? ""));
  }

  #tell(ctx: ExtensionContext, outcome: { saved: boolean; pending?: true }): void {
    this.#journal.append(ctx, { type: "writes_settled", by: "auto", ...outcome });
  }
}

function isWrite(name: string, args: unknown): boolean {
  return isNoteWrite({ name, arguments: (args ?? {}) as Record<string, unknown> });
}
