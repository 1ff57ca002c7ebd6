// A fork holds only the path to its last entry, and so may lack the order to forget something that is on that path.
import { readFileSync } from "node:fs";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { parseSessionEntries } from "../pi.ts";
import { forgetEventOf } from "../store/forgetting.ts";
import type { Journal } from "./journal.ts";

/** A session with no file can pass nothing on but through the process, since the fork loads the extension anew. */
const handOver = globalThis as { [key: symbol]: SessionEntry[] | undefined };
const LAST_FORKED = Symbol.for("pi-context-ledger:forgotten");

export function rememberForgotten(ctx: ExtensionContext): void {
  handOver[LAST_FORKED] = ctx.sessionManager.getEntries().filter(forgetEventOf);
}

function ordersIn(file: string): SessionEntry[] {
  try {
    const lines = readFileSync(file, "utf8").match(/^.*"type":"forgotten".*$/gm) ?? [];
    return parseSessionEntries(lines.join("\n")) as SessionEntry[];
  } catch {
    // The parent may have been deleted long since.
    return [];
  }
}

export function inheritForgotten(journal: Journal, ctx: ExtensionContext, justForked: boolean): void {
  const { sessionManager: session } = ctx;
  const parent = session.getHeader()?.parentSession;
  const inherited = [...((justForked && handOver[LAST_FORKED]) || []), ...(parent ? ordersIn(parent) : [])];
  if (inherited.length === 0) return;
  const known = new Set(session.getEntries().map((entry) => forgetEventOf(entry)?.digest));
  for (const event of inherited.flatMap((entry) => forgetEventOf(entry) ?? [])) {
    if (!known.has(event.digest)) journal.append(ctx, event);
    known.add(event.digest);
  }
}
