// The parts of a record that someone said: requests, and the agent's replies.
import type { AgentMessage } from "../../events/pi-types.ts";
import type { Branch } from "../session/branch.ts";
import { isGenerated, textOf } from "../session/messages.ts";
import { isExchange, type Unit } from "../session/transcript.ts";
import { isBlank } from "../text.ts";
import { type Quote, quoteUnit, renderQuote, shortenedBy } from "./quotes.ts";
import { continuesTask, isFollowUp, type Request, requestsOf } from "./requests.ts";
import type { Form, Part, Tier } from "./writer.ts";

/** Of a reply that ends in a question, this much is kept with the answer. */
const QUESTION_CHARS = 800;
const ANSWER_CHARS = 200;
/** How far back "yes" and "go on" are followed to the request that they continue. */
const MAX_FOLLOW_UPS = 6;

/** An answer that picks one of several things, whether or not they were put as a question. */
const CHOICE =
  /^\W*\w{1,3}\W*$|\b(?:first|second|third|last|former|latter|option|both|neither)\b|[第方][案一二三四]|[前后]者|번/i;
/** Of the replies to this many latest requests, the longest are kept: a plan is seldom the very last thing said. */
const LATELY = { requests: 8, replies: 2, minChars: 400 };

const ADDITIONS_OF_A_TYPE = 3;
/** What shares the checkpoint's tier, after the notes themselves. */
const CHECKPOINT_RANK = { lastReply: 1, task: 2 };

const LABELS = {
  user: "The user's latest request:\n",
  extension: "The latest request, from an extension:\n",
};

export function quoteForm(tier: Tier, quote: Quote, label = ""): Form {
  const mayShorten =
    tier === "request" || tier === "checkpoint" || tier === "opening" || tier === "plan" || tier === "lately";
  return {
    tier,
    text: label + renderQuote(quote),
    shortened: mayShorten ? shortenedBy(label, "quote", quote) : undefined,
  };
}

/** The requests that make up the task in hand: the latest, back to the last one that said what to do. */
export function taskRequests(branch: Branch): Request[] {
  const recent = requestsOf(branch).slice(-MAX_FOLLOW_UPS);
  const setsTask = ({ position, from }: Request): boolean => {
    const message = branch.messageAt(position);
    return from === "user" && !!message && !continuesTask(textOf(message));
  };
  const first = recent.findIndex((request) => !request.answered);
  return recent.slice(
    Math.max(
      0,
      recent.findLastIndex((request, index) => setsTask(request) && (first < 0 || index <= first)),
    ),
  );
}

function requestForms(unit: Unit, request: Request, task: readonly Request[], isOpening: boolean): Form[] {
  const quote = quoteUnit(unit, request.from);
  const isLatest = request === task.at(-1);
  const open = isLatest ? "current" : "open";
  const marked = { ...quote, attributes: `${quote.attributes} status="${request.answered ? "answered" : open}"` };
  if (isLatest) return [quoteForm("request", marked, LABELS[request.from])];
  // Extensions send many notices, and none of them is a standing order.
  const forms = [quoteForm(request.from === "user" ? "words" : "replies", marked)];
  if (isOpening) forms.push(quoteForm("opening", marked));
  return task.includes(request)
    ? [...forms, { ...quoteForm("checkpoint", marked), rank: CHECKPOINT_RANK.task }]
    : forms;
}

function replyQuote({ items: [item] }: Unit): Quote {
  const message = { ...item.message, content: textOf(item.message) } as AgentMessage;
  return quoteUnit({ items: [{ ...item, message }] }, "assistant");
}

/** "B" and "yes, do that" mean nothing without what they answer. */
function answeredForms(reply: Unit, answer: string, isOfTask: boolean): Form[] {
  if (isOfTask) return [quoteForm("plan", replyQuote(reply))];
  const asks = /[?？]/.test(textOf(reply.items[0].message).slice(-QUESTION_CHARS))
    ? answer.length <= ANSWER_CHARS
    : isFollowUp(answer) && CHOICE.test(answer);
  if (!asks) return [];
  const text = shortenedBy("", "quote", replyQuote(reply))(QUESTION_CHARS);
  return [{ tier: "words", text, rank: isFollowUp(answer) ? 0 : 1 }];
}

/** The hidden messages that extensions add to the request at `position`, such as the rules of a mode. */
export function injectedWith(branch: Branch, position: number): number[] {
  const found: number[] = [];
  for (let at = position + 1; at < branch.entries.length; at++) {
    const message = branch.messageAt(at);
    if (message?.role === "assistant" || message?.role === "user") break;
    if (message?.role === "custom" && !message.display && !isGenerated(message)) found.push(at);
  }
  return found;
}

