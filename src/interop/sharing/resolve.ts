import { isJsonObject } from "../../host/config-file.ts";
import { ROOT_AGENT } from "../../projections/recall/notes.ts";
import type { AgentIdentity } from "../context-sharing.mjs";
import { isNamed, isWithin, parentName, treeName } from "./identity.ts";
import type { Attachment, ChildLink, Links } from "./links.ts";
import { MissingSession, openSavedAgent, type SavedAgent } from "./saved-agent.ts";

const PARENT_SUFFIX = ".shepherdr-context.json";
/** Aliases can lengthen a name at every step, so a loop need never repeat itself exactly. */
const MAX_HOPS = 32;

/** An agent's saved session, or the attachment whose retained notes are all there is, and why. */
export type Found = { agent: SavedAgent } | { attachment: Attachment; why: string };

interface Search {
  name: string;
  /** The steps so far, as "thread name". */
  trail: readonly string[];
  signal: AbortSignal | undefined;
  /** Set once the search has entered a child, from where there is no need to look upwards. */
  descending?: boolean;
  /** The child that the search came up from. */
  from?: string;
}

type Place = { links: Links; agent?: SavedAgent };

/** The file must be the session that the link means, not merely one at the same path. */
async function follow(
  name: string,
  file: string | undefined,
  isMeant: (identity: AgentIdentity) => boolean,
  search: Search,
): Promise<Found | undefined> {
  const agent = await openSavedAgent(name, file, search.signal);
  if (!isMeant(agent.links.identity))
    throw new Error(`The saved session linked as ${name} has the identity of another agent, so it was not read.`);
  return resolve({ links: agent.links, agent }, search);
}

function sameAgent(meant: Pick<AgentIdentity, "threadId" | "sessionId" | "agentName">) {
  return (found: AgentIdentity): boolean =>
    found.threadId === meant.threadId && found.sessionId === meant.sessionId && isNamed(found, meant.agentName);
}

async function viaAttachment(attachment: Attachment, search: Search): Promise<Found | undefined> {
  const { alias, identity, file, detached } = attachment;
  const below = isWithin(search.name, alias) ? search.name.slice(alias.length) : "";
  if (detached && below) throw new Error(`The agent ${alias} is detached, so the agents under it cannot be read.`);
  if (detached) return { attachment, why: `The agent ${alias} is detached.` };
  const onward = { ...search, name: treeName(identity) + below, descending: true };
  try {
    return await follow(alias, file, sameAgent(identity), onward);
  } catch (error) {
    if (below || !(error instanceof MissingSession)) throw error;
    return { attachment, why: error.message };
  }
}

function viaChild(child: ChildLink, search: Search): Promise<Found | undefined> {
  const file = child.machine === "local" ? child.sessionFile : undefined;
  return follow(child.agentName, file, sameAgent(child), { ...search, descending: true });
}

/**
 * A session id says nothing of where its agent is, so each child is tried, and then the parent. A child that is gone
 * or damaged only ends its own line; the damage is reported if no other line leads to the agent.
 */
async function viaAnyRelative(links: Links, search: Search): Promise<Found | undefined> {
  const errors: unknown[] = [];
  for (const child of links.children.filter(({ threadId }) => threadId !== search.from)) {
    const found = await viaChild(child, search).catch((error) => {
      if (search.signal?.aborted) throw error;
      if (!(error instanceof MissingSession)) errors.push(error);
    });
    if (found) return found;
  }
  const found = await viaParent(links, search);
  if (!found && errors.length > 0) throw errors[0];
  return found;
}

function viaParent({ identity }: Links, search: Search): Promise<Found | undefined> | undefined {
  const { routing, sessionId, threadId } = identity;
  const isOwnLine = isWithin(search.name, treeName(identity));
  if (search.descending || isOwnLine || !isJsonObject(routing) || routing.transport !== "shepherdr") return undefined;
  const { parent } = routing;
  const file =
    typeof parent === "string" && parent.endsWith(PARENT_SUFFIX) ? parent.slice(0, -PARENT_SUFFIX.length) : "";
  const name = parentName(identity);
  const isParent = (found: AgentIdentity): boolean => found.sessionId === sessionId && isNamed(found, name);
  return follow(name, file, isParent, { ...search, from: threadId });
}

async function resolve({ links, agent }: Place, arriving: Search): Promise<Found | undefined> {
  const { name, trail } = arriving;
  if (agent && isNamed(links.identity, name)) return { agent };
  const step = `${links.identity.threadId} ${name}`;
  if (trail.includes(step) || trail.length > MAX_HOPS)
    throw new Error("The saved links to this agent form a cycle, so it cannot be read.");
  const search = { ...arriving, trail: [...trail, step] };

  const attachment = links.attachments.find(
    ({ alias, identity }) => isWithin(name, alias) || name === `/${identity.threadId}`,
  );
  if (attachment) return viaAttachment(attachment, search);
  const child = links.children.find(
    ({ agentName, storageAgentName = agentName, threadId }) =>
      [agentName, storageAgentName, `/${threadId}`].some((each) => isWithin(name, each)) && threadId !== search.from,
  );
  if (child) return viaChild(child, search);
  // A link to a child that is called by its session id need not give its place under /root.
  const mayBeBelow =
    !isWithin(name, ROOT_AGENT) || links.children.some((each) => !isWithin(each.agentName, ROOT_AGENT));
  return mayBeBelow ? viaAnyRelative(links, search) : viaParent(links, search);
}

/**
 * Follows saved links from this session to another agent. The name only chooses among links; every file that is opened
 * is named by one. Undefined when no link leads there.
 */
export function findAgent(links: Links, name: string, signal: AbortSignal | undefined): Promise<Found | undefined> {
  return resolve({ links }, { name, trail: [], signal });
}
