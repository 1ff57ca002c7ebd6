import { pathToFileURL } from "node:url";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Rivals, WindowHooks } from "../../host/ports.ts";
import type { ToolCalls } from "../../tools/calls.ts";
import type * as Interop from "../deferred.ts";
import type { Peer } from "../sharing/peer.ts";
import type { ServesToScripts } from "./code-mode.ts";

const PACKAGE_FOLDER = /[\\/]pi-codex-conversion[\\/]/;

interface Payload {
  protocol: 1;
  ctx?: ExtensionContext;
  projection?(owner: object): void;
  reply?(owner: object): void;
  add?(handler: unknown): void;
  preparation?: Promise<void>;
}

interface PccNeeds {
  rivals: Rivals;
  interop(): typeof Interop;
  peer(): Peer;
  tools: ToolCalls;
  windows: WindowHooks;
}

type Preparation = (ctx: ExtensionContext) => unknown;

/** The URL of the PCC that Pi has loaded. It need not be installed anywhere that this package can import from. */
function loadedPcc(pi: ExtensionAPI): string | undefined {
  const path = [...pi.getAllTools(), ...pi.getCommands().filter(({ source }) => source === "extension")]
    .map(({ sourceInfo }) => sourceInfo.path)
    .find((each) => PACKAGE_FOLDER.test(each));
  return path && pathToFileURL(path).href;
}

/** Answers Pi Codex Conversion on the event bus, and joins its Code Mode once it is seen. */
export function connectPcc(pi: ExtensionAPI, { rivals, interop, peer, tools, windows }: PccNeeds): ServesToScripts {
  let current: ExtensionContext | undefined;
  let joining: Promise<void> | undefined;
  let serves: ServesToScripts | undefined;
  const join = async (importer: string, ctx: ExtensionContext): Promise<void> => {
    serves = await interop().joinCodeMode(peer(), tools, importer, ctx);
  };

  const answer = (channel: string, handler: (payload: Payload) => unknown): void =>
    void pi.events.on(channel, (payload) =>
      (payload as Payload | null | undefined)?.protocol === 1 && !rivals.holdWindows()
        ? handler(payload as Payload)
        : undefined,
    );

  pi.on("session_start", (_event, ctx) => {
    current = ctx;
    const importer = rivals.holdWindows() ? undefined : loadedPcc(pi);
    if (importer) joining ??= join(importer, ctx);
    return joining;
  });

  answer("pi-notes-compaction:owner:v1", (payload) => {
    const ctx = payload.ctx ?? current;
    const owner = interop().ownerFor(peer(), ctx);
    payload.projection?.(owner);
    if (peer().offers.allowsNotes(ctx?.model)) payload.reply?.(owner);
    // A PCC that has registered no tool or command shows itself only here.
    if (current) joining ??= join(import.meta.url, current);
  });
  answer("pi-notes-compaction:custom-turn-admission:v1", (payload) => {
    if (payload.ctx) payload.preparation ??= windows.prepareTurn(payload.ctx);
  });
  answer("pi-codex-conversion:compaction-preparation:v1", (payload) => payload.add?.(windows.beforeCompact));
  answer("pi-codex-conversion:context-branch-projection:v1", (payload) =>
    payload.add?.((entries: readonly SessionEntry[], ctx = current) => interop().projectBranch(peer(), entries, ctx)),
  );
  return (ctx, tool) => serves?.(ctx, tool) === true;
}

/** Lets PCC prepare before a window is left behind. */
export async function prepareRollover(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const preparations: Preparation[] = [];
  const add = (prepare: Preparation): void => void preparations.push(prepare);
  pi.events.emit("pi-codex-conversion:context-window-preparation:v1", { protocol: 1, add });
  for (const prepare of preparations) await prepare(ctx);
}
