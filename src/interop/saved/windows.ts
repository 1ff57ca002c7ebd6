import type { Static } from "@sinclair/typebox";
import type { EventOf, LedgerEvent } from "../../events/schema.ts";
import { Type } from "../../events/typebox.ts";
import type { Branch } from "../../projections/session/branch.ts";
import { perBranch, reader } from "./reading.ts";

/** The older package's own window message stays in the context, so this brief can be one line. */
const BRIEF = "[Context manager] The messages before this point belong to earlier context windows.";

const text = Type.String();
const Identity = Type.Object({ currentWindowId: text, previousWindowId: Type.Optional(text) });

interface Marker extends Static<typeof Identity> {
  kind: string;
  trim: boolean | undefined;
  role?: string;
  keptFrom?: string;
}

/** Oldest first. A marker repeats its window's id after each compaction. */
const windowIdsOf = perBranch(() => new Set<string>());

function markerEvents(marker: Marker, branch: Branch): LedgerEvent[] {
  const { kind, currentWindowId: windowId, trim, role, keptFrom } = marker;
  if (kind === "reminder" || kind === "urgent" || kind === "task-boundary")
    return [{ type: "reminded", by: "auto", kind }];
  if (kind !== "window" && kind !== "identity") return [];
  const known = windowIdsOf(branch);
  if (known.has(windowId)) return [];
  const previousWindowId = marker.previousWindowId ?? [...known].at(-1);
  known.add(windowId);
  if (previousWindowId === undefined && !trim) return [{ type: "window_named", by: "auto", windowId }];
  const rollover: EventOf<"rolled_over"> = {
    type: "rolled_over",
    by: "auto",
    reason: "requested",
    windowId,
    previousWindowId: previousWindowId ?? `before:${windowId}`,
    ...(role !== undefined && { role }),
  };
  return [trim ? { ...rollover, brief: BRIEF, keptFrom } : rollover];
}

const WindowDetails = Type.Object({
  protocol: Type.Literal(1),
  kind: text,
  identity: Identity,
  trim: Type.Optional(Type.Boolean()),
  role: Type.Optional(Type.Unknown()),
  tail: Type.Optional(Type.Object({ firstKeptEntryId: Type.Optional(Type.Union([text, Type.Null()])) })),
});

export const readWindow = reader("pi-notes-compaction window", WindowDetails, (details, branch) => {
  const { kind, identity, trim, tail } = details;
  const role = typeof details.role === "string" ? details.role : undefined;
  return markerEvents({ ...identity, kind, trim, role, keptFrom: tail?.firstKeptEntryId ?? undefined }, branch);
});

const PccWindowDetails = Type.Object({
  contextManagement: Type.Object({
    ...Identity.properties,
    kind: text,
    trimPreviousWindow: Type.Optional(Type.Boolean()),
  }),
});

export const readPccWindow = reader("PCC window", PccWindowDetails, ({ contextManagement }, branch) => {
  const { kind, currentWindowId, previousWindowId, trimPreviousWindow: trim } = contextManagement;
  return markerEvents({ kind, currentWindowId, previousWindowId, trim }, branch);
});

/** The compaction with no summary by which pi-notes-compaction hands its cut over to Pi. */
export const EMPTY_ANCHOR: EventOf<"anchored"> = { type: "anchored", by: "auto", brief: BRIEF };
