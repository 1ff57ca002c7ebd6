import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NOTES } from "../events/names.ts";
import { loadSettings } from "../host/settings.ts";
import { IS_FULL_HOST } from "../pi.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { notesAreFresh } from "../projections/session/machines.ts";
import { count, messageOf } from "../projections/text.ts";
import type { Ui } from "./ui.ts";

export type Fact = { heading: string; text: string };
type Needs = Pick<Ui, "journal" | "offers" | "preferences" | "rivals" | "reports">;

export const LABEL_COLUMNS = 12;
const MAX_FILES_NAMED = 5;

function activation({ offers, rivals }: Needs, ctx: ExtensionContext): string {
  const model = ctx.model?.id ?? "the next model";
  if (rivals.holdWindows()) return "off: another package manages windows";
  if (!offers.allowsNotes(ctx.model)) return `off: ${model} is not on the whitelist`;
  return offers.has(ctx, NOTES) ? `on for ${model}` : "off: the notes tool is turned off";
}

function continuity(ledger: Ledger): string {
  const { windows, state } = ledger;
  const checkpoint = notesAreFresh(ledger) ? "fresh checkpoint" : "no fresh checkpoint";
  return `window ${windows.length} · ${count(state.notes.size, "note")} · ${checkpoint}`;
}

function compaction({ journal, offers, preferences }: Needs, ctx: ExtensionContext): string {
  const isOurs = IS_FULL_HOST && offers.has(ctx, NOTES) && !preferences.settings.normalCompaction;
  if (!isOurs) return "has a model write a summary";
  return notesAreFresh(journal.read(ctx)) ? "opens a new window at once" : "asks for a checkpoint, then opens a window";
}

/** Never rejects. */
export async function storageText({ store }: Pick<Ui, "store">): Promise<string> {
  try {
    const { sessions, notes, cachedResponses, indexedItems, bytes } = await store().counts();
    const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
    const held = [count(sessions, "session"), count(notes, "note"), count(indexedItems, "indexed item")];
    return [...held, count(cachedResponses, "cached response"), size].join(" · ");
  } catch (error) {
    return `unavailable: ${messageOf(error)}`;
  }
}

function hostReports({ reports }: Pick<Ui, "reports">, ctx: ExtensionContext): string[] {
  return reports.flatMap((report) => report(ctx));
}

/** While an older package holds `/notes`, `/ledger` has to say what to remove. */
export function rivalWarnings(ui: Pick<Ui, "rivals" | "reports">, ctx: ExtensionContext): string[] {
  return ui.rivals.holdWindows() && IS_FULL_HOST ? hostReports(ui, ctx) : [];
}

/** Where notes and windows stand, as labelled lines. */
export function notesFacts(ui: Needs, ctx: ExtensionContext, storage: string): Fact[] {
  return [
    { heading: "Notes", text: activation(ui, ctx) },
    { heading: "Continuity", text: continuity(ui.journal.read(ctx)) },
    { heading: "/compact", text: compaction(ui, ctx) },
    { heading: "Storage", text: storage },
    ...loadSettings().problems.map((text) => ({ heading: "Problem", text })),
    ...hostReports(ui, ctx).map((text, index) => ({ heading: index === 0 ? "Host" : "", text })),
  ];
}

/** Asks first, and says what happened. Rejects when the database cannot be used. */
export async function prune(
  { store }: Pick<Ui, "store">,
  ctx: ExtensionContext,
  confirm: (question: string, details: string) => Promise<boolean>,
): Promise<string> {
  const sessionId = ctx.sessionManager.getSessionId();
  const missing = await store().missingSessions(sessionId);
  if (missing.length === 0) return "Nothing to prune: no known session has lost its file.";
  const details = [
    "This deletes their stored notes, cached responses and index entries, for good. These files are gone:",
    ...missing.slice(0, MAX_FILES_NAMED).map(({ file }) => file),
    ...(missing.length > MAX_FILES_NAMED ? [`and ${missing.length - MAX_FILES_NAMED} more`] : []),
  ];
  if (!(await confirm(`Prune ${count(missing.length, "missing session")}?`, details.join("\n")))) {
    return "Nothing was pruned.";
  }
  const listed = missing.map(({ id }) => id);
  return `Pruned ${count(await store().prune(sessionId, listed), "session")}.`;
}
