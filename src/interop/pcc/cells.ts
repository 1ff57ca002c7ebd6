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

  constructor(pi: ExtensionAPI, journal: Journal) {
    this.#pi = pi;
    this.#journal = journal;
  }

  register(): void {
    const pi = this.#pi;
    pi.on("tool_execution_start", ({ toolName, toolCallId, args }) => {
      if (toolName !== EXEC) return;
      const namesOtherTools = OTHER_TOOL.test(JSON.stringify(args ?? "").replaceAll("\\n", " "));
      this.#running.set(toolCallId, { writes: [], failed: false, calledUs: false, namesOtherTools });
    });
    pi.on("tool_execution_end", (event, ctx) => {
      if (event.toolName === EXEC || event.toolName === WAIT) this.#settle(event, ctx);
    });
    pi.on("session_tree", () => {
      for (const cell of this.#yielded.values()) cell.writes = [];
    });
  }

  /** The tool as cells call it. A script can catch a failed write, so its cell's result would not show one. */
  watched(tool: ToolDefinition): ToolDefinition {
    const noteFailure = (cells: readonly Cell[], args: unknown): void => {
      if (isWrite(tool.name, args)) for (const cell of cells) cell.failed = true;
    };
    return {
      ...tool,
      prepareArguments: (args) => {
        try {
          return tool.prepareArguments?.(args);
        } catch (error) {
          noteFailure(this.#enter(""), args);
          throw error;
        }
      },
      execute: async (id, args, signal, onUpdate, ctx) => {
        const cells = this.#enter(id);
        const known = this.#journal.read(ctx).branch.events.length;
        try {
          const result = await tool.execute(id, args, signal, onUpdate, ctx);
          if (isWrite(tool.name, args)) this.#record(ctx, cells, known);
          return result;
        } catch (error) {
          noteFailure(cells, args);
          throw error;
        }
      },
    };
  }

  #enter(callId: string): Cell[] {
    const cells = this.#callers(callId);
    for (const cell of cells) cell.calledUs = true;
    return cells;
  }

  /** A nested call need not name its cell. Then it is put down to those that are in the foreground, if any are. */
  #callers(callId: string): Cell[] {
    const named = [...this.#running].find(([parent]) => callId.startsWith(`${parent}/`));
    if (named) return [named[1]];
    return [...(this.#running.size > 0 ? this.#running : this.#yielded).values()];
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
    // In place, because a copy would lose the private marks that PCC puts on its details.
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
