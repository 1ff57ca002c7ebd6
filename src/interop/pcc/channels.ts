import { pathToFileURL } from "node:url";
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionEntry,
} from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../host/config-file.ts";
import { deferred } from "../../host/lazily.ts";
import type { Parts } from "../../parts.ts";
import type { Peer } from "../sharing/peer.ts";
import type * as CodeMode from "./code-mode.ts";
import type * as Owning from "./owner.ts";

const owning = deferred<typeof Owning>(() => require("./owner.ts"));
const codeMode = deferred<typeof CodeMode>(() => require("./code-mode.ts"));

const PACKAGE_FOLDER = /[\\/]pi-codex-conversion[\\/]/;

interface Payload {
  protocol: 1;
  ctx?: ExtensionContext;
  projection?(owner: object): void;
  reply?(owner: object): void;
  add?(handler: unknown): void;
  preparation?: Promise<void>;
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
export function connectPcc(parts: Parts, peer: () => Peer): void {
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
    const { pcc } = peer();
    await pcc.load(importer);
    if (!pcc.codeMode) return;
    try {
      codeMode().offerToCodeMode(parts, pcc.codeMode, () => ctx);
    } catch (error) {
      pcc.codeMode = undefined;
      pcc.problem = messageOf(error);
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
    const owner = owning().ownerFor(peer(), ctx);
    payload.projection?.(owner);
    if (runtime.allowsNotes(ctx?.model)) payload.reply?.(owner);
    // A PCC that has registered no tool or command shows itself only here.
    if (current) joining ??= join(import.meta.url, current);
  });
  answer("pi-notes-compaction:custom-turn-admission:v1", (payload) => {
    if (payload.ctx) payload.preparation ??= idle().prepareTurn(payload.ctx);
  });
  answer("pi-codex-conversion:compaction-preparation:v1", (payload) =>
    payload.add?.((event: SessionBeforeCompactEvent, ctx: ExtensionContext) => windows().beforeCompact(event, ctx)),
  );
  answer("pi-codex-conversion:context-branch-projection:v1", (payload) =>
    payload.add?.((entries: readonly SessionEntry[], ctx = current) => owning().projectBranch(peer(), entries, ctx)),
  );

  runtime.beforeRollover.push(async (ctx) => {
    const preparations: Preparation[] = [];
    const add = (prepare: Preparation): void => void preparations.push(prepare);
    pi.events.emit("pi-codex-conversion:context-window-preparation:v1", { protocol: 1, add });
    for (const prepare of preparations) await prepare(ctx);
  });
}
