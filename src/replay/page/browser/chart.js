import { clock, compact, day, html, MARKS, markOf, number, svg } from "./elements.js";

const HEIGHT = 220;
const MARGIN = { left: 48, right: 16, top: 26, bottom: 24 };
/** With more marks than this, their lines would bury the chart. */
const MAX_STEMS = 60;
const FLOOR = HEIGHT - MARGIN.bottom;

/** A round step that gives about four lines. */
function stepFor(peak) {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak / 4, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * 5 >= peak);
}

function scalesFor(requests, width) {
  const peak = requests.reduce((most, each) => Math.max(most, each.managed, each.unmanaged), 1);
  const step = stepFor(peak);
  const top = Math.ceil(peak / step) * step;
  const last = requests.length - 1;
  const perRequest = (width - MARGIN.left - MARGIN.right) / Math.max(1, last);
  return {
    step,
    top,
    x: (index) => Math.round((MARGIN.left + Math.min(index, last) * perRequest) * 10) / 10,
    y: (tokens) => Math.round((FLOOR - (tokens / top) * (FLOOR - MARGIN.top)) * 10) / 10,
    indexAt: (x) => Math.max(0, Math.min(last, Math.round((x - MARGIN.left) / perRequest))),
  };
}

function axes(requests, width, { step, top, x, y, indexAt }) {
  const parts = [];
  for (let tokens = 0; tokens <= top; tokens += step) {
    parts.push(
      svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tokens), y2: y(tokens) }),
      svg("text", { x: MARGIN.left - 8, y: y(tokens) + 4, "text-anchor": "end" }, compact(tokens)),
    );
  }
  const ticks = new Set();
  for (let left = MARGIN.left; left < width - 150; left += 190) ticks.add(indexAt(left));
  const oneDay = day(requests[0].timeMs) === day(requests.at(-1).timeMs);
  for (const index of ticks) {
    const { timeMs } = requests[index];
    const label = `#${number(index + 1)} · ${oneDay ? "" : `${day(timeMs)} `}${clock(timeMs)}`;
    parts.push(
      svg("line", { class: "grid", x1: x(index), x2: x(index), y1: FLOOR, y2: FLOOR + 5 }),
      svg(
        "text",
        { x: x(index), y: HEIGHT - 6, "text-anchor": index === requests.length - 1 && index > 0 ? "end" : "start" },
        label,
      ),
    );
  }
  return parts;
}

function series(requests, name, { x, y }) {
  const line = `M${requests.map((request, index) => `${x(index)} ${y(request[name])}`).join("L")}`;
  return [
    svg("path", { class: `area ${name}`, d: `${line}V${FLOOR}H${x(0)}Z` }),
    svg("path", { class: `line ${name}`, d: line }),
  ];
}

/** At most one of a kind in each few pixels, so that a long session stays readable. */
function marks(events, { x }) {
  const drawn = new Map();
  for (const event of events) {
    const kind = markOf(event);
    if (kind) drawn.set(`${kind} ${Math.round(x(event.request) / 10)}`, { kind, left: x(event.request), event });
  }
  return [...drawn.values()].flatMap(({ kind, left, event }) => [
    ...(drawn.size > MAX_STEMS
      ? []
      : [svg("line", { class: `stem ${kind}`, x1: left, x2: left, y1: MARGIN.top - 4, y2: FLOOR })]),
    svg(
      "text",
      { class: `mark ${kind}`, x: left, y: kind === "fold" ? MARGIN.top - 4 : 10, "data-request": event.request },
      MARKS[kind].glyph,
      svg("title", {}, event.why),
    ),
  ]);
}

/** Draws the chart into `host`, and gives a function that moves its cursor. */
export function drawChart(host, requests, events, choose) {
  const width = host.clientWidth;
  const scales = scalesFor(requests, width);
  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: FLOOR });
  const dot = svg("circle", { class: "dot", r: 5 });
  const tip = html("div", { class: "tip", hidden: "" });
  const picture = svg("svg", { width, height: HEIGHT, role: "img", "aria-label": "Tokens in each request" });
  picture.append(
    ...axes(requests, width, scales),
    ...["unmanaged", "managed"].flatMap((name) => series(requests, name, scales)),
    ...marks(events, scales),
    cursor,
    dot,
  );
  const pointedAt = ({ target, clientX }) =>
    Math.min(
      requests.length - 1,
      target.dataset.request ?? scales.indexAt(clientX - picture.getBoundingClientRect().left),
    );
  picture.addEventListener("pointerdown", (event) => choose(pointedAt(event)));
  picture.addEventListener("pointerleave", () => tip.setAttribute("hidden", ""));
  picture.addEventListener("pointermove", (event) => {
    const index = pointedAt(event);
    const { managed, unmanaged } = requests[index];
    tip.textContent = `#${number(index + 1)}: ${number(managed)} sent, ${number(unmanaged)} unmanaged`;
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(scales.x(index) + 12, width - tip.offsetWidth))}px`;
  });
  host.replaceChildren(picture, tip);
  return (index) => {
    for (const name of ["x1", "x2"]) cursor.setAttribute(name, scales.x(index));
    dot.setAttribute("cx", scales.x(index));
    dot.setAttribute("cy", scales.y(requests[index].managed));
  };
}
