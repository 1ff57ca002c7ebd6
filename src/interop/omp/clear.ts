import type { Translator } from "../../projections/session/branch.ts";

/** OMP's `/clear` empties the context and stays on the branch. */
export const translateClear: Translator = (entry, branch) => {
  if ((entry.type as string) === "reset_boundary") branch.markCleared();
  return undefined;
};
