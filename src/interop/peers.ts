import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { LEDGER_TYPE } from "../events/names.ts";
import { walkBack } from "../host/blank.ts";
import { type Lazy, lazily } from "../host/lazily.ts";
import type { Peers, Report, Rivals, WindowHooks } from "../host/ports.ts";
import { IS_FULL_HOST } from "../pi.ts";
import type { Sources } from "../tools/answers.ts";
import type { ToolCalls } from "../tools/calls.ts";
import { SHARING_AVAILABLE_CHANNEL, SHARING_REQUEST_CHANNEL } from "./context-sharing.mjs";
import type * as Interop from "./deferred.ts";
import { connectPcc, prepareRollover } from "./pcc/channels.ts";
import type { ServesToScripts } from "./pcc/code-mode.ts";
import type { Peer } from "./sharing/peer.ts";

/** Stands for an object that is made when someone first looks at it. */
function standIn(make: () => object): object {
  const target = {};
  const fill = lazily(() => Object.assign(target, make()));
  // Any operation on a proxy first looks up its trap. That fills the target and finds none, so the target is used.
  return new Proxy(target, new Proxy({}, { get: () => void fill() }));
}

function mayBeLink(entry: SessionEntry): boolean {
  return entry.type === "custom" && entry.customType !== LEDGER_TYPE;
}

/** Other agents' notes and history, and everything to do with Pi Codex Conversion. A limited host has neither. */
export class PeerLinks implements Peers, Sources {
  readonly report: Report = (ctx) => (this.#rivals.holdWindows() ? [] : this.#interop().peerReport(this.#peer(), ctx));
  readonly notes: Sources["notes"] = async (request, call) =>
    IS_FULL_HOST ? this.#interop().answerNotes(this.#peer(), request, call) : undefined;
  readonly history: Sources["history"] = async (request, call) =>
    IS_FULL_HOST ? this.#interop().answerHistory(this.#peer(), request, call) : undefined;
  readonly #pi: ExtensionAPI;
  readonly #rivals: Rivals;
  readonly #interop: () => typeof Interop;
  readonly #peer: Lazy<Peer>;
  #servesToScripts: ServesToScripts | undefined;
  /** The leaf at which the session was last seen to hold nothing that may be a link. */
  #unlinkedAt: string | null = null;

  constructor(pi: ExtensionAPI, rivals: Rivals, interop: () => typeof Interop, makePeer: () => Peer) {
    this.#pi = pi;
    this.#rivals = rivals;
    this.#interop = interop;
    this.#peer = lazily(makePeer);
  }

  connect(tools: ToolCalls, windows: WindowHooks): void {
    const pi = this.#pi;
    this.#offerSharing();
    pi.on("session_tree", () => {
      this.#unlinkedAt = null;
      this.#peer.ifMade()?.links.forget();
    });
    pi.on("before_agent_start", (event, ctx) => {
      if (this.exist(ctx)) this.#interop().introduceChild(this.#peer(), event, ctx);
    });
    this.#servesToScripts = connectPcc(pi, {
      rivals: this.#rivals,
      interop: this.#interop,
      peer: this.#peer,
      tools,
      windows,
    });
  }

  exist(ctx: ExtensionContext): boolean {
    return IS_FULL_HOST && this.#mayExist(ctx) && this.#peer().links.read(ctx).count > 0;
  }

  serveToScripts(ctx: ExtensionContext, tool: string): boolean {
    return this.#servesToScripts?.(ctx, tool) === true;
  }

  prepareRollover(ctx: ExtensionContext): Promise<void> {
    return prepareRollover(this.#pi, ctx);
  }

  /** Links to agents are other packages' entries. Most sessions have none, and need not load their reader. */
  #mayExist({ sessionManager: session }: ExtensionContext): boolean {
    if (this.#peer.ifMade()) return true;
    const known = this.#unlinkedAt;
    const unchanged = known && walkBack(session, (entry) => entry.id === known || mayBeLink(entry)).stop?.id === known;
    if (!unchanged && session.getEntries().some(mayBeLink)) return true;
    this.#unlinkedAt = session.getLeafId();
    return false;
  }

  #offerSharing(): void {
    const { events } = this.#pi;
    // The first offer is made at every start, and seldom has a listener.
    const service = standIn(() => this.#interop().sharingService(this.#peer()));
    const offer = (): void => {
      if (!this.#rivals.holdWindows()) events.emit(SHARING_AVAILABLE_CHANNEL, service);
    };
    events.on(SHARING_REQUEST_CHANNEL, offer);
    offer();
    this.#pi.on("session_start", () => {
      // Only now can we see that pi-notes-compaction is installed. Have it offer again, so that its offer wins.
      if (this.#rivals.holdWindows()) events.emit(SHARING_REQUEST_CHANNEL, { protocol: 1 });
    });
  }
}
