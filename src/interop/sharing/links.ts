import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Static } from "@sinclair/typebox";
import { oneOf, Type, Value } from "../../events/typebox.ts";
import { walkBack } from "../../host/blank.ts";
import type { AgentIdentity, ContextRouter } from "../context-sharing.mjs";
import { AgentName, IDENTITY_ENTRY, Identity, isIdentity, isRoot, rootIdentity } from "./identity.ts";

/** Says that a session has cached remote replies. A fork inherits it, and with it the use of that cache. */
export const CACHE_ENTRY = "notes-compaction:cache:v1";

const text = Type.String();
const anything = Type.Optional(Type.Unknown());

const Child = Type.Object({
  threadId: text,
  sessionId: text,
  agentName: AgentName,
  storageAgentName: Type.Optional(AgentName),
  machine: text,
  sessionFile: Type.Optional(text),
});

const Plan = Type.Object({
  controllerSessionId: text,
  targetSessionId: text,
  context: Type.Object({
    controller: Identity,
    target: Identity,
    alias: AgentName,
    controllerAlias: AgentName,
    controllerFile: Type.Optional(text),
    controllerNotes: anything,
    targetNotes: anything,
  }),
});

const Route = Type.Object({
  plan: Plan,
  machine: text,
  sessionFile: Type.Optional(text),
  phase: oneOf("pending", "ready"),
  detached: Type.Optional(Type.Object({ context: anything })),
});

const Detachment = Type.Object({ plan: Plan, context: anything });
const Backend = Type.Object({ threadId: Type.Optional(text), backendUrl: text });
const Cache = Type.Object({ sessionId: text });

/** An agent of another family that this one knows by an alias. */
export interface Attachment {
  alias: string;
  identity: AgentIdentity;
  /** Undefined when the link gives no file on this machine. */
  file: string | undefined;
  detached: boolean;
  /** Its notes as they last were, unchecked. */
  retained: unknown;
}

export type ChildLink = Static<typeof Child>;

/** Who a session is, and whom it knows. These entries hold for the whole session, on whichever branch they lie. */
export class Links {
  identity: AgentIdentity;
  /** Whether the identity is in the session, rather than the default. */
  saved = false;
  readonly cacheSessions = new Set<string>();
  readonly #children = new Map<string, ChildLink>();
  readonly #targets = new Map<string, Attachment>();
  readonly #controllers = new Map<string, Attachment>();

  constructor(threadId: string, entries: readonly SessionEntry[]) {
    this.identity = rootIdentity(threadId);
    for (const entry of entries) this.add(entry);
  }

  /** A fork inherits its origin's entries, but not its family. */
  get children(): ChildLink[] {
    return [...this.#children.values()].filter((child) => child.sessionId === this.identity.sessionId);
  }

  get attachments(): Attachment[] {
    return [...this.#targets.values(), ...this.#controllers.values()];
  }

  /** Its parent, children and attachments. */
  get count(): number {
    return this.children.length + this.attachments.length + (isRoot(this.identity) ? 0 : 1);
  }

  add(entry: SessionEntry): void {
    if (entry.type !== "custom") return;
    const { customType: type, data } = entry;
    if (type === IDENTITY_ENTRY && isIdentity(data)) this.#identify(data);
    else if (type === "codex-context-backend" && Value.Check(Backend, data)) this.#pin(data);
    else if (type === CACHE_ENTRY && Value.Check(Cache, data)) this.cacheSessions.add(data.sessionId);
    else if (type === "herdr-context-child" && Value.Check(Child, data)) this.#children.set(data.agentName, data);
    else this.#addAttachment(type, data);
  }

  #addAttachment(type: string, data: unknown): void {
    if (type === "shepherdr-attachment-route" && Value.Check(Route, data)) this.#addTarget(data);
    else if (type === "shepherdr-attachment-owner" && Value.Check(Plan, data)) this.#addController(data);
    else if (type === "shepherdr-attachment-detached" && Value.Check(Detachment, data))
      this.#addController(data.plan, data);
  }

  #identify(identity: AgentIdentity): void {
    if (identity.threadId !== this.identity.threadId) return;
    const backendUrl = identity.backendUrl ?? this.identity.backendUrl;
    this.identity = { ...identity, ...(backendUrl && { backendUrl }) };
    this.saved = true;
  }

  #pin({ threadId = this.identity.threadId, backendUrl }: Static<typeof Backend>): void {
    if (threadId === this.identity.threadId) this.identity = { ...this.identity, backendUrl };
  }

  #addTarget({ plan, machine, sessionFile, phase, detached }: Static<typeof Route>): void {
    if (plan.controllerSessionId !== this.identity.threadId || phase !== "ready") return;
    const { alias, target, targetNotes } = plan.context;
    this.#targets.set(alias, {
      alias,
      identity: target as AgentIdentity,
      file: machine === "local" ? sessionFile : undefined,
      detached: detached !== undefined,
      retained: detached?.context ?? targetNotes,
    });
  }

  #addController(plan: Static<typeof Plan>, detached?: { context?: unknown }): void {
    if (plan.targetSessionId !== this.identity.threadId) return;
    const { controllerAlias: alias, controller, controllerFile, controllerNotes } = plan.context;
    this.#controllers.set(alias, {
      alias,
      identity: controller as AgentIdentity,
      file: controllerFile,
      detached: detached !== undefined,
      retained: detached?.context ?? controllerNotes,
    });
  }
}

/** The links of the live session. It reads the session once, and from then on only what was added. */
export class LiveLinks {
  #links: Links | undefined;
  #leafId: string | null = null;
  #router: ContextRouter | undefined;

  /** Carries requests to linked agents that are running. */
  get router(): ContextRouter | undefined {
    return this.#router;
  }

  /** Gives the function that takes the router away again. */
  registerRouter(router: ContextRouter): () => void {
    if (this.#router) throw new Error("A context router is already registered, and there can be only one.");
    this.#router = router;
    return () => {
      if (this.#router === router) this.#router = undefined;
    };
  }

  /** After a move in the tree, the entries that were added before it may lie on no path from the leaf. */
  forget(): void {
    this.#links = undefined;
  }

  read({ sessionManager: session }: Pick<ExtensionContext, "sessionManager">): Links {
    const known = this.#leafId;
    this.#leafId = session.getLeafId();
    if (this.#links?.identity.threadId === session.getSessionId()) {
      const { stop, passed } = walkBack(session, ({ id }) => id === known);
      if ((stop?.id ?? null) === known) {
        for (const each of passed.reverse()) this.#links.add(each);
        return this.#links;
      }
    }
    this.#links = new Links(session.getSessionId(), session.getEntries());
    return this.#links;
  }
}
