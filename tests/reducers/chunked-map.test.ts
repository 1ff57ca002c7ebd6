import { expect, test } from "vitest";
import { initialState, reduce } from "../../src/reducers/state.ts";

const after = (state, event) =>
  reduce(state, [{ event: { by: "agent", ...event }, entryId: "", position: 0, timeMs: 0 }]);

test("among thousands of folded exchanges the last rule counts, and an earlier state stays as it was", () => {
  const ids = Array.from({ length: 2500 }, (_, index) => `e${index}`);
  const first = after(initialState(), { type: "folded", id: "f1", ids });
  const second = after(first, { type: "folded", id: "f2", ids: ["e0", "new"] });
  const third = after(second, { type: "restored", id: "f2", ids: ["e0", "e1"] });
  const foldsIn = ({ rules }) => ["e0", "e1", "new"].map((id) => rules.folded.get(id));
  expect([first, second, third].map(foldsIn)).toEqual([
    ["f1", "f1", undefined],
    ["f2", "f1", "f2"],
    [undefined, "f1", "f2"],
  ]);
});
