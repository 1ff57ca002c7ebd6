import { previewOf } from "../../projections/recall/listing.ts";
import { savedMessage } from "../../projections/session/branch.ts";
import { isPrivate, tokensOf } from "../../projections/session/messages.ts";
import { formatNumber } from "../../projections/text.ts";
import { type Report, type Run, UsageError } from "../command.ts";
import { explain } from "../explanation.ts";
import { branchOf, chooseSession, entryOf, leavesOf, ledgerAt, type Session } from "../session.ts";
import { localTime } from "../terminal.ts";

function onAnotherBranch(session: Session, id: string): Report {
  const leaf = leavesOf(session).findLast((each) => session.branch(each).some((entry) => entry.id === id));
  const waysBack = ["In Pi, /tree moves to that branch.", `For its fate there, add --leaf ${leaf}.`];
  const verdict = "not on this branch, so the model does not see it";
  return {
    data: { id, inContext: false, state: "other-branch", verdict, causes: [], waysBack },
    lines: () => [`${id} is ${verdict}.`, ...waysBack],
  };
}

export const run: Run = async (positionals, { leaf }) => {
  const [id, file] = positionals.toReversed();
  if (id === undefined || id.endsWith(".jsonl")) throw new UsageError("explain needs the ID of an entry.");
  const session = await chooseSession(file);
  const message = savedMessage(entryOf(session, id));
  const ledger = ledgerAt(session, branchOf(session, leaf));
  const position = ledger.branch.positionOf(id);
  if (position === undefined) return onAnotherBranch(session, id);

  const explanation = explain(ledger, position);
  const { state, verdict, number, causes, waysBack } = explanation;
  const about = message &&
    !isPrivate(message) && { role: message.role, tokens: tokensOf(message), preview: previewOf(message) };
  return {
    data: { id, inContext: state === "in-context", ...about, ...explanation },
    lines: () => [
      `${id}${number ? ` (message ${number})` : ""} is ${verdict}.`,
      ...(about ? [`  ${about.role}, ~${formatNumber(about.tokens)} tokens: ${about.preview}`] : []),
      ...(causes.length > 0 ? ["", state === "not-a-message" ? "It records:" : "What took it out:"] : []),
      ...causes.map((cause) => `  ${localTime(cause.timeMs)}  ${cause.id}  ${cause.type} by ${cause.by}: ${cause.why}`),
      ...(waysBack.length > 0 ? ["", "How to get it back:"] : []),
      ...waysBack.map((way) => `  ${way}`),
    ],
  };
};
