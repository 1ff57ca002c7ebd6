import type { EventOf } from "../../events/schema.ts";
import type { Ledger } from "../session/ledger.ts";
import { CHARS_PER_TOKEN, sum } from "../text.ts";
import { nameOmitted, type Quote, renderQuote, shareRoom, shorten, sizeOf } from "./quotes.ts";
import { changedFiles, type MessageQuote, pinsBefore, type Task, taskBefore } from "./task.ts";

const MAX_BRIEF_TOKENS = 20_000;
const MAX_NOTE_PATHS = 10;

const HEADINGS = {
  request: "The user's latest request:",
  lastReply: "Your last reply:",
  replyBeforeRequest: "Your reply before that request:",
  checkpoint: "Your checkpoint:",
  earlier: "Earlier requests, oldest first. Their standing instructions, and any work not yet done, still hold:",
  pins: "Pinned:",
};

const NEXT_STEP = {
  requested: "Carry on from your checkpoint.",
  threshold: "Carry on from your checkpoint and the messages below.",
  budget: "Carry on from your checkpoint and the messages below.",
  compact: "The user's next message follows.",
  idle: "The user's next message follows.",
};

/** A tenth of the window, less a margin for Pi's wrapper and for escapes on the wire. */
export function briefChars(windowTokens: number, ratio: number): number {
  return Math.floor((Math.min(MAX_BRIEF_TOKENS, windowTokens / 10) * CHARS_PER_TOKEN * 0.94) / ratio) - 120;
}

function section(heading: string, quotes: readonly (Quote | undefined)[]): string[] {
  const present = quotes.filter((quote) => quote !== undefined);
  return present.length > 0 ? [[heading, ...present.map(renderQuote)].join("\n")] : [];
}

/** The first request sets the task, so it comes before the rest, which go newest first. */
function chooseEarlier(requests: readonly MessageQuote[], roomChars: number): Map<string, Quote> {
  const [first, ...later] = requests;
  const chosen = new Map<string, Quote>();
  if (!first) return chosen;
  let left = roomChars;
  const opening = sizeOf(first) <= left ? first : shorten(first, Math.floor(left / 2));
  for (const quote of [{ ...first, ...opening }, ...later.reverse()]) {
    if (quote.text.length > left || sizeOf(quote) > left) continue;
    chosen.set(quote.id, quote);
    left -= sizeOf(quote);
  }
  return chosen;
}

/** Items that may be shortened but never left out. When they would fill everything, the opening request keeps a place. */
function fitEssentials(task: Task, roomChars: number): Pick<Task, "request" | "lastReply"> & { checkpoint: Quote[] } {
  const essentials = [task.request, ...task.checkpoint, task.lastReply].filter((quote) => quote !== undefined);
  const [opening] = task.earlierRequests;
  const reserve = opening ? Math.min(sizeOf(opening) + HEADINGS.earlier.length, roomChars / 5) : 0;
  const crowded = sum(essentials, sizeOf) > roomChars;
  const fitted = crowded ? shareRoom(essentials, roomChars - reserve) : essentials;
  return {
    request: task.request && (fitted.shift() as MessageQuote),
    lastReply: task.lastReply && (fitted.pop() as MessageQuote),
    checkpoint: fitted,
  };
}

function taskSections(task: Task, pins: readonly MessageQuote[], roomChars: number): string[] {
  const extras = [task.replyBeforeRequest, ...pins].filter((quote) => quote !== undefined);
  const optional = [...task.earlierRequests, ...extras];
  const headings = HEADINGS.request.length + HEADINGS.replyBeforeRequest.length + HEADINGS.checkpoint.length + 10;
  const needed = sum([task.request, task.lastReply, ...task.checkpoint, ...optional], (quote) =>
    quote ? quote.text.length + 80 : 0,
  );
  const omittedChars =
    optional.length > 0 && needed + 250 > roomChars ? Math.min(80 + optional.length * 9, roomChars / 10) : 0;

  const { request, lastReply, checkpoint } = fitEssentials(task, roomChars - headings - omittedChars);
  const sections = [
    ...section(HEADINGS.request, [request]),
    ...section(task.lastReplyIsOlder ? HEADINGS.replyBeforeRequest : HEADINGS.lastReply, [lastReply]),
    ...section(HEADINGS.checkpoint, checkpoint),
  ];
  const left = (): number => roomChars - omittedChars - sum(sections, (text) => text.length + 2);

  const earlier = chooseEarlier(task.earlierRequests, left() - HEADINGS.earlier.length - 2);
  sections.push(
    ...section(
      HEADINGS.earlier,
      task.earlierRequests.map((quote) => earlier.get(quote.id)),
    ),
  );
  const omitted = task.earlierRequests.filter((quote) => !earlier.has(quote.id));
  for (const quote of extras.reverse()) {
    const [text = ""] = section(quote === task.replyBeforeRequest ? HEADINGS.replyBeforeRequest : HEADINGS.pins, [
      quote,
    ]);
    if (text.length + 2 <= left()) sections.push(text);
    else omitted.push(quote);
  }
  const names = nameOmitted(
    "Not shown",
    omitted.map((quote) => quote.id),
    left() + omittedChars,
  );
  return names ? [...sections, names] : sections;
}

function listThatFits(label: string, names: readonly string[], maxChars: number): string[] {
  const quoted = names.map((name) => JSON.stringify(name));
  while (quoted.length > 0 && `${label}: ${quoted.join(", ")}`.length + 2 > maxChars) quoted.pop();
  return quoted.length > 0 ? [`${label}: ${quoted.join(", ")}`] : [];
}

type Rollover = Pick<EventOf<"rolled_over">, "windowId" | "previousWindowId" | "reason">;

/** The first message of a window, written with no model. It is built from the entries, so briefs never nest. */
export function writeBrief(ledger: Ledger, rollover: Rollover, keptFrom: number, maxChars: number): string {
  const task = taskBefore(ledger, keptFrom);
  const opening =
    `[Context manager] Window ${ledger.windows.length + 1} (${rollover.windowId}) has just begun. Your checkpoint is ` +
    `saved and the rollover is done: do not repeat a request for either. ${NEXT_STEP[rollover.reason]}`;
  const closing = "history search and history read reach all earlier messages.";
  const room = maxChars - opening.length - closing.length - 4;
  const sections = taskSections(task, pinsBefore(ledger, keptFrom), room);

  const left = (): number => room - sum(sections, (text) => text.length + 2);
  const otherNotes = [...ledger.state.notes]
    .filter(([path]) => !task.checkpoint.some((quote) => quote.path === path))
    .sort(([, a], [, b]) => b.updatedMs - a.updatedMs)
    .slice(0, MAX_NOTE_PATHS)
    .map(([path]) => path);
  sections.push(...listThatFits("Other notes", otherNotes, left()));
  sections.push(...listThatFits("Files changed", changedFiles(ledger), left()));
  sections.push(...listThatFits("Previous window", [rollover.previousWindowId], left()));
  return [opening, ...sections, closing].join("\n\n").toWellFormed();
}

/** Pi's summaries paraphrase the user, so the words that one dropped follow it. Undefined when there are none. */
export function writeCarried(ledger: Ledger, keptFrom: number, maxChars: number): string | undefined {
  const opening = "[Context manager] The summary above paraphrases. These are the exact words from before it.";
  const sections = taskSections(taskBefore(ledger, keptFrom), pinsBefore(ledger, keptFrom), maxChars - opening.length);
  return sections.length > 0 ? [opening, ...sections].join("\n\n") : undefined;
}
