import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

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

const notYetLoaded: (() => unknown)[] = [];

/**
 * A module of ours that Pi's start does not wait for. Give it `() => require(...)`, never `import()`: renderers and
 * other extensions need an answer at once, and Pi's loader hands the second of two `import()`s a half-loaded module
 * when they share one.
 */
export function deferred<Module>(load: () => Module): () => Module {
  const module = lazily(load);
  notYetLoaded.push(module);
  return module;
}

/**
 * Runs work after a delay, in place of any that is still waiting. It neither keeps Pi alive nor outlives the session.
 * A failure is dropped, since from a timer it would end Pi: give it only work that is done again when it is needed.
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
 * Loads the deferred modules while Pi is waiting anyway, with a pause after each. So no first use is slow, and a
 * running session does not depend on files that an update or a removal of the package may change.
 */
export function loadAhead(pi: ExtensionAPI): void {
  const later = backgroundTimer(pi);
  const loadNext = (): void => {
    if (notYetLoaded.length === 0) return;
    later(0, loadNext);
    notYetLoaded.shift()?.();
  };
  pi.on("session_start", () => later(AFTER_START_MS, loadNext));
}
