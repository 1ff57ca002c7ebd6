import { go, goToPoint } from "./address.js";
import { button, byId, fill, html, marked, span } from "./elements.js";
import { covers } from "./replay.js";
import { messageRow, showRows } from "./rows.js";
import { excerptOf, findFiles, findMessages, holdersOf, patternOf, spansOf } from "./search.js";
import { counted, rangeText, requestsText } from "./words.js";

const MAX_LINKED_RANGES = 8;

const badge = (spans, step) => (covers(spans, step) ? span("badge in", "in view") : span("badge", "not in view"));

function fileBadge({ text, lines }, step) {
  const onlyLines = !covers(spansOf(text), step) && covers(spansOf(lines), step);
  return onlyLines ? span("badge part", "some lines") : badge(spansOf(text), step);
}

/** Each range leads to its first request. */
function rangeLinks(replay, ranges) {
  if (ranges.length === 0 || ranges.length > MAX_LINKED_RANGES) return requestsText(ranges);
  const link = (range, index) => [
    index > 0 ? ", " : " ",
    button("link", () => goToPoint(replay, range[0] - 1), rangeText(range)),
  ];
  return [requestsText(ranges).split(" ")[0], ranges.map(link)];
}

function fileRow(replay, file, step, pattern) {
  const holders = holdersOf(replay, file);
  const ranges = (messages) => requestsText(replay.requestRanges(spansOf(messages)));
  const seen = holders.text.length > 0 ? `Its text: ${ranges(holders.text)}` : `Only in part: ${ranges(holders.lines)}`;
  return button(
    "row file",
    () => go({ file: file.path }),
    span("path", marked(file.path, pattern)),
    span("below", fileBadge(holders, step), span("quiet", seen)),
  );
}

function hitRow(replay, message, step, pattern) {
  const row = messageRow(message, {
    below: [badge(message.spans, step), span("quiet", requestsText(replay.requestRanges(message.spans)))],
  });
  if (pattern) row.append(span("below", html("code", {}, marked(excerptOf(message, pattern), pattern))));
  return row;
}

/** A log is written anew at each fold, so only the copies of this step are listed, unless there is nothing else. */
function withoutOldRecords(messages, step) {
  const listed = messages.filter(({ from, spans }) => from !== "record" || covers(spans, step));
  return listed.length > 0 ? listed : messages;
}

/** For the chart. */
function shadingOf(replay, file) {
  const { text, lines } = holdersOf(replay, file);
  const [ranges, faint] = [text, lines].map((messages) => replay.requestRanges(spansOf(messages)));
  return { label: file.path.split("/").at(-1) || file.path, ranges, faint };
}

function showFile(replay, file, step, place) {
  const holders = holdersOf(replay, file);
  const shading = shadingOf(replay, file);
  const addsRequests = ([first, last]) => !shading.ranges.some(([from, to]) => from <= first && last <= to);
  const back = button("link", () => go({ file: "" }), "← List");
  fill(
    byId("found"),
    html("p", {}, back, " ", html("b", {}, file.path), " ", fileBadge(holders, step)),
    html("p", {}, "Its text was in view in ", rangeLinks(replay, shading.ranges), "."),
    shading.faint.some(addsRequests) &&
      html("p", {}, "Some lines of it were in ", rangeLinks(replay, shading.faint), "."),
  );
  const messages = [...new Set([...holders.text, ...holders.lines])].sort((one, other) => one.index - other.index);
  showRows(byId("hits"), withoutOldRecords(messages, step), (message) => hitRow(replay, message, step), place);
  return shading;
}

let lastSearch;

function search(replay, query) {
  if (lastSearch?.query !== query) {
    lastSearch = { query, files: findFiles(replay, query), hits: query.trim() ? findMessages(replay, query) : [] };
  }
  return lastSearch;
}

function foundText(query, files, messages) {
  const amounts = Object.entries({ file: files.length, message: messages.length }).filter(([, amount]) => amount > 0);
  const found = amounts.map(([noun, amount]) => counted(amount, noun)).join(" and ");
  return query.trim()
    ? `Found ${found || "nothing on this branch"}.`
    : `The agent read or changed ${found || "no file"}.`;
}

function showMatches(replay, query, step, place) {
  const pattern = patternOf(query);
  const { files, hits } = search(replay, query);
  const messages = withoutOldRecords(hits, step);
  // A file's name outlives its text, in the logs, so the name's own ranges would mislead.
  const ranges = files.length === 0 && hits.length > 0 && replay.requestRanges(spansOf(hits));
  fill(
    byId("found"),
    html("p", { class: "quiet" }, foundText(query, files, messages)),
    ranges && html("p", {}, "These words were in view in ", rangeLinks(replay, ranges), "."),
  );
  const rowOf = (hit) => ("path" in hit ? fileRow : hitRow)(replay, hit, step, pattern);
  showRows(byId("hits"), [...files, ...messages], rowOf, place);
  if (ranges) return { label: `“${query}”`, ranges };
  return pattern && files.length === 1 ? shadingOf(replay, files[0]) : undefined;
}

/** Shows a file or a search as of this step. Gives what the chart should shade, if anything. */
export function showFinder(replay, step, { find = "", file: path }, place) {
  const file = replay.files.find((each) => each.path === path);
  return file ? showFile(replay, file, step, place) : showMatches(replay, find, step, place);
}
