import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Journal } from "../host/journal.ts";
import { numbersAreStale } from "../projections/recall/listing.ts";
import type { Item } from "../projections/session/transcript.ts";
import { type ManageRequest, manageContext } from "../tools/manage-context.ts";
import type { Ui } from "./ui.ts";

export interface Outcome {
  ok: boolean;
  text: string;
}

/** Rewords a refusal for the user, who gets message numbers from `/ledger` where the agent calls `list`. */
export function forUser(text: string): string {
  return text
    .replace(/ Call list(?: again)?\.$/, "")
    .replace(/ Call list to see the numbers\.$/, " /ledger shows the numbers.")
    .replace("Use numbers from list", "Use numbers from /ledger");
}

/** Runs one action as the user's. The decision is made before the first `await`, on the context as it is now. */
export async function act(
  { pi, journal, factsOf, showStatus }: Pick<Ui, "pi" | "journal" | "factsOf" | "showStatus">,
  ctx: ExtensionContext,
  request: ManageRequest,
  signal?: AbortSignal,
): Promise<Outcome> {
  const { ok, text, billed } = await manageContext({ journal, factsOf, ctx, by: "user", signal }, request);
  if (billed) {
    const { model, usage } = billed;
    pi.appendUsage?.({ kind: "summarize", provider: model.provider, model: model.id, usage });
  }
  showStatus(ctx);
  return { ok, text: ok ? text : forUser(text) };
}

/** The messages as they were numbered when the user last saw them. Each loaded extension has its own journal. */
const lastListed = new WeakMap<Journal, { sessionId: string; items: readonly Item[] }>();

/** Remembers that the user has seen the numbers as they are now. */
export function markListed(journal: Journal, ctx: ExtensionContext): void {
  const { sessionId, view, branch } = journal.read(ctx);
  lastListed.set(journal, { sessionId, items: view.transcript.items });
  // In print mode the next command is another process, which has only the session to go by.
  if (!ctx.hasUI && view.transcript.items.length > 0 && !branch.lastEvent("listed", branch.rewrittenAt)) {
    journal.append(ctx, { type: "listed", by: "user" });
  }
}

/** Whether a number that the user saw may mean another message now. Without a listing of theirs, they saw the agent's. */
export function isRenumbered(journal: Journal, ctx: ExtensionContext): boolean {
  const ledger = journal.read(ctx);
  const listed = lastListed.get(journal);
  const { items } = ledger.view.transcript;
  if (listed?.sessionId === ledger.sessionId) {
    return items.some((item, index) => item.id !== (listed.items[index] ?? item).id);
  }
  const printed = ledger.branch.lastEvent("listed");
  return printed ? printed.position < ledger.branch.rewrittenAt : numbersAreStale(ledger, []);
}
