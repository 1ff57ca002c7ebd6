import type { State } from "../../reducers/state.ts";
import type { Ledger } from "../session/ledger.ts";
import { isGenerated, textOf } from "../session/messages.ts";
import { cutMessage, extendTranscript, isExchange, Transcript, type Unit } from "../session/transcript.ts";
import { buildView, isMarked, isPinned, type View } from "../session/view.ts";
import { fence, isBlank, sum } from "../text.ts";
import { loadsSkill } from "./file-uses.ts";
import { logOf } from "./fold-log.ts";
import { nameOmitted, type Quote, quoteUnit, renderQuote, shorten, sizeOf } from "./quotes.ts";
import { checkpointQuotes } from "./task.ts";

/** What goes first when not everything fits. Within a rank, the newest goes first. */
const RANKS = ["latest", "essential", "opening", "request", "kept", "reply", "log"] as const;

type Piece = { id: string; unit: Unit } & (
  | { rank: "log" }
  | { rank: Exclude<(typeof RANKS)[number], "log">; quote: Quote }
);

const LOG_FENCE_CHARS = fence("folded", "", "").length + 1;

/** The shortest log line: an id, a tool and an outcome. */
const MIN_LOG_CHARS = 20;

/** What the model saw since the last cut that still counts. An earlier seal is rebuilt, so that seals never nest. */
function viewBefore(ledger: Ledger, keptFrom: number, maxChars: number): View {
  const { branch } = ledger;
  const { rules } = ledger.state;
  const summarized = new Set([...rules.summaries.values()].flatMap((summary) => summary.ids));
  const underRule = (id: string): boolean => rules.marks.has(id) || summarized.has(id);
  const base = branch.cuts.findLast((cut) => cut.kind !== "seal" || underRule(branch.idAt(cut.position)));
  const transcript = new Transcript();
  if (base) transcript.add(branch.idAt(base.position), base.position, cutMessage(branch, base));

  // Logs older than this cannot fit, and a long run has far more of them than of anything else.
  let lines = maxChars / MIN_LOG_CHARS;
  const logsFrom = branch.lastMessage((message) => message.role === "toolResult" && lines-- <= 0, keptFrom);
  let skipping = false;
  for (let position = base?.keptFrom ?? 0; position < keptFrom; position++) {
    const id = branch.idAt(position);
    const role = branch.messageAt(position)?.role;
    if (role === "assistant") skipping = position < logsFrom && rules.folded.has(id) && !underRule(id);
    if (!skipping || (role !== "assistant" && role !== "toolResult"))
      extendTranscript(transcript, branch, position, position + 1);
  }
  // Every exchange becomes a log line here, so the view need not write logs of its own.
  return buildView(transcript, { ...rules, folded: new Map() });
}

/** An earlier cut's text. What was carried after a summary opens with the request, so it is shortened by itself. */
function headPieces(view: View, unit: Unit): Piece[] {
  const [{ id, message }] = unit.items;
  return [message, view.transcript.carried].flatMap((each) => {
    const quote = each && { attributes: 'from="context manager"', text: textOf(each), pointer: "history search" };
    return quote ? { id, unit, rank: "essential", quote } : [];
  });
}

function keptPiece({ rules }: State, unit: Unit, requestId: string): Piece | undefined {
  const [{ id, message }] = unit.items;
  if (message.role === "user")
    return { id, unit, rank: id === requestId ? "latest" : "request", quote: quoteUnit(unit, "user") };
  // Our notices name message numbers and sizes that the cut makes false.
  if (isGenerated(message)) return undefined;
  if (isPinned(rules, unit)) return { id, unit, rank: "kept", quote: quoteUnit(unit, "pinned") };
  if (isExchange(unit)) {
    const isSkill = loadsSkill(unit) && !rules.folded.has(id);
    return isSkill ? { id, unit, rank: "kept", quote: quoteUnit(unit, "skill") } : { id, unit, rank: "log" };
  }
  return isBlank(textOf(message)) ? undefined : { id, unit, rank: "reply", quote: quoteUnit(unit, message.role) };
}

