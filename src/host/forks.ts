// Copies `forgotten` events into a fork. A fork keeps one path of its parent, which may hold a text but not its event.
import { readFileSync } from "node:fs";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { parseSessionEntries } from "../pi.ts";
import { forgetEventOf } from "../store/forgetting.ts";
import type { Journal } from "./journal.ts";

/** A fork loads the extension anew, so a parent with no file hands its events over in a global. */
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
