import type { SessionEntry } from "../../events/pi-types.ts";
import type { Translator } from "../../projections/session/branch.ts";

/** OMP's `/clear` empties the context and stays on the branch. */
export function isClear(entry: SessionEntry): boolean {
  return (entry.type as string) === "reset_boundary";
}

export const translateClear: Translator = (entry, branch) => {
  if (isClear(entry)) branch.markCleared();
  return undefined;
};
