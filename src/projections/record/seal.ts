import type { Ledger } from "../session/ledger.ts";
import { writeCutText } from "./cut-text.ts";
import { quoteForm } from "./said.ts";
import { spanParts } from "./span.ts";
import type { Part } from "./writer.ts";

/** What the model was already seeing before `keptFrom`, less the text of files, as the text of a compaction. */
export function writeSeal(ledger: Ledger, keptFrom: number, maxChars: number): string {
  const { branch } = ledger;
  const { marks, summaries } = ledger.state.rules;
  const summaryOf = (id: string): string | undefined =>
    [...summaries.values()].find(({ ids }) => ids.includes(id))?.text;
  const isRuled = (id: string): boolean => marks.has(id) || summaryOf(id) !== undefined;
  // Our own earlier records are written afresh, but a model's summary can only be quoted.
  const base = branch.cuts.findLast((cut) => cut.kind !== "seal" || isRuled(branch.idAt(cut.position)));
  const id = branch.idAt(base?.position ?? -1);
  const text = marks.has(id) ? undefined : (summaryOf(id) ?? (base?.kind === "summary" ? base.text : undefined));
  const quote = text && { attributes: 'from="summary"', text, pointer: "history search" };
  const head: Part[] = quote ? [{ id, unit: undefined, type: "quote", forms: [quoteForm("checkpoint", quote)] }] : [];

  const parts = spanParts(ledger, { keptFrom, detailFrom: base?.keptFrom ?? 0 });
  const heading = `[Context manager] The conversation up to ${branch.idAt(keptFrom)}.`;
  return writeCutText(ledger, heading, [...head, ...parts], maxChars);
}