function piecesOf(state: State, view: View, unit: Unit, requestId: string): Piece | Piece[] {
  const [{ id, message }] = unit.items;
  const fate = view.fates.get(unit);
  if (isMarked(fate) || unit.tokens === 0) return [];
  if (fate?.kind === "summarized") {
    const quote = { attributes: 'from="summary"', text: textOf(fate.message), pointer: `history read ${id}` };
    return fate.units[0] === unit ? { id, unit, rank: "kept", quote } : [];
  }
  return message.role === "compactionSummary" ? headPieces(view, unit) : (keptPiece(state, unit, requestId) ?? []);
}

/** What must appear is shortened to leave room for the rest, except that the latest request is whole if it can be. */
function fitted(rank: Piece["rank"], quote: Quote, leftChars: number): Quote {
  if (rank === "latest" && sizeOf(quote) <= leftChars) return quote;
  return ["latest", "essential", "opening"].includes(rank) ? shorten(quote, Math.floor(leftChars * 0.7)) : quote;
}

function choose(pieces: readonly Piece[], roomChars: number): Map<Piece, string> {
  const chosen = new Map<Piece, string>();
  let left = roomChars;
  const logged = new Set(pieces.filter((piece, index) => piece.rank === "log" && pieces[index + 1]?.rank !== "log"));
  for (const piece of RANKS.flatMap((rank) => pieces.filter((each) => each.rank === rank).reverse())) {
    const text = piece.rank === "log" ? logOf(piece.unit) : renderQuote(fitted(piece.rank, piece.quote, left));
    const size = text.length + 1 + (logged.has(piece) ? LOG_FENCE_CHARS : 0);
    if (size > left && piece.rank === "log") break;
    if (size > left) continue;
    chosen.set(piece, text);
    left -= size;
  }
  return chosen;
}

function render(pieces: readonly Piece[], chosen: Map<Piece, string>): string[] {
  const parts: string[] = [];
  const log: string[] = [];
  for (const [index, piece] of pieces.entries()) {
    const text = chosen.get(piece);
    if (text !== undefined) (piece.rank === "log" ? log : parts).push(text);
    if (log.length > 0 && pieces[index + 1]?.rank !== "log") parts.push(fence("folded", "", log.splice(0).join("\n")));
  }
  return parts;
}

/** What the model was already seeing before `keptFrom`, less the oldest log lines, as the text of a compaction. */
export function writeSeal(ledger: Ledger, keptFrom: number, maxChars: number): string {
  const { branch } = ledger;
  const view = viewBefore(ledger, keptFrom, maxChars);
  const requestId = branch.idAt(branch.lastOfRole("user"));
  const pieces = view.transcript.units.flatMap((unit) => piecesOf(ledger.state, view, unit, requestId));
  const opening = pieces.find((piece) => piece.rank === "request");
  if (opening) Object.assign(opening, { rank: "opening" });

  const heading =
    `[Context manager] The conversation up to ${branch.idAt(keptFrom)}, oldest first. Quotes are exact; <folded> is a ` +
    "generated log of tool work. The user's standing instructions still hold. history read with an id returns any original.";
  const checkpoint = checkpointQuotes(ledger).map((quote, _index, all) =>
    shorten(quote, Math.floor(maxChars / 5 / all.length)),
  );
  const omittedChars = Math.min(2000, maxChars / 20);
  const chosen = choose(pieces, maxChars - heading.length - sum(checkpoint, sizeOf) - omittedChars - 2);
  const omitted = pieces.filter((piece) => piece.rank !== "log" && !chosen.has(piece)).map((piece) => piece.id);
  const parts = [
    heading,
    nameOmitted("Not shown", omitted, omittedChars),
    ...render(pieces, chosen),
    ...checkpoint.map(renderQuote),
  ];
  return parts.filter(Boolean).join("\n");
}
