import type { Parts } from "../parts.ts";

export function connectPeers(_parts: Parts): void {}
