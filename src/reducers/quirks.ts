import type { EventOf } from "../events/schema.ts";

/** What one model's server has shown, by a refusal, that it demands. */
export interface Quirks {
  thinking?: true;
  alternation?: true;
  /** The most that a request may hold. */
  bytes?: number;
  images?: number;
}

export function reduceQuirks(byModel: Map<string, Quirks>, { model, cause, limit }: EventOf<"refused">): void {
  // The refusal of one image says nothing of the next.
  if (cause !== "picture") byModel.set(model, { ...byModel.get(model), [cause]: limit ?? true });
}
