import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { LEDGER_TYPE } from "../events/names.ts";
import { type Lazy, lazily } from "../host/lazily.ts";
import type { Peers, Report, Rivals } from "../host/ports.ts";
import { IS_FULL_HOST } from "../pi.ts";
import type { Sources } from "../tools/answers.ts";
import { SHARING_AVAILABLE_CHANNEL, SHARING_REQUEST_CHANNEL } from "./context-sharing.mjs";
import { connectPcc, prepareRollover } from "./pcc/channels.ts";
import type { PeerServices } from "./peer-services.ts";

/** Stands for an object that is made when someone first looks at it. */
function standIn(make: () => object): object {
  const target = {};
  const fill = lazily(() => Object.assign(target, make()));
  // Every operation first asks the handler for its trap. It gets none, and goes on to the filled target.
  return new Proxy(target, new Proxy({}, { get: () => void fill() }));
}

function mayBeLink(entry: SessionEntry): boolean {
  return entry.type === "custom" && entry.customType !== LEDGER_TYPE;
}

/** Other agents' notes and history, and everything to do with Pi Codex Conversion. A limited host has neither. */
export class PeerLinks implements Peers, Sources {
  readonly report: Report = (ctx) => (this.#rivals.holdWindows() ? [] : this.#services().report(ctx));
  readonly notes: Sources["notes"] = async (request, call) =>
    IS_FULL_HOST ? this.#services().notes(request, call) : undefined;
  readonly history: Sources["history"] = async (request, call) =>
    IS_FULL_HOST ? this.#services().history(request, call) : undefined;
  readonly #pi: ExtensionAPI;
  readonly #rivals: Rivals;
  readonly #services: Lazy<PeerServices>;
  /** The leaf at which the session was last seen to hold nothing that may be a link. */
  #unlinkedAt: string | null = null;

  constructor(pi: ExtensionAPI, rivals: Rivals, makeServices: () => PeerServices) {
    this.#pi = pi;
    this.#rivals = rivals;
    this.#services = lazily(makeServices);
  }

  connect(): void {
    const pi = this.#pi;
    this.#offerSharing();
    pi.on("session_tree", () => {
      this.#unlinkedAt = null;
      this.#services.ifMade()?.forgetLinks();
    });
    pi.on("before_agent_start", (event, ctx) => {
      if (this.exist(ctx)) this.#services().introduce(event, ctx);
    });
    connectPcc(pi, this.#rivals, () => this.#services().pcc);
  }

  exist(ctx: ExtensionContext): boolean {
    return IS_FULL_HOST && this.#mayExist(ctx) && this.#services().hasLinks(ctx);
  }

  serveToScripts(ctx: ExtensionContext, tool: string): boolean {
    return this.#services.ifMade()?.pcc.servesToScripts(ctx, tool) === true;
  }

  prepareRollover(ctx: ExtensionContext): Promise<void> {
    return prepareRollover(this.#pi, ctx);
  }

  /** Links are other packages' entries. Most sessions have none, and need not load the code that reads them. */
  #mayExist({ sessionManager: session }: ExtensionContext): boolean {
    if (this.#services.ifMade()) return true;
    let entry = this.#unlinkedAt ? session.getLeafEntry() : undefined;
    while (entry && entry.id !== this.#unlinkedAt && !mayBeLink(entry)) entry = session.getEntry(entry.parentId ?? "");
    if (entry?.id !== this.#unlinkedAt && session.getEntries().some(mayBeLink)) return true;
    this.#unlinkedAt = session.getLeafId();
    return false;
  }

  #offerSharing(): void {
    const { events } = this.#pi;
    // The first offer is made at every start, and seldom has a listener.
    const service = standIn(() => this.#services().sharing());
    const offer = (): void => {
      if (!this.#rivals.holdWindows()) events.emit(SHARING_AVAILABLE_CHANNEL, service);
    };
    events.on(SHARING_REQUEST_CHANNEL, offer);
    offer();
    this.#pi.on("session_start", () => {
      // That pi-notes-compaction is installed shows only now. Its own offer has to be the last that others hear.
      if (this.#rivals.holdWindows()) events.emit(SHARING_REQUEST_CHANNEL, { protocol: 1 });
    });
  }
}
