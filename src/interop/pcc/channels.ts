import { pathToFileURL } from "node:url";
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionEntry,
} from "@earendil-works/pi-coding-agent";
import type { Rivals } from "../../host/ports.ts";
import type { PccAnswers } from "./answers.ts";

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
export function connectPcc(pi: ExtensionAPI, rivals: Rivals, answers: () => PccAnswers): void {
  let current: ExtensionContext | undefined;
  let joining: Promise<void> | undefined;

  const answer = (channel: string, handler: (payload: Payload) => unknown): void =>
    void pi.events.on(channel, (payload) =>
      (payload as Payload | null | undefined)?.protocol === 1 && !rivals.holdWindows()
        ? handler(payload as Payload)
        : undefined,
    );

  pi.on("session_start", (_event, ctx) => {
    current = ctx;
    const importer = rivals.holdWindows() ? undefined : loadedPcc(pi);
    if (importer) joining ??= answers().join(importer, ctx);
    return joining;
  });

  answer("pi-notes-compaction:owner:v1", (payload) => {
    const ctx = payload.ctx ?? current;
    const { owner, isActive } = answers().owner(ctx);
    payload.projection?.(owner);
    if (isActive) payload.reply?.(owner);
    // A PCC that has registered no tool or command shows itself only here.
    if (current) joining ??= answers().join(import.meta.url, current);
  });
  answer("pi-notes-compaction:custom-turn-admission:v1", (payload) => {
    if (payload.ctx) payload.preparation ??= answers().prepareTurn(payload.ctx);
  });
  answer("pi-codex-conversion:compaction-preparation:v1", (payload) =>
    payload.add?.((event: SessionBeforeCompactEvent, ctx: ExtensionContext) => answers().beforeCompact(event, ctx)),
  );
  answer("pi-codex-conversion:context-branch-projection:v1", (payload) =>
    payload.add?.((entries: readonly SessionEntry[], ctx = current) => answers().projectBranch(entries, ctx)),
  );
}

export async function prepareRollover(pi: ExtensionAPI, ctx: ExtensionContext): Promise<void> {
  const preparations: Preparation[] = [];
  const add = (prepare: Preparation): void => void preparations.push(prepare);
  pi.events.emit("pi-codex-conversion:context-window-preparation:v1", { protocol: 1, add });
  for (const prepare of preparations) await prepare(ctx);
}
