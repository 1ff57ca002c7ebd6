// The parts of the record of all that a cut leaves behind. They come from the branch, so records never nest.
import type { Branch } from "../session/branch.ts";
import { checkpointOf } from "../session/checkpoint.ts";
import type { Ledger } from "../session/ledger.ts";
import { isFailedReply, isGenerated, textOf } from "../session/messages.ts";
import { extendTranscript, isExchange, Transcript, type Unit } from "../session/transcript.ts";
import { isMarked, isPinned, markAndSummarize, type View } from "../session/view.ts";
import { isBlank } from "../text.ts";
import { actsOf } from "./acts.ts";
import { listPart } from "./cut-text.ts";
import { isChange } from "./file-uses.ts";
import { distinct, type Page, Shelf } from "./pages.ts";
import { quoteUnit } from "./quotes.ts";
import { instructionsAmong } from "./requests.ts";
import { quoteForm, saidParts, taskRequests } from "./said.ts";
import { unusualPositions } from "./sift.ts";
import { pageText, pageTitle, workParts } from "./work.ts";
import type { Form, Part, Tier } from "./writer.ts";

const MAX_CHECKPOINT_NOTES = 8;
/** No line of routine work older than this many calls could fit, and a long run has far more of it than of all else. */
const ROUTINE_CALLS = 200;

const LASTING: readonly Tier[] = ["latest", "plan", "words"];

export interface Span {
  /** The first entry that stays. */
  keptFrom: number;
  /** Before this position a checkpoint or a summary covers the work, so only what cannot be fetched again is kept. */
  detailFrom: number;
  /** The record follows one of Pi's summaries, and cannot be written again. */
  afterSummary?: boolean;
}

/** A brief, a seal or a summary stands for all that came before it, so hiding one hides that too. */
function firstShown({ branch, state }: Ledger): number {
  const hidden = branch.cuts.findLast((cut) => state.rules.marks.has(branch.idAt(cut.position)));
  return Math.max(hidden?.keptFrom ?? 0, branch.clearedAt);
}

/** Where the exchange or the other message that starts at `position` ends: at the next reply, or at `limit`. */
function endOfUnit(branch: Branch, position: number, limit: number): number {
  let end = position + 1;
  while (end < limit && branch.messageAt(end)?.role !== "assistant") end++;
  return end;
}

/** All that lies before `keptFrom`, less old routine work that no rule and no observation names. */
function viewOf(ledger: Ledger, { keptFrom, detailFrom }: Span): View {
  const { branch } = ledger;
  const { rules } = ledger.state;
  let calls = ROUTINE_CALLS;
  const oldest = branch.lastMessage((message) => message.role === "toolResult" && calls-- <= 0, keptFrom);
  const recentFrom = Math.max(0, branch.lastOfRole("assistant", oldest));
  // A summary holds only with all of its sources, and only one in the part that is told in detail is quoted.
  const isQuoted = (ids: readonly string[]): boolean => ids.some((id) => (branch.positionOf(id) ?? -1) >= detailFrom);
  const summarized = [...rules.summaries.values()].flatMap(({ ids }) => (isQuoted(ids) ? ids : []));
  const named = [...rules.pinned, ...rules.observed.keys(), ...summarized];
  const starts = [...unusualPositions(branch, rules), ...named.flatMap((id) => branch.positionOf(id) ?? [])];
  const transcript = new Transcript();
  let end = firstShown(ledger);
  for (const start of Uint32Array.from(starts).sort()) {
    if (start < end || start >= recentFrom) continue;
    end = endOfUnit(branch, start, recentFrom);
    extendTranscript(transcript, branch, start, end);
  }
  extendTranscript(transcript, branch, Math.max(end, recentFrom), keptFrom);
  return markAndSummarize(transcript, rules);
}

function checkpointParts(ledger: Ledger): Part[] {
  return (checkpointOf(ledger)?.paths ?? []).slice(-MAX_CHECKPOINT_NOTES).map((path) => {
    const text = ledger.state.notes.get(path)?.text ?? "";
    const quote = { attributes: `from="your note" path=${JSON.stringify(path)}`, text, pointer: "notes read" };
    return { id: "", unit: undefined, type: "quote", forms: [quoteForm("checkpoint", quote, "Your checkpoint:\n")] };
  });
}

