import type { Parts } from "../parts.ts";

export function succeedPredecessors(_parts: Parts): void {}
