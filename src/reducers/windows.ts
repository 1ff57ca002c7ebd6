import type { EventOf } from "../events/schema.ts";

export interface Window {
  id: string;
  /** The position of its first entry. */
  position: number;
}

/** Empty until the first rollover, which also fixes the first window's id so that a fork keeps it. */
export function reduceWindows(windows: Window[], event: EventOf<"rolled_over">, position: number): void {
  if (windows.length === 0) windows.push({ id: event.previousWindowId, position: 0 });
  windows.push({ id: event.windowId, position });
}

export function nameFirstWindow(windows: Window[], event: EventOf<"window_named">): void {
  if (windows.length === 0) windows.push({ id: event.windowId, position: 0 });
}