/** A result that is itself the instructions takes the place of its call's line. */
function addInstruction(parts: Part[], page: Page, isOfTask: boolean): void {
  const { id, unit } = page.act;
  const text = pageText([page]);
  const forms: Form[] = [
    { tier: "named", text: `${pageTitle(page)}: instructions that still apply. Read them again before you go on.` },
    { tier: isOfTask ? "instructions" : "standing", text },
    { tier: "standing", text },
  ];
  const line = page.form === "output" ? parts.find((part) => part.id === id) : undefined;
  if (line) line.forms = forms;
  else parts.push({ id, unit, type: "aside", forms });
}

/** A pin, or the summary that takes the place of a unit. Undefined for a unit under neither. */
function ruledParts({ fates, rules }: View, unit: Unit, { detailFrom }: Span, pinsFrom: number): Part[] | undefined {
  const [{ id, position, message }] = unit.items;
  const fate = fates.get(unit);
  if (fate?.kind === "summarized" && position >= detailFrom) {
    const quote = { attributes: 'from="summary"', text: textOf(fate.message), pointer: `history read ${id}` };
    const isFirst = fate.units.find(({ items }) => items[0].position >= detailFrom) === unit;
    return isFirst ? [{ id, unit, type: "quote", forms: [quoteForm("pinned", quote)] }] : [];
  }
  if (fate || position < pinsFrom || message.role === "user" || !isPinned(rules, unit)) return undefined;
  return [{ id, unit, type: "quote", forms: [quoteForm("pinned", quoteUnit(unit, "pinned"))] }];
}

/** Our notices name numbers that a cut makes false, and a failed reply was never sent. */
function isRecorded({ fates }: View, unit: Unit): boolean {
  const [{ message }] = unit.items;
  if (unit.tokens === 0 || isMarked(fates.get(unit)) || isGenerated(message) || isFailedReply(message)) return false;
  return isExchange(unit) || message.role === "user" || (message.role !== "toolResult" && !isBlank(textOf(message)));
}

/** In their true order, with the checkpoint where it was saved. */
export function spanParts(ledger: Ledger, span: Span): Part[] {
  const { branch } = ledger;
  const view = viewOf(ledger, span);
  const { rules, fates } = view;
  const shelf = new Shelf();
  for (const unit of view.transcript.units) if (isExchange(unit)) shelf.take(unit, rules, fates.has(unit));
  const units = view.transcript.units.filter((unit) => isRecorded(view, unit));
  const exchanges = units.filter((unit) => isExchange(unit) && !fates.has(unit));

  const checkpoint = checkpointOf(ledger);
  const newsFrom = checkpoint?.replyAt ?? Number.POSITIVE_INFINITY;
  const work = workParts({ units: exchanges, rules, shelf, detailFrom: span.detailFrom, newsFrom });
  const taskFrom = taskRequests(branch)[0]?.position ?? 0;
  for (const page of distinct([...instructionsAmong(branch, rules, [...shelf.pages])]))
    addInstruction(work.get(page.asOf) ?? [], page, page.asOf.items[0].position > taskFrom);
  const said = saidParts(branch, units, span);

  // A pin lasts through one new window or summary, and through any number of seals.
  const pinsFrom = branch.cuts.findLast((cut) => cut.kind !== "seal" && cut.keptFrom < span.keptFrom)?.keptFrom ?? 0;
  const partsOf = (unit: Unit): Part[] => {
    const quoted = said.get(unit);
    const logged = (work.get(unit) ?? []).filter((part) => !quoted || part.id !== quoted.id || part.type === "call");
    const ruled = ruledParts(view, unit, span, pinsFrom);
    // A pin may not fit, and must not take with it what would have been kept without one.
    if (ruled) return [...ruled, ...logged.filter(({ forms }) => forms.some(({ tier }) => LASTING.includes(tier)))];
    return quoted ? [quoted, ...logged] : logged;
  };
  const isNews = (unit: Unit): boolean => unit.items[0].position >= newsFrom;
  const parts = [
    ...units.filter((unit) => !isNews(unit)).flatMap(partsOf),
    ...checkpointParts(ledger),
    ...units.filter(isNews).flatMap(partsOf),
  ];
  const changed = exchanges.flatMap((unit) => actsOf(unit, rules)).flatMap(({ files }) => files.filter(isChange));
  return [...parts, ...listPart("Files changed", [...new Set(changed.map(({ path }) => path).reverse())])];
}
