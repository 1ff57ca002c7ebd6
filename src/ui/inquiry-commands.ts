// The `/ledger` commands that answer "what did it forget?" and "what did I save?" in text.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { BorderedLoader } from "../pi.ts";
import { count, formatNumber } from "../projections/text.ts";
import type { Listing, Ui } from "./ui.ts";

const MAX_ROWS = 40;
const PROGRESS_KEY = "context-ledger-progress";

/** In the terminal, the user can watch the work and cancel it. */
export async function withLoader<Value>(
  ctx: ExtensionContext,
  label: string,
  start: (signal?: AbortSignal) => Promise<Value>,
): Promise<Value> {
  if (ctx.mode !== "tui") return start();
  const abort = new AbortController();
  const work = start(abort.signal);
  const settled = Promise.allSettled([work]);
  await ctx.ui.custom<void>((tui, theme, _keys, done) => {
    const loader = new BorderedLoader(tui, theme, label);
    loader.onAbort = () => abort.abort(new Error("Cancelled."));
    void settled.then(() => done());
    return loader;
  });
  return work;
}

/** The newest rows, or with `skip`, older ones. */
export function listingText({ title, length, rowAt }: Listing, skip = 0, older = ""): string {
  const end = Math.max(0, length - skip);
  const start = Math.max(0, end - MAX_ROWS);
  const rows = Array.from({ length: end - start }, (_, row) => {
    const { time, id, now, from, preview } = rowAt(start + row);
    return `${time}  ${id}  ${now.padEnd(10)} ${from.padEnd(5)} ${preview}`;
  });
  const more = older ? `: ${older} ${skip + MAX_ROWS}` : "; a longer phrase narrows it down";
  return [
    title,
    ...(start > 0 ? [`… ${formatNumber(start)} older${more}`] : []),
    ...rows,
    ...(rows.length > 0 ? ["/ledger show ID prints one in full, and says what became of it."] : []),
  ].join("\n");
}

export async function savingsText(
  { inquiries, journal }: Pick<Ui, "inquiries" | "journal">,
  ctx: ExtensionContext,
  since: string,
): Promise<string> {
  const showProgress = (text: string | undefined): void => {
    if (ctx.mode === "tui") ctx.ui.setStatus(PROGRESS_KEY, text);
  };
  const onProgress = (done: number, total: number): void => showProgress(`${done} of ${count(total, "session")}`);
  const lines = await withLoader(ctx, "Adding up your sessions…", (signal) =>
    inquiries().savings(ctx, journal.read(ctx), since, { signal, onProgress }),
  ).finally(() => showProgress(undefined));
  return lines.join("\n");
}
