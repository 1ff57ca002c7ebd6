import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { FactsOf } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { measure } from "../projections/session/usage.ts";
import { savedTokens } from "../projections/session/view.ts";
import { printable } from "../projections/terminal-text.ts";
import { shortTokens } from "../projections/text.ts";
import { captionOf } from "./event-renderers.ts";

const STATUS_KEY = "context-ledger";

export function usageText(ledger: Ledger, tokens: number, budget: number): string {
  const percent = Math.round((tokens * 100) / budget);
  return `window ${ledger.windows.length} · ${shortTokens(tokens)}/${shortTokens(budget)} (${percent}%)`;
}

function statusText(ledger: Ledger, budget: number): string {
  const usage = usageText(ledger, measure(ledger).tokens, budget);
  const saved = savedTokens(ledger.view);
  return saved > 0 ? `${usage} · ${shortTokens(saved)} left out` : usage;
}

/** Pi draws every compaction in its own words and lets no extension redraw one, so ours get a line below Pi's box. */
function cutCaptioner(): (ctx: ExtensionContext, ledger: Ledger) => void {
  let known: { ledger: Ledger; position: number } | undefined;
  return (ctx, ledger) => {
    const { branch } = ledger;
    const cut = branch.cuts.at(-1);
    const isNew = known?.ledger === ledger && cut?.native && cut.position > known.position;
    known = { ledger, position: cut?.position ?? -1 };
    const event = isNew && branch.eventsAt(cut.position).at(-1)?.event;
    const caption = event && captionOf(event);
    if (caption) ctx.ui.notify(`◇ ${printable(caption.line)}\n  ${caption.more.replaceAll("\n", " ")}`, "info");
  };
}

/** Gives the function that draws one session's status line. */
export function statusLine(journal: Journal, factsOf: FactsOf): (ctx: ExtensionContext) => void {
  const captionCut = cutCaptioner();
  return (ctx) => {
    const ledger = journal.read(ctx);
    const text = statusText(ledger, factsOf(ctx).limits.budget);
    ctx.ui.setStatus(STATUS_KEY, ctx.mode === "tui" ? ctx.ui.theme.fg("dim", text) : text);
    if (ctx.mode === "tui") captionCut(ctx, ledger);
  };
}
