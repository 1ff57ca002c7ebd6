import { basename } from "node:path";
import type { SessionEntry } from "../../events/pi-types.ts";
import { recallableMessage } from "../../projections/recall/history.ts";
import { undoCommand } from "../../projections/recall/listing.ts";
import { entryWith } from "../../projections/session/branch.ts";
import type { Ledger } from "../../projections/session/ledger.ts";
import { chargesOf } from "../../projections/session/meter.ts";
import { addUp } from "../../projections/session/savings.ts";
import { findDamage } from "../damage.ts";
import { ledgerFor, type Session } from "../session.ts";
import type { Piece } from "./contexts.ts";
import type { PageFile } from "./files.ts";
import type { PageMessage } from "./messages.ts";
import type { PageNote } from "./notes.ts";
import { savingLines } from "./saving.ts";
import { type PageEvent, type Step, Walk } from "./walk.ts";

/** All that the browser gets. Messages and steps are named by their index. */
export interface PageData {
  title: string;
  file: string;
  saving: string[];
  damage: { line?: number; problem: string }[];
  steps: Step[];
  /** By step. */
  pieces: Piece[][];
  messages: PageMessage[];
  events: PageEvent[];
  notes: PageNote[];
  files: PageFile[];
}

function damageOf(session: Session, { branch }: Ledger): PageData["damage"] {
  const { faults, lineOf } = findDamage(session);
  const unread = branch.problems.map(({ entryId, problem }) => ({
    line: lineOf.get(entryId),
    problem: `its event is skipped, because ${problem}`,
  }));
  return [...faults, ...unread]
    .map(({ line, problem }) => ({ line, problem }))
    .sort((one, other) => (one.line ?? 0) - (other.line ?? 0));
}

/** Says of each message how the user or the agent could get it back, as the branch ends. */
function addWaysBack(messages: readonly PageMessage[], ledger: Ledger): void {
  const undo = new Map<string | undefined, string>();
  for (const [unit, fate] of ledger.view.fates) for (const { id } of unit.items) undo.set(id, undoCommand(unit, fate));
  for (const message of messages) {
    const position = ledger.branch.positionOf(message.id);
    message.undo = undo.get(message.id);
    if (position !== undefined && !recallableMessage(ledger, position)) message.withheld = true;
  }
}

/** The session learns only later that another extension redacted a message, and the page must never hold its first form. */
function redactedEntries({ branch }: Ledger): SessionEntry[] {
  const altered = new Set(
    branch.events.flatMap(({ event }) => (event.type === "altered" ? event.changes.map(({ id }) => id) : [])),
  );
  return branch.entries.map((entry, position) => {
    const message = altered.has(entry.id) && branch.originalAt(position);
    return message ? entryWith(entry, message) : entry;
  });
}

export function pageData(session: Session, entries: readonly SessionEntry[]): PageData {
  // Unlike the walk's, this ledger takes its entries in one batch, so its message numbers hold.
  const ledger = ledgerFor(session).advance(entries);
  const { steps, events, contexts, notes, files } = new Walk(session, redactedEntries(ledger));
  const { messages, pieces } = contexts;
  addWaysBack(messages, ledger);
  const charges = chargesOf(entries);
  const stockTokens = new Map(charges.map((charge) => [charge.id, charge.stockTokens]));
  for (const step of steps) step.stock = stockTokens.get(step.replyId ?? "") || undefined;
  const name = ledger.branch.entries.findLast((entry) => entry.type === "session_info")?.name;
  return {
    title: name || events.find((event) => event.type === "prompt")?.why || "Pi session",
    file: basename(session.path),
    saving: savingLines(
      addUp(charges),
      steps.some((step) => step.reported),
    ),
    damage: damageOf(session, ledger),
    steps,
    pieces,
    messages,
    events,
    notes: notes.all,
    files: files.list(),
  };
}
