// Pi loads this file, not the test runner, so a test steers it through `globalThis.pccStandIn`.
const SCOPE = Symbol("protected output scope");

export function registerCodeModeExtensionTools(pi, provider, { isActive }) {
  const announce = (tools) => pi.events.emit("stand-in:tools", tools);
  announce({ provider, isActive });
  return { refresh: () => globalThis.pccStandIn.refreshes++, unregister: () => announce(undefined) };
}

export const adaptToolForCodeMode = (tool, options) => ({ tool, options });

export const canDeliverProtectedOutput = () => globalThis.pccStandIn.canDeliver;

export const resolveActiveCodexProvider = async (ctx) => globalThis.pccStandIn.provider(ctx);

export const resolveProtectedOutputScope = (ctx) => ctx.sessionManager.getSessionId();

export function bindProtectedOutputScope(details, scope) {
  Object.defineProperty(details, SCOPE, { value: scope });
}

export const scopeOf = (details) => details?.[SCOPE];
