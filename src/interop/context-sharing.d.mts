import type { AgentToolResult, ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

export const SHARING_REQUEST_CHANNEL: string;
export const SHARING_AVAILABLE_CHANNEL: string;

/** A place in a family, before a session takes it. */
export interface AgentBinding {
  protocol: 1;
  /** The family: the Pi session id of its root. */
  sessionId: string;
  agentName: string;
  /** The name under `/root` of an agent that is called `/<Pi session id>`. */
  storageAgentName?: string;
  parentAgentName?: string;
  storage?: "session" | "remote";
  accountScope?: string;
  backendUrl?: string;
  /** The router's own data, saved as it is given. */
  routing?: unknown;
}

export interface AgentIdentity extends AgentBinding {
  /** The agent's own Pi session id. */
  threadId: string;
}

/** A call of `notes` or `history`, with long action names and absolute paths. */
export interface SharedQuery {
  namespace: "notes" | "history";
  params: Record<string, unknown>;
}

export interface SharedRequest extends SharedQuery {
  sessionId: string;
  agentName: string;
  /** Never accepted. */
  encryptedArguments?: unknown;
}

export type SharedResult = AgentToolResult<unknown>;

/** Takes a request to the agent that it names, and has that agent's service execute it. */
export type ContextRouter = (
  ctx: ExtensionContext,
  request: SharedRequest,
  signal?: AbortSignal,
) => Promise<SharedResult>;

export interface NotesSnapshot {
  protocol: 1;
  timestamp: number;
  files: { path: string; text: string; createdAt: number; updatedAt: number; operation?: string }[];
}

/** Stands for notes that a provider holds. */
export interface RemoteNotesReference {
  protocol: 1;
  storage: "remote";
  timestamp: number;
  identity: AgentIdentity;
  baseUrl: string;
}

export type AttachedNotes = NotesSnapshot | RemoteNotesReference;

export interface BindOptions {
  /** For a child that was forked from its parent: the last entry that is not its own. */
  fork?: { lastInheritedEntryId: string | null };
}

/** docs/integration.md describes each method. */
export interface ContextSharingService {
  protocol: 1;
  canCreateChild(ctx: ExtensionContext): boolean;
  describe(ctx: ExtensionContext): AgentIdentity | undefined;
  verify(ctx: ExtensionContext): Promise<void>;
  createChild(
    ctx: ExtensionContext,
    options: { name?: string; threadId?: string; routing?: unknown },
  ): Promise<{ binding: AgentBinding; adopt(): Promise<void> }>;
  bind(ctx: ExtensionContext, binding: AgentBinding, options?: BindOptions): Promise<AgentIdentity>;
  execute(ctx: ExtensionContext, request: SharedRequest, signal?: AbortSignal): Promise<SharedResult>;
  registerRouter(router: ContextRouter): () => void;

  inspectAttachment(ctx: ExtensionContext, standalone?: boolean): AgentIdentity;
  retainAttachmentIdentity(ctx: ExtensionContext): void;
  exportAttachmentNotes(ctx: ExtensionContext): NotesSnapshot;
  validateAttachmentNotes(notes: unknown, identity: AgentIdentity): void;
  parseAttachmentNotes(entries: readonly SessionEntry[], identity: AgentIdentity): NotesSnapshot;
  readAttachmentNotes(snapshot: unknown, params: Record<string, unknown>): SharedResult;
  verifyAttachmentAccess(ctx: ExtensionContext, notes: AttachedNotes): Promise<void>;
  executeRemoteAttachment(
    ctx: ExtensionContext,
    reference: RemoteNotesReference,
    request: SharedQuery,
    signal?: AbortSignal,
  ): Promise<SharedResult>;
}

/** Works whichever extension loads first: read `service` when you need it, not once at load. */
export function connectNotesContextSharing(pi: Pick<ExtensionAPI, "events">): {
  readonly service: ContextSharingService | undefined;
  dispose(): void;
};
