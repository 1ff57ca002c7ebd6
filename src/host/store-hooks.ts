import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NOTES } from "../events/names.ts";
import type { Store } from "../store/store.ts";
import { configPath } from "./config-file.ts";
import { backgroundTimer, lazily } from "./lazily.ts";
import type { StoreKeeper } from "./store-keeper.ts";

/** With this delay, a process that ends after its run, as `pi -p` does, starts no worker only to stop it. */
const CATCH_UP_DELAY_MS = 500;

/** Keeps the store up to date with the session, in the background: no hook or tool waits for it. */
export function connectStore(
  pi: ExtensionAPI,
  keep: (path: string, current: () => ExtensionContext | undefined) => StoreKeeper,
): () => Store {
  // The path is fixed now: a program that embeds Pi may go on to start another in a different agent folder.
  const path = configPath("ledger.sqlite");
  let current: ExtensionContext | undefined;
  const later = backgroundTimer(pi);
  const keeper = lazily(() => keep(path, () => current));
  // A failure here is not reported: the next run tries again, and a search or `/notes` reports its own.
  const catchUpSoon = (_event: unknown, ctx: ExtensionContext): void =>
    later(CATCH_UP_DELAY_MS, () => keeper().catchUp(ctx));

  pi.on("session_start", (_event, ctx) => {
    current = ctx;
  });
  pi.on("tool_execution_end", ({ toolName }, ctx) => {
    if (toolName === NOTES) keeper().copyChangedNotes(ctx);
  });
  pi.on("session_before_tree", (_event, ctx) => void keeper().notesOf(ctx));
  pi.on("agent_end", catchUpSoon);
  pi.on("session_tree", catchUpSoon);
  pi.on("session_compact", catchUpSoon);
  pi.on("session_shutdown", () => {
    current = undefined;
    return keeper.ifMade()?.close();
  });
  return () => keeper().store;
}
