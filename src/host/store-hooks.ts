import type { Store } from "../store/store.ts";
import type { Runtime } from "./runtime.ts";

export function connectStore(_runtime: Runtime): Store {
  const unbuilt = (): Promise<never> => Promise.reject(new Error("the store is not built yet"));
  return {
    counts: unbuilt,
    missingSessions: unbuilt,
    prune: unbuilt,
    cachedResponses: unbuilt,
    cacheResponse: unbuilt,
  };
}
