import type { SessionEntry } from "../../events/pi-types.ts";
import type { LedgerEvent } from "../../events/schema.ts";
import type { Branch, Translator } from "../../projections/session/branch.ts";
import { isBlank } from "../../projections/text.ts";
import { translateClear } from "../omp/clear.ts";
import { ARCHIVE_TYPE, archiveReader, type EntryLookup } from "./archives.ts";
import { readHandoff, readPccNote, readRevision, readSnapshot } from "./notes.ts";
import type { Reader } from "./reading.ts";
import { readNotice, readRules } from "./rules.ts";
import { EMPTY_ANCHOR, readPccWindow, readWindow } from "./windows.ts";

const DEVELOPER_TAG = "@howaboua/pi-codex-conversion/developer-message";
const ANCHOR_TAG = "pi-notes-compaction/window-checkpoint";

const WINDOW_READERS = new Map([
  ["notes-compaction:window:v1", readWindow],
  ["codex-context-window", readPccWindow],
]);

function detail(entry: { details?: unknown }, key: string): unknown {
  return (entry.details as Record<string, unknown> | null | undefined)?.[key];
}

function translateMessage(
  entry: Extract<SessionEntry, { type: "custom_message" }>,
  branch: Branch,
): readonly LedgerEvent[] | undefined {
  const readMarker = WINDOW_READERS.get(entry.customType);
  if (readMarker || detail(entry, DEVELOPER_TAG)) branch.historyRoles.set(entry.id, readMarker ? "none" : "developer");
  return (entry.customType === "context-manager-threshold" ? readNotice : readMarker)?.(entry.details, branch);
}

/**
 * Read what pi-context-manager, pi-notes-compaction and PCC saved, and OMP's `/clear`. They may serve any number of branches. Without
 * `lookup`, history lacks the branches that PCC archived.
 */
export function savedFormatTranslators(lookup: EntryLookup = () => undefined): Translator[] {
  const readers = new Map<string, Reader>([
    ["pi-context-manager-state", readRules],
    ["context-manager-state", readRules],
    ["notes-compaction:note:v1", readRevision],
    ["codex-context-note", readPccNote],
    ["codex-context-note-snapshot", readSnapshot],
    [ARCHIVE_TYPE, archiveReader(lookup)],
  ]);
  const translate: Translator = (entry, branch) => {
    switch (entry.type) {
      case "custom":
        return readers.get(entry.customType)?.(entry.data, branch);
      case "custom_message":
        return translateMessage(entry, branch);
      case "compaction":
        return detail(entry, ANCHOR_TAG) && isBlank(entry.summary ?? "") ? [EMPTY_ANCHOR] : undefined;
      case "branch_summary": {
        const handoff = detail(entry, "codexContextNoteHandoff");
        return handoff ? readHandoff(handoff, branch) : undefined;
      }
      default:
        return undefined;
    }
  };
  return [translate, translateClear];
}
