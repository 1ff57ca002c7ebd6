// Which of the notices, reminders and role lists go with the next request.
import type { Ledger } from "../projections/session/ledger.ts";
import { callResults } from "../projections/session/transcript.ts";
import { lastReply, measure, type Usage } from "../projections/session/usage.ts";
import type { Effects } from "./effects.ts";
import type { BoundaryFacts, Policy } from "./facts.ts";
import { type Announcement, decideNotice, decideReminder, decideRoleList } from "./notices.ts";
import { piWouldCompact } from "./room.ts";

function* announce(announcement: Announcement | undefined): Effects {
  if (!announcement) return;
  const { event, text } = announcement;
  yield text === undefined ? { type: "append", event } : { type: "say", event, text };
}

function* announcements(
  ledger: Ledger,
  { limits, historyAvailable, can }: BoundaryFacts,
  policy: Policy,
  moment: { usage: Usage; promptArriving: boolean; cleanToolResults: boolean },
): Effects {
  if (!can.say) return;
  const { usage, promptArriving, cleanToolResults } = moment;
  const autoFolds = policy.autoFold && historyAvailable && can.fold;
  const situation = {
    canFold: historyAvailable && !can.logsBreakCache,
    canSummarize: can.summarize,
    promptArriving,
    autoFolds,
  };
  yield* announce(decideNotice(ledger, usage, limits, { ...situation, percents: policy.noticePercents }));
  if (!policy.newWindows) return;
  const { taskBoundaryTokens } = policy;
  yield* announce(decideReminder(ledger, usage, limits, { taskBoundaryTokens, cleanToolResults }));
  yield* announce(decideRoleList(ledger, policy.roles));
}

export function announcementsAtPrompt(ledger: Ledger, facts: BoundaryFacts, policy: Policy): Effects {
  const moment = { usage: measure(ledger), promptArriving: true, cleanToolResults: false };
  return announcements(ledger, facts, policy, moment);
}

export function* announcementsAfterTurn(ledger: Ledger, facts: BoundaryFacts, policy: Policy): Effects {
  const unit = lastReply(ledger)?.unit;
  // After a final reply, a message waits for the next prompt: `pi -p` prints the answer only if it comes last.
  if (!unit?.calls.length) return;
  const saved = measure(ledger);
  // Pi could cut at a message of ours, and so summarise results that the model has not seen.
  if (saved.tokens > facts.limits.threshold && piWouldCompact(ledger, facts.limits)) return;
  const usage = { ...saved, tokens: Math.round(saved.tokens + (facts.arrivingTokens ?? 0) * saved.ratio) };
  const cleanToolResults = callResults(unit).every(({ result }) => !result?.message.isError);
  yield* announcements(ledger, facts, policy, { usage, promptArriving: false, cleanToolResults });
}
