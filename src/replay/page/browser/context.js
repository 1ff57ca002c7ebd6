import { go } from "./address.js";
import { button, byId, fill, html, span } from "./elements.js";
import { wholeText } from "./replay.js";
import { messageRow, showRows } from "./rows.js";
import { captionOf, clipped, clock, counted, day, eventTitle, number } from "./words.js";

const MAX_CAUSES = 2;
const MAX_NAMED_CALLS = 6;
const CALL_CHARS = 40;

/** What the model still has of a message that left. */
export function standInText(standIn) {
  if (!standIn) return span("quiet", "Nothing in the context names it");
  if (standIn.record.from !== "record") return span("rule", "A shortened or edited copy stands for it");
  const { label, colour } = captionOf(standIn.record);
  const what = standIn.quoted ? "holds it word for word" : standIn.line ? "says:" : "stands for it";
  return [span(colour, `${label} ${what} `), standIn.line && html("code", {}, standIn.line)];
}

const LEFT_NOUNS = {
  user: "prompt",
  tool: "tool call",
  agent: "answer",
  record: "earlier record",
  other: "other message",
};

function leftText(rows, left) {
  const groups = Object.groupBy(rows, ({ from }) => from);
  const amounts = Object.entries(LEFT_NOUNS).flatMap(([from, noun]) =>
    groups[from] ? counted(groups[from].length, noun) : [],
  );
  const tokens = left.reduce((total, message) => total + message.tokens, 0);
  return `${amounts.join(", ")}: about ${counted(tokens, "token")}. Choose one to read it.`;
}

/** A call goes with its results, so one row a result says it all. The first also counts the call's tokens. */
function showLeft(replay, left, step) {
  const records = replay.recordsAt(step);
  const rowOf = (message) => {
    const [caller, firstResult] = replay.exchangeOf(message);
    const tokens = message.tokens + (message === firstResult ? caller.tokens : 0);
    return messageRow(message, { tokens, below: standInText(replay.standInOf(message, step, records)) });
  };
  const answered = new Set(left.map((message) => replay.messages[message.caller]));
  const rows = left.filter((message) => !answered.has(message));
  fill(byId("about-list"), rows.length > 0 && leftText(rows, left));
  showRows(byId("messages"), rows, rowOf);
}

/** A log goes by the calls that it names, and a result adds how it starts to the call above it. */
function previewIn(replay, message) {
  if (message.from === "tool")
    return `${clipped(message.preview, CALL_CHARS)} → ${clipped(wholeText(message), 2 * CALL_CHARS)}`;
  const cited = message.kind === "fold log" ? [...replay.citationsOf(message).keys()] : [];
  return (
    cited
      .slice(0, MAX_NAMED_CALLS)
      .map((each) => each.preview)
      .join("; ") || undefined
  );
}

function showSent(replay, context, since) {
  const originalOf = (message) => replay.messages[message.copyOf] ?? message;
  const isNew = (message) => !originalOf(message).spans.some(([from, to]) => from < since && since <= to);
  const rowOf = (message) => {
    const row = messageRow({ ...message, id: originalOf(message).id }, { preview: previewIn(replay, message) });
    row.classList.toggle("new", isNew(message));
    return row;
  };
  const firstNew = context.findIndex(isNew);
  fill(byId("about-list"), "Choose a message to read it. ", firstNew >= 0 && "The shaded ones are new here.");
  showRows(byId("messages"), context, rowOf, { around: firstNew < 0 ? context.length - 1 : firstNew });
}

function showPlace(replay, { step, event }, context) {
  const { timeMs, tokens, reported, replyId } = replay.steps[step];
  const before = replay.requestsBefore[step];
  const total = replay.requests.length;
  const between = before < total ? `before request ${number(before + 1)}` : "after the last request";
  const moment = event ? `${eventTitle(event)}, ${between}` : "At the end of the session";
  fill(byId("place"), replyId ? `Request ${number(before + 1)} of ${number(total)}` : moment);
  fill(
    byId("size"),
    `${day(timeMs)} ${clock(timeMs)} · ${counted(context.length, "message")} · about ${counted(tokens, "token")}`,
    reported && ` (the provider counted ${number(reported)})`,
    replyId && ` · reply ${replyId}`,
  );
  byId("previous").disabled = before === 0;
  byId("next").disabled = step === replay.end;
}

function showCauses(replay, since, step) {
  const causes = replay.events.filter((event) => since <= event.step && event.step <= step && event.mark);
  fill(
    byId("causes"),
    causes.slice(-MAX_CAUSES).map((event) => html("p", { class: event.mark }, event.why)),
  );
}

function showTabs(tabs, chosen) {
  const host = byId("tabs");
  const hadFocus = host.contains(document.activeElement);
  const buttons = Object.entries(tabs).map(([tab, { label, messages }]) => {
    const node = button("tab", () => go({ tab }), label, span("quiet", ` ${number(messages.length)}`));
    node.ariaPressed = tab === chosen;
    return node;
  });
  fill(host, buttons);
  if (hadFocus) host.querySelector('[aria-pressed="true"]').focus();
}

export function showContext(replay, place, chosenTab) {
  const { step, event } = place;
  const since = replay.sinceOf(step);
  const context = replay.contextAt(step);
  const tabs = {
    sent: { label: "In the context", messages: context, empty: "The context is empty." },
    left: { label: "Left here", messages: replay.leftBetween(since, step), empty: "Nothing left at this point." },
    gone: { label: "Left so far", messages: replay.goneAt(step), empty: "Nothing has left so far." },
  };
  const tookSomething = event && !replay.steps[step].replyId && tabs.left.messages.length > 0;
  const tab = Object.hasOwn(tabs, chosenTab) ? chosenTab : tookSomething ? "left" : "sent";
  const { messages, empty } = tabs[tab];
  showPlace(replay, place, context);
  showCauses(replay, since, step);
  showTabs(tabs, tab);
  byId("messages").dataset.empty = empty;
  if (tab === "sent") showSent(replay, messages, since);
  else showLeft(replay, messages, step);
}