export function lapsedLine(id: string): string {
  return `${id}: context that an extension gave with an earlier request. It may no longer apply.`;
}

function lapsedForms(unit: Unit, addsToTask: boolean): Form[] {
  return addsToTask ? [{ tier: "named", text: lapsedLine(unit.items[0].id) }] : [];
}

/** What is kept of a message that is neither a request nor the answer to one. */
function otherForms(unit: Unit, addsToTask: boolean, inDetail: boolean): Form[] {
  const [{ message }] = unit.items;
  if (isExchange(unit)) return [];
  // What an extension adds to a task, such as a skill's text, is part of its instructions.
  if (addsToTask) return [quoteForm("instructions", quoteUnit(unit, "extension"))];
  const from = message.role === "custom" ? "extension" : message.role;
  return inDetail ? [quoteForm("replies", quoteUnit(unit, from))] : [];
}

/** The messages that extensions added to the task. Some repeat one on every turn, so only the last few of a type count. */
function additionsTo(task: readonly Request[], units: readonly Unit[]): Set<Unit> {
  const typeOf = ({ items: [{ message, position }] }: Unit): string | undefined =>
    message.role === "custom" && position > (task[0]?.position ?? -1) ? message.customType : undefined;
  const byType = Map.groupBy(units.filter(typeOf), typeOf);
  return new Set([...byType.values()].flatMap((each) => each.slice(-ADDITIONS_OF_A_TYPE)));
}

function longestLately(branch: Branch, units: readonly Unit[]): Unit[] {
  const from = requestsOf(branch).at(-LATELY.requests)?.position ?? 0;
  const lengthOf = ({ items: [{ message }] }: Unit): number =>
    message.role === "assistant" ? textOf(message).length : 0;
  return units
    .filter((unit) => unit.items[0].position > from && !isExchange(unit) && lengthOf(unit) >= LATELY.minChars)
    .sort((a, b) => lengthOf(a) - lengthOf(b))
    .slice(-LATELY.replies);
}

/** `units` are those that the record may draw on, oldest first. */
export function saidParts(
  branch: Branch,
  units: readonly Unit[],
  span: { detailFrom: number; keptFrom: number; afterSummary?: boolean },
): Map<Unit, Part> {
  const requestAt = new Map(requestsOf(branch).map((request) => [request.position, request]));
  const task = taskRequests(branch);
  const latestAt = task.at(-1)?.position ?? -1;
  // "Checkpoint saved" answers us, not the user, and must not displace the question that the user is about to answer.
  const askedAt = branch.eventsAfter(latestAt).find(({ event }) => event.type === "checkpoint_requested")?.position;
  const opening = units.find(({ items }) => requestAt.has(items[0].position));
  const additions = additionsTo(task, units);
  // Its extension cannot withdraw a message from a record, so such context is quoted only while its request is the latest.
  const lapsed = new Set(
    [...requestAt.keys()].flatMap((at) => (at < latestAt || span.afterSummary ? injectedWith(branch, at) : [])),
  );
  const parts = new Map<Unit, Part>();
  const add = (unit: Unit | undefined, forms: Form[]): void => {
    if (!unit || forms.length === 0) return;
    const known = parts.get(unit)?.forms ?? [];
    parts.set(unit, { id: unit.items[0].id, unit, type: "quote", forms: [...known, ...forms] });
  };
  let reply: Unit | undefined;
  for (const unit of units) {
    const [{ position, message }] = unit.items;
    const request = requestAt.get(position);
    if (request) {
      add(unit, requestForms(unit, request, task, unit === opening));
      if (reply) add(reply, answeredForms(reply, textOf(message), task.includes(request)));
      reply = undefined;
      continue;
    }
    add(
      unit,
      (lapsed.has(position) ? lapsedForms : otherForms)(unit, additions.has(unit), position >= span.detailFrom),
    );
    if (message.role === "assistant" && !isBlank(textOf(message)) && position < (askedAt ?? span.keptFrom))
      reply = unit;
  }
  for (const unit of longestLately(branch, units)) add(unit, [quoteForm("lately", replyQuote(unit))]);
  if (reply) add(reply, [{ ...quoteForm("checkpoint", replyQuote(reply)), rank: CHECKPOINT_RANK.lastReply }]);
  return parts;
}
