import { drawChart } from "./chart.js";
import { byId, clock, compact, counted, day, html, MARKS, markOf, number } from "./elements.js";
import { showEvents, showMessages, showNotes } from "./panes.js";
import { messagesAt, notesAt, placeEvents } from "./requests.js";

const data = JSON.parse(byId("data").textContent);
const { requests } = data;
const events = placeEvents(data.events, requests);
const last = requests.length - 1;
let chosen = last;
let moveCursor;

function showHeader() {
  document.title = `${data.title} · session replay`;
  byId("title").textContent = data.title;
  byId("about").textContent = `${data.file} · tokens are estimated at four characters each`;
  const total = (name) => requests.reduce((tokens, request) => tokens + request[name], 0);
  const totals = {
    requests: number(requests.length),
    windows: number(requests.at(-1)?.window ?? 1),
    "tokens sent": compact(total("managed")),
    "kept out by rules": compact(Math.max(0, total("unmanaged") - total("managed"))),
  };
  byId("totals").append(
    ...Object.entries(totals).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

function showLegend() {
  const used = new Set(events.map(markOf));
  const item = (kind, glyph, label) => html("li", {}, html("b", { class: kind }, glyph), ` ${label}`);
  byId("legend").append(
    item("managed", "━", "Managed: sent to the model"),
    item("unmanaged", "╍", "Unmanaged: all that Pi holds"),
    ...Object.entries(MARKS).flatMap(([kind, { glyph, label }]) => (used.has(kind) ? item(kind, glyph, label) : [])),
  );
}

function choose(index) {
  chosen = Math.max(0, Math.min(last, index));
  const request = requests[chosen];
  const contents = messagesAt(data.pieces, chosen);
  const reported = request.reported ? ` (provider: ${number(request.reported)})` : "";
  byId("request").textContent = `Request ${number(chosen + 1)} of ${number(requests.length)}`;
  byId("size").textContent = [
    `${day(request.timeMs)} ${clock(request.timeMs)}`,
    counted(contents.request.length, "message"),
    `${number(request.managed)} tokens${reported}`,
    `reply ${request.id}`,
  ].join(" · ");
  byId("slider").value = chosen;
  byId("previous").disabled = chosen === 0;
  byId("next").disabled = chosen === last;
  moveCursor(chosen);
  const causes = events.filter((event) => event.request === chosen && markOf(event));
  showMessages(data.messages, contents, causes);
  showEvents(events, chosen, choose);
  showNotes(notesAt(data.noteEvents, request.position));
  history.replaceState(null, "", `#${chosen + 1}`);
}

function listen() {
  const redraw = () => {
    moveCursor = drawChart(byId("chart"), requests, events, choose);
    moveCursor(chosen);
  };
  const followLink = () => choose((Number.parseInt(location.hash.slice(1), 10) || requests.length) - 1);
  byId("slider").max = last;
  byId("slider").addEventListener("input", ({ target }) => choose(Number(target.value)));
  byId("previous").addEventListener("click", () => choose(chosen - 1));
  byId("next").addEventListener("click", () => choose(chosen + 1));
  addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step && !altKey && !metaKey && target !== byId("slider")) choose(chosen + step);
  });
  addEventListener("resize", redraw);
  addEventListener("hashchange", followLink);
  redraw();
  followLink();
}

showHeader();
if (requests.length > 0) {
  showLegend();
  listen();
} else {
  byId("overview").replaceChildren(html("p", {}, "This branch has made no request to a model yet."));
  document.querySelector("main").remove();
}
