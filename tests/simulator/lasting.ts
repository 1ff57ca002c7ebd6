// The checker for "what cannot be fetched again is still there", and the tools whose results it looks for.
import { textOf } from "../support/scripted-model.ts";

/** By tool: arguments of the shape that such a tool has. No name here is one that the package knows. */
export const LASTING = {
  consult: { question: "Which one?" },
  dispatch: { to: "the team" },
  board: { items: ["a", "b"].map((title) => ({ title, status: "open" })) },
};

export function lastingTools(api) {
  let results = Math.round(performance.now() * 1000);
  for (const name of Object.keys(LASTING)) {
    api.registerTool({
      name,
      label: name,
      description: name,
      parameters: { type: "object", properties: {} },
      execute: async () => ({
        content: [{ type: "text", text: `${"pad ".repeat(40)}§${name}${++results}§` }],
        details: {},
      }),
    });
  }
}

const eventOf = (entry) => (entry.customType === "context-ledger" ? (entry.data ?? entry.details) : undefined);

/** After Pi's summary on a small, full model, a record may be this short, with no room for all three results. */
const CRAMPED_CHARS = 2000;

function isCramped(branch, lastCutAt) {
  const carried = branch
    .slice(lastCutAt + 1)
    .map(eventOf)
    .find((event) => event?.type === "carried");
  return carried?.text.length < CRAMPED_CHARS && /^\S+( to \S+)?: \d+ calls? not listed$/m.test(carried.text);
}

/** The latest result of each such tool is in every request, unless someone asked for it to go. */
export function lostForGood({ request, branch, forgotten }, { plainCompactions }) {
  const letGo = new Set(
    branch.map(eventOf).flatMap((event) => (/^(hidden|removed|summarized)$/.test(event?.type) ? event.ids : [])),
  );
  const isCut = (entry) => entry.type === "compaction" || /^(sealed|rolled_over)$/.test(eventOf(entry)?.type);
  // A cut stands for what came before it, and for a model without notes compaction is Pi's alone.
  const from = branch.findLastIndex((entry) => plainCompactions.has(entry.id) || (isCut(entry) && letGo.has(entry.id)));
  // The user's answer is the last to give way.
  const cramped = isCramped(branch, branch.findLastIndex(isCut));
  const expected = Object.keys(LASTING).filter((tool) => !cramped || tool === "consult");
  return expected.flatMap((tool) => {
    const entry = branch.slice(from + 1).findLast(({ message }) => message?.toolName === tool);
    const [marker] = (entry && !letGo.has(entry.id) && textOf(entry.message).match(/§\w+§/)) || [];
    return marker && !forgotten.includes(marker) && !request.text.includes(marker) ? [marker] : [];
  });
}
