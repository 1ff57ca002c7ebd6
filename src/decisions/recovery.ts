// What follows a request that the provider refused. It is sent again only once something about it has changed.
import type { EventOf } from "../events/schema.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { measure } from "../projections/session/usage.ts";
import { append, type Effects, type Trigger } from "./effects.ts";
import type { BoundaryFacts, Policy } from "./facts.ts";
import { makeRoom, managesRoom, piWouldCompact, summaryWouldHelp } from "./room.ts";
import { planImageTrim, planPictureTrim, requestLoad } from "./trim.ts";

type Refused = EventOf<"refused">;
type Cause = Refused["cause"];

const CAUSES: [Cause, RegExp][] = [
  ["thinking", /bound to a different conversation|invalid.{0,3}signature.{0,8}thinking/i],
  ["alternation", /must alternate|unexpected role .{0,12} after role|expected last role/i],
  ["images", /(too (many|much)|(at most|maximum of|limit of) \d+|number of) (image|media)|many-image|image count/i],
  ["picture", /image.{0,60}(exceeds?|too large|not (a )?valid)|(invalid|unsupported|could not process) image/i],
  ["bytes", /^(.{0,40}\()?413\b|request_too_large|(entity|payload|request|body) (is )?too large|exceeds \d+ bytes/i],
];

/** A refusal shows only that the limit is lower than what was sent, so the next request aims well under that. */
const SHARE_OF_REFUSED = 0.7;

/** Some providers word a rate limit as a request that is too large. It says nothing of what the model can take. */
const RATE_LIMIT = /per min|\bTPM\b|rate.limit/i;

function causeOf(error: string): Cause | undefined {
  return RATE_LIMIT.test(error) ? undefined : CAUSES.find(([, pattern]) => pattern.test(error))?.[0];
}

/** Whether the same refusal has had its remedy, with no reply since. */
function alreadyTried({ branch }: Ledger, cause: Cause): boolean {
  const answeredAt = branch.lastMessage((message) => message.role === "assistant" && message.stopReason !== "error");
  return branch.eventsAfter(answeredAt).some(({ event }) => event.type === "refused" && event.cause === cause);
}

/** Gives whether an image has left. */
function* shedImages(ledger: Ledger, facts: BoundaryFacts, refused: Refused): Effects<boolean> {
  const { cause } = refused;
  const load = requestLoad(ledger);
  if (load.images === 0 || cause === "thinking") return false;
  if (cause === "bytes" || cause === "images") {
    yield* append({ ...refused, limit: Math.floor(load[cause] * SHARE_OF_REFUSED) });
    return yield* append(planImageTrim(ledger, facts, 0));
  }
  // Turns that still do not alternate hold a tool's image, which pi-ai sends as a user turn of its own.
  yield* append({ ...refused, cause: "picture" });
  return yield* append(planPictureTrim(ledger));
}

export function* recover(
  ledger: Ledger,
  facts: BoundaryFacts,
  policy: Policy,
  { reply, tooLong }: Extract<Trigger, { type: "error" }>,
): Effects {
  const cause = causeOf(reply.errorMessage ?? "");
  const refused: Refused | undefined = cause && {
    type: "refused",
    by: "auto",
    model: `${reply.provider}/${reply.model}`,
    cause,
  };
  if ((cause === "thinking" || cause === "alternation") && !alreadyTried(ledger, cause)) {
    yield* append(refused);
    return void (yield { type: "retry" });
  }
  if (!managesRoom(facts, policy)) return;
  if (refused && (yield* shedImages(ledger, facts, refused))) return void (yield { type: "retry" });

  const { limits } = facts;
  if (!tooLong || (piWouldCompact(ledger, limits) && summaryWouldHelp(ledger, limits))) return;
  const known = ledger.branch.events.length;
  yield* makeRoom(ledger, facts, policy, measure(ledger).tokens * SHARE_OF_REFUSED);
  if (ledger.branch.events.length > known) yield { type: "retry" };
}
