import { byId, clock, compact, counted, html, MARKS, markOf, number } from "./elements.js";

/** More rows than this at once make a long session slow to step through. */
const PAGE_ROWS = 300;
const MAX_CHANGES = 4;
/** Text that the package or Pi wrote, as against the conversation's own. */
const GENERATED = {
  "fold log": "fold",
  summary: "rule",
  brief: "rollover",
  notice: "notice",
  seal: "compaction",
  "Pi's summary": "compaction",
  "carried words": "compaction",
};

/** Shows a page of rows around `focus`, with a button at each end for more. */
function showRows(host, total, rowAt, focus) {
  const from = Math.max(0, Math.min(focus - PAGE_ROWS / 2, total - PAGE_ROWS));
  const to = Math.min(total, from + PAGE_ROWS);
  const more = (label, edge) => {
    const button = html("button", { type: "button", class: "more" }, label);
    button.addEventListener("click", () => showRows(host, total, rowAt, edge));
    return button;
  };
  const rows = Array.from({ length: to - from }, (_, offset) => rowAt(from + offset));
  host.replaceChildren(
    ...(from > 0 ? [more(`${number(from)} earlier`, from)] : []),
    ...rows,
    ...(to < total ? [more(`${number(total - to)} later`, to)] : []),
  );
  const row = rows[focus - from];
  host.scrollTop = row ? row.offsetTop - host.clientHeight / 3 : 0;
}

function eventHeading(event) {
  const kind = markOf(event);
  const { before, after } = event.tokens;
  const moved = event.type !== "prompt" && compact(before) !== compact(after) && kind !== "notice";
  return html(
    "span",
    { class: "heading" },
    html("b", { class: kind ?? "" }, `${kind ? `${MARKS[kind].glyph} ` : ""}${event.type.replaceAll("_", " ")}`),
    html(
      "span",
      { class: "quiet" },
      `${{ auto: "automatic", pi: "by Pi" }[event.by] ?? `by ${event.by}`} · ${clock(event.timeMs)}`,
    ),
    html("span", { class: "amount" }, moved ? `${compact(before)} → ${compact(after)}` : ""),
  );
}

export function showEvents(events, index, choose) {
  const rowAt = (at) => {
    const event = events[at];
    const row = html(
      "button",
      { type: "button", class: `event${event.request === index ? " current" : ""}`, title: `Entry ${event.id}` },
      eventHeading(event),
      html("span", { class: "why" }, event.why),
    );
    row.addEventListener("click", () => choose(event.request));
    return row;
  };
  const latest = events.findLastIndex((event) => event.request <= index);
  showRows(byId("events"), events.length, rowAt, Math.max(0, latest));
  const states = Object.entries(events[latest]?.machines ?? {});
  byId("machines").replaceChildren(...states.flatMap(([name, state]) => [html("dt", {}, name), html("dd", {}, state)]));
}

function messageRow({ kind, id = "", tokens, preview, text }, isNew) {
  const row = html(
    "details",
    { class: `message${isNew ? " new" : ""}` },
    html(
      "summary",
      {},
      html("b", { class: GENERATED[kind] ?? (kind === "user" ? "user" : "quiet") }, kind),
      html("span", { class: "preview" }, preview || text.slice(0, 120)),
      html("code", { class: "quiet entry", title: id }, id),
      html("span", { class: "amount" }, number(tokens)),
    ),
  );
  row.addEventListener("toggle", () => row.append(html("pre", {}, text)), { once: true });
  return row;
}

export function showMessages(messages, { request, before }, causes) {
  const earlier = new Set(before);
  const current = new Set(request);
  const isNew = (at) => !earlier.has(request[at]);
  const arrived = request.filter((message) => !earlier.has(message)).length;
  const left = before.filter((message) => !current.has(message)).length;
  const difference = `${counted(arrived, "new message")}${left > 0 ? `; ${number(left)} left the context` : ""}`;
  byId("changes").replaceChildren(
    html("p", { class: "quiet" }, html("i", { class: "key" }), `${difference}.`),
    ...causes
      .slice(-MAX_CHANGES)
      .map((event) => html("p", { class: markOf(event) }, `${MARKS[markOf(event)].glyph} ${event.why}`)),
  );
  const firstNew = request.findIndex((message) => !earlier.has(message));
  const rowAt = (at) => messageRow(messages[request[at]], isNew(at));
  showRows(byId("messages"), request.length, rowAt, firstNew < 0 ? request.length - 1 : firstNew);
}

export function showNotes(notes) {
  const rows = [...notes].map(([path, text]) =>
    html("details", { class: "note", open: "" }, html("summary", {}, path), html("pre", {}, text)),
  );
  if (rows.length === 0) rows.push(html("p", { class: "quiet" }, "The agent had saved no notes yet."));
  showRows(byId("notes"), rows.length, (at) => rows[at], 0);
}
