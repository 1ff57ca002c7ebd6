import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { printable } from "../projections/terminal-text.ts";

/** Tells the user, also where there is no UI. */
export function tell(ctx: ExtensionContext, message: string, level: "info" | "warning" | "error" = "warning"): void {
  const text = printable(`context-ledger: ${message}`);
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else console.error(text);
}

/** Gives a `tell` for standing problems, which says each of them once. */
export function tellingOnce(): (ctx: ExtensionContext, problems: readonly string[]) => void {
  const told = new Set<string>();
  return (ctx, problems) => {
    const fresh = problems.filter((problem) => !told.has(problem));
    for (const problem of fresh) told.add(problem);
    if (fresh.length > 0) tell(ctx, fresh.join("\n"));
  };
}
