import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { tell } from "./tell.ts";

/** By then Pi has drawn its screen, or sent its first request, and is waiting for the user or the model. */
export const AFTER_START_MS = 250;

export interface Lazy<Value> {
  (): Value;
  /** Undefined until something has needed the value. */
  ifMade(): Value | undefined;
}

export function lazily<Value>(make: () => Value): Lazy<Value> {
  let value: Value | undefined;
  return Object.assign(() => (value ??= make()), { ifMade: () => value });
}

/** Stands for an object that is made when one of its methods is first called. */
export function onDemand<Methods extends object>(make: () => Methods): Methods {
  const made = lazily(make);
  const method =
    (name: string | symbol) =>
    (...args: unknown[]): unknown =>
      Reflect.apply(Reflect.get(made(), name) as () => unknown, made(), args);
  return new Proxy({} as Methods, { get: (_target, name) => method(name) });
}

const notYetLoaded: (() => unknown)[] = [];
/** Pi's loader keeps the half-loaded modules of a failed load, so nothing that loads after one can be trusted. */
let loadFailure: Error | undefined;

function loadOrFail<Module>(load: () => Module): Module {
  if (loadFailure) throw loadFailure;
  try {
    return load();
  } catch (cause) {
    const why = String(cause).split("\n", 1)[0];
    loadFailure = new Error(`The package could not load (${why}). Repair or reinstall it, then run /reload.`, {
      cause,
    });
    throw loadFailure;
  }
}

/**
 * A module of ours that Pi's start does not wait for. Give it `() => require(...)`, never `import()`: renderers and
 * other extensions need an answer at once, and Pi's loader hands the second of two `import()`s a half-loaded module
 * when they share one.
 */
export function deferred<Module>(load: () => Module): () => Module {
  const module = lazily(() => loadOrFail(load));
  notYetLoaded.push(module);
  return module;
}

/**
 * Runs work after a delay, in place of any that is still waiting. It neither keeps Pi alive nor outlives the session.
 * Errors are dropped, since one thrown from a timer would end Pi. Give it only work whose failure shows elsewhere.
 */
export function backgroundTimer(pi: ExtensionAPI): (delayMs: number, work: () => unknown) => void {
  let timer: NodeJS.Timeout | undefined;
  pi.on("session_shutdown", () => clearTimeout(timer));
  return (delayMs, work) => {
    clearTimeout(timer);
    const run = async (): Promise<unknown> => work();
    timer = setTimeout(() => run().catch(() => {}), delayMs).unref();
  };
}

/**
 * Loads the deferred modules while Pi is waiting anyway, with a pause after each. So no first use is slow, and an update
 * of the package does not mix its new modules with a running session's old ones.
 */
export function loadAhead(pi: ExtensionAPI): void {
  const later = backgroundTimer(pi);
  const loadNext = (ctx: ExtensionContext): void => {
    try {
      notYetLoaded.shift()?.();
      if (notYetLoaded.length > 0) later(0, () => loadNext(ctx));
    } catch (error) {
      tell(ctx, (error as Error).message, "error");
    }
  };
  pi.on("session_start", (_event, ctx) => later(AFTER_START_MS, () => loadNext(ctx)));
}
