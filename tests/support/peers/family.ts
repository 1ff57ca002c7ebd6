// A stand-in for Shepherdr: it links Pis that run in this process, and saves the entries that Shepherdr saves.
import { serviceOf, startWithNeighbour } from "./neighbour.ts";

export const startAgent = (options = {}) =>
  startWithNeighbour({ ...options, settings: { shareSubagentContext: true, ...options.settings } });

export const threadOf = (pi) => pi.session.sessionManager.getSessionId();
export const routingTo = (file) => ({ transport: "shepherdr", parent: `${file}.shepherdr-context.json` });

export function linkChild(parent, child, changes = {}) {
  const { sessionId, agentName } = serviceOf(child).describe();
  const link = { threadId: threadOf(child), sessionId, agentName, machine: "local", sessionFile: child.file };
  parent.neighbour.api.appendEntry("herdr-context-child", { ...link, ...changes });
}

/** With `byThread`, the child is named after its session id. */
export async function spawn(parent, { byThread = false, link = {} } = {}) {
  const child = await startAgent();
  const naming = byThread ? { threadId: threadOf(child) } : { name: "worker" };
  const { binding, adopt } = await serviceOf(parent).createChild({ ...naming, routing: routingTo(parent.file) });
  await serviceOf(child).bind(JSON.parse(JSON.stringify(binding)));
  await adopt();
  linkChild(parent, child, link);
  return Object.assign(child, { name: binding.agentName });
}

/** Gives each Pi a router that passes JSON, as a socket would. Take a Pi out of `live` to make it unreachable. */
export function connect(...agents) {
  const network = { live: new Set(agents), requests: [] };
  const overWire = (value) => JSON.parse(JSON.stringify(value));
  const router = async (_ctx, request) => {
    network.requests.push(request);
    const target = [...network.live].find((pi) => serviceOf(pi).describe().agentName === request.agentName);
    if (!target) throw new Error("connect ECONNREFUSED");
    return overWire(await serviceOf(target).execute(overWire(request)));
  };
  for (const pi of agents) pi.neighbour.sharing.service.registerRouter(router);
  return network;
}

/** Attaches `target` to `controller` as /root/peer; the target knows its controller as /root/boss. */
export function attach(controller, target, route = {}) {
  const [own, other] = [serviceOf(controller), serviceOf(target)];
  for (const service of [own, other]) service.retainAttachmentIdentity();
  const context = {
    controller: own.inspectAttachment(false),
    target: other.inspectAttachment(false),
    alias: "/root/peer",
    controllerAlias: "/root/boss",
    controllerFile: controller.file,
    controllerNotes: own.exportAttachmentNotes(),
    targetNotes: other.exportAttachmentNotes(),
  };
  const plan = { controllerSessionId: threadOf(controller), targetSessionId: threadOf(target), context };
  const saved = { plan, machine: "local", sessionFile: target.file, phase: "ready", ...route };
  controller.neighbour.api.appendEntry("shepherdr-attachment-route", saved);
  target.neighbour.api.appendEntry("shepherdr-attachment-owner", plan);
  return saved;
}
