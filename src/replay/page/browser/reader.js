import { go, goToEvent, openMessage } from "./address.js";
import { standInText } from "./context.js";
import { button, byId, fill, html, marked, span } from "./elements.js";
import { callParts, covers } from "./replay.js";
import { listenToRows, messageRow, showRows } from "./rows.js";
import { captionOf, clock, counted, eventTitle, requestsText } from "./words.js";

/** The browser lays out only the blocks that are on screen, so a message of megabytes opens at once. */
const BLOCK = /[\s\S]{1,20000}(?:\n|$)|[\s\S]{1,20000}/gu;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\}|\[\]|[^\s"{}[\],:]+|\S/g;
const MAX_JSON_CHARS = 1_000_000;
/** Control characters but tab and line ends, and the marks that reorder a line. */
const INVISIBLE = /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;

function isOneLineOfJson(text) {
  try {
    return text.length < MAX_JSON_CHARS && /^[[{].*$/.test(text.trim()) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

/** Only white space changes: printing the parsed value would round long numbers. */
function indentJson(text) {
  let depth = 0;
  const newLine = (change) => {
    depth += change;
    return `\n${"  ".repeat(depth)}`;
  };
  const spaced = (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token;
  };
  return text.match(JSON_TOKEN).map(spaced).join("");
}

/** A line that names an original leads to it. With several, each link runs from one id to the next. */
function linkedLine(replay, record, line, pattern) {
  const links = [];
  let text = "";
  for (const word of replay.wordsOf(line)) {
    const original = replay.byEntry.get(word);
    if (original && original !== record) {
      if (links.length > 0) [links.at(-1).text, text] = [text, ""];
      links.push({ original });
    }
    text += word;
  }
  if (links.length === 0) return marked(line, pattern);
  links.at(-1).text = text;
  return links.map(({ original, text: words }) => {
    const link = html("a", { href: "#", title: `Open the original: ${original.preview}` }, marked(words, pattern));
    link.addEventListener("click", (click) => {
      click.preventDefault();
      openMessage(original);
    });
    return link;
  });
}

function textBlock(replay, message, raw, pattern) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = (isOneLineOfJson(raw) ? indentJson(raw) : raw).replace(INVISIBLE, escaped);
  const contentOf = (block) =>
    message.from === "record"
      ? block.split(/(?=\n)|(?<=\n)/).map((line) => linkedLine(replay, message, line, pattern))
      : marked(block, pattern);
  const blocks = text.match(BLOCK) ?? [];
  const isProse = message.from === "user" || message.from === "agent";
  return html(
    "div",
    { class: `text${isProse ? " prose" : ""}${blocks.length > 1 ? " long" : ""}` },
    blocks.map((block) => html("div", {}, contentOf(block))),
  );
}

function partOf(replay, message, [kind, text, name], pattern) {
  if (kind === "call") return html("h4", {}, "Calls ", html("code", {}, text));
  const block = textBlock(replay, message, text, pattern);
  if (kind === "text") return block;
  if (kind === "argument") return html("div", { class: "argument" }, html("code", { class: "quiet" }, name), block);
  const thinking = html("details", {}, html("summary", { class: "quiet" }, "Thinking"), block);
  thinking.open = Boolean(pattern?.test(text));
  return thinking;
}

function sectionOf(replay, message, pattern, parts = message.parts) {
  const { label, colour } = captionOf(message);
  const facts = [message.id, counted(message.tokens, "token")].filter(Boolean).join(" · ");
  return html(
    "section",
    {},
    html("h3", {}, span(colour, label), span("quiet", facts)),
    parts.map((part) => partOf(replay, message, part, pattern)),
  );
}

/** A result comes with its own call, and a reply with all of its results. */
function sectionsOf(replay, message, pattern) {
  const [caller, ...results] = replay.exchangeOf(message);
  if (caller === message) return [caller, ...results].map((each) => sectionOf(replay, each, pattern));
  const said = caller.parts.filter(([kind]) => kind === "text" || kind === "thinking");
  const others = caller.parts.filter(([kind]) => kind === "call").length - 1;
  const asked = sectionOf(replay, caller, pattern, [...said, ...callParts(caller, message.call)]);
  if (others > 0)
    asked.append(button("link", () => openMessage(caller), `Show it with ${counted(others, "other call")}`));
  return [asked, sectionOf(replay, message, pattern)];
}

function unlistedSection(replay, record) {
  const unlisted = [...replay.countedBy(record).keys()];
  const list = html("div", { id: "unlisted" });
  listenToRows(list);
  showRows(list, unlisted, (result) => messageRow(result));
  return unlisted.length > 0 && html("section", {}, html("h3", {}, "The calls that it only counts"), list);
}

function causeAt(replay, step) {
  const event = replay.steps[step].replyId ? undefined : replay.eventsByStep.get(step)?.at(-1);
  if (!event) return "Pi no longer held it.";
  return [button("link", () => goToEvent(event), `${eventTitle(event)} at ${clock(event.timeMs)}`), `: ${event.why}`];
}

function waysBack({ id, undo, withheld }) {
  return [
    undo && ["In Pi, run ", html("code", {}, undo), ". "],
    !withheld && [undo ? "Or ask" : "Ask", " the agent to read ", html("code", {}, id), " from its history."],
    !undo && withheld && ["In Pi, ", html("code", {}, "/tree"), " goes back to before it left."],
  ];
}

/** When the model had a message, why it left, and what can be done about it at the end of the session. */
function storyOf(replay, message) {
  const { spans, from } = message;
  const story = [["In view in", requestsText(replay.requestRanges(spans))]];
  if (covers(spans, replay.end)) return [...story, ["Now", "It is still in the context."]];
  if (spans.length === 0 || from === "system") return story;
  if (from === "record") return [...story, ["Now", "It is no longer in the context in this form."]];
  const standIn = replay.standInOf(message, replay.end);
  const open = standIn && button("link", () => openMessage(standIn.record), "Open");
  return [
    ...story,
    ["Left", causeAt(replay, spans.at(-1)[1])],
    ["Now", [standInText(standIn), " ", open]],
    ["To get it back", waysBack(message)],
  ];
}

export function listenToReader() {
  const dialog = byId("reader");
  const close = () => go({ open: "" });
  byId("close").addEventListener("click", close);
  byId("back").addEventListener("click", () => history.back());
  dialog.addEventListener("cancel", close);
  dialog.addEventListener("mousedown", ({ target }) => target === dialog && close());
}

/** Where the reader was in each message, so that Back from an original returns to its line in a long record. */
const scrollTops = new Map();
let reading;

export function showReader(replay, message, pattern) {
  const [dialog, body] = [byId("reader"), byId("reading")];
  scrollTops.set(reading, body.scrollTop);
  reading = message;
  if (!message) {
    scrollTops.clear();
    return dialog.close();
  }
  const original = replay.messages[message.copyOf] ?? message;
  const cites = message.from === "record" && replay.citationsOf(message).size > 0;
  const story = [
    ...storyOf(replay, original),
    ...(cites ? [["Originals", "Choose a line that names a message to open it."]] : []),
  ];
  fill(byId("reader-title"), captionOf(message).preview);
  fill(
    body,
    html(
      "dl",
      { id: "story" },
      story.map(([term, words]) => [html("dt", {}, term), html("dd", {}, words)]),
    ),
    sectionsOf(replay, message, pattern),
    message.from === "record" && unlistedSection(replay, message),
  );
  byId("back").hidden = !dialog.open;
  if (!dialog.open) dialog.showModal();
  body.focus();
  body.scrollTop = scrollTops.get(message) ?? 0;
  if (!scrollTops.has(message)) body.querySelector("mark")?.scrollIntoView({ block: "center" });
}
