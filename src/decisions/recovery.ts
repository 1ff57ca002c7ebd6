// What follows a request that the provider refused. It is sent again only once something about it has changed.
import type { EventOf } from "../events/schema.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { measure } from "../projections/session/usage.ts";
import { type Effects, record, type Trigger } from "./effects.ts";
import type { BoundaryFacts, Policy } from "./facts.ts";
import { makeRoom, managesRoom, piWouldCompact, summaryWouldHelp } from "./room.ts";
import { planImageTrim, requestLoad } from "./trim.ts";

type Cause = EventOf<"refused">["cause"];

const CAUSES: [Cause, RegExp][] = [
  ["thinking", /bound to a different conversation|invalid.{0,3}signature.{0,8}thinking/i],
  ["alternation", /must alternate|unexpected role .{0,12} after role|expected last role/i],
  [
    "images",
    /too (many|much) (images|media)|(at most|maximum of|limit of) \d+ image|images? .{0,40}exceeds? .{0,20}\d/i,
  ],
  ["bytes", /^(.{0,40}\()?413\b|request_too_large|(entity|payload|request|body) (is )?too large|exceeds \d+ bytes/i],
];

/** A refusal shows only that the limit is lower than what was sent, so the next request aims well under that. */
const SHARE_OF_REFUSED = 0.7;

function causeOf(error: string): Cause | undefined {
  return CAUSES.find(([, pattern]) => pattern.test(error))?.[0];
}

/** Whether the same refusal has had its remedy, with no reply since. */
function alreadyTried({ branch }: Ledger, cause: Cause): boolean {
  const answeredAt = branch.lastMessage((message) => message.role === "assistant" && message.stopReason !== "error");
  return branch.eventsAfter(answeredAt).some(({ event }) => event.type === "refused" && event.cause === cause);
}

export function* recover(
  ledger: Ledger,
  facts: BoundaryFacts,
  policy: Policy,
  { reply, tooLong }: Extract<Trigger, { type: "error" }>,
): Effects {
  const cause = causeOf(reply.errorMessage ?? "");
  const refused = { type: "refused", by: "auto", model: `${reply.provider}/${reply.model}` } as const;
  if (cause === "thinking" || cause === "alternation") {
    if (alreadyTried(ledger, cause)) return;
    yield* record({ ...refused, cause });
    return void (yield { type: "retry" });
  }
  if (!managesRoom(facts, policy)) return;

  const load = requestLoad(ledger);
  if (cause && load.images > 0) {
    yield* record({ ...refused, cause, limit: Math.floor(load[cause] * SHARE_OF_REFUSED) });
    if (yield* record(planImageTrim(ledger, facts, 0))) return void (yield { type: "retry" });
  }
  const { limits } = facts;
  if (!tooLong || (piWouldCompact(ledger, limits) && summaryWouldHelp(ledger, limits))) return;
  const known = ledger.branch.events.length;
  yield* makeRoom(ledger, facts, policy, Math.min(limits.ceiling, measure(ledger).tokens * SHARE_OF_REFUSED));
  if (ledger.branch.events.length > known) yield { type: "retry" };
}
