import type { SharedQuery } from "../context-sharing.mjs";

export function queryKey({ namespace, params }: SharedQuery): string {
  return JSON.stringify([namespace, Object.entries(params).sort(([a], [b]) => (a < b ? -1 : 1))]);
}
