import { connectNotesContextSharing } from "../../../src/interop/context-sharing.mjs";
import { startPi } from "../harness.ts";

/** Starts Pi with a second extension beside the package. `pi.neighbour` is that extension's `api`, `ctx` and `sharing`. */
export async function startWithNeighbour({ first = false, setUp = undefined, ...options } = {}) {
  const neighbour = {};
  const factory = (api) => {
    Object.assign(neighbour, { api, sharing: connectNotesContextSharing(api) });
    api.on("session_start", (_event, ctx) => Object.assign(neighbour, { ctx }));
    setUp?.(api);
  };
  const side = first ? "before" : "after";
  const pi = await startPi({ ...options, [side]: [factory, ...(options[side] ?? [])] });
  return Object.assign(pi, { neighbour });
}

/** The sharing service's methods, each called with that Pi's context. */
export function serviceOf({ neighbour }) {
  return new Proxy(
    {},
    {
      get:
        (_target, method) =>
        (...args) =>
          neighbour.sharing.service[method](neighbour.ctx, ...args),
    },
  );
}

export const read = (pi, path) => pi.use("notes", { action: "read", path });
export const write = (pi, path, text, action = "write") => pi.use("notes", { action, path, text });
