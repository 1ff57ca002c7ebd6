import type { ExtensionContext, SessionBeforeCompactEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../host/config-file.ts";
import type { Parts } from "../../parts.ts";
import type { Peer } from "../sharing/peer.ts";
import { loadedPcc } from "./module.ts";
import { ownerFor, projectBranch } from "./owner.ts";

interface Payload {
  protocol: 1;
  ctx?: ExtensionContext;
  projection?(owner: object): void;
  reply?(owner: object): void;
  add?(handler: unknown): void;
  preparation?: Promise<void>;
}

type Preparation = (ctx: ExtensionContext) => unknown;

/** Answers Pi Codex Conversion on the event bus, and joins its Code Mode once it is seen. */
export function connectPcc(parts: Parts, peer: Peer): void {
  const { runtime, windows, idle } = parts;
  const { pi } = runtime;
  let current: ExtensionContext | undefined;
  let joining: Promise<void> | undefined;

  const answer = (channel: string, handler: (payload: Payload) => unknown): void =>
    void pi.events.on(channel, (payload) =>
      (payload as Payload | null | undefined)?.protocol === 1 && !runtime.windowsYielded
        ? handler(payload as Payload)
        : undefined,
    );

  async function join(importer: string, ctx: ExtensionContext): Promise<void> {
    await peer.pcc.load(importer);
    if (!peer.pcc.codeMode) return;
    try {
      const { offerToCodeMode } = await import("./code-mode.ts");
      offerToCodeMode(parts, peer.pcc.codeMode, () => ctx);
    } catch (error) {
      peer.pcc.codeMode = undefined;
      peer.pcc.problem = messageOf(error);
    }
  }

  pi.on("session_start", (_event, ctx) => {
    current = ctx;
    const importer = runtime.windowsYielded ? undefined : loadedPcc(pi);
    if (importer) joining ??= join(importer, ctx);
    return joining;
  });

  answer("pi-notes-compaction:owner:v1", (payload) => {
    const ctx = payload.ctx ?? current;
    const owner = ownerFor(peer, ctx);
    payload.projection?.(owner);
    if (runtime.allowsNotes(ctx?.model)) payload.reply?.(owner);
    // A PCC that has registered no tool or command shows itself only here.
    if (current) joining ??= join(import.meta.url, current);
  });
  answer("pi-notes-compaction:custom-turn-admission:v1", (payload) => {
    if (payload.ctx) payload.preparation ??= idle.prepareTurn(payload.ctx);
  });
  answer("pi-codex-conversion:compaction-preparation:v1", (payload) =>
    payload.add?.((event: SessionBeforeCompactEvent, ctx: ExtensionContext) => windows.beforeCompact(event, ctx)),
  );
  answer("pi-codex-conversion:context-branch-projection:v1", (payload) =>
    payload.add?.((entries: readonly SessionEntry[], ctx = current) => projectBranch(peer, entries, ctx)),
  );

  runtime.beforeRollover.push(async (ctx) => {
    const preparations: Preparation[] = [];
    const add = (prepare: Preparation): void => void preparations.push(prepare);
    pi.events.emit("pi-codex-conversion:context-window-preparation:v1", { protocol: 1, add });
    for (const prepare of preparations) await prepare(ctx);
  });
}
