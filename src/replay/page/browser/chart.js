import { goToEvent, goToPoint } from "./address.js";
import { fill, html, svg } from "./elements.js";
import { clock, compact, day, eventTitle, MARKS, number } from "./words.js";

const MARGIN = { left: 48, right: 16, top: 28, bottom: 20 };
/** With more marks than this, their lines would bury the chart. */
const MAX_STEMS = 60;
const PIXELS_PER_LABEL = { across: 170, up: 22 };
const PIXELS_PER_MARK = 12;

function scalesFor(points, width, height) {
  const floor = height - MARGIN.bottom;
  const peak = points.reduce((most, { sent = 0, stock = 0 }) => Math.max(most, sent, stock), 10);
  const lines = Math.max(1, Math.min(5, Math.floor((floor - MARGIN.top) / PIXELS_PER_LABEL.up)));
  const power = 10 ** Math.floor(Math.log10(peak / lines));
  const interval = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each * lines >= peak);
  const last = points.length - 1;
  const perPoint = (width - MARGIN.left - MARGIN.right) / last;
  return {
    width,
    floor,
    interval,
    peak,
    x: (point) => Math.round((MARGIN.left + Math.max(0, Math.min(point, last)) * perPoint) * 10) / 10,
    y: (tokens) => Math.round((floor - (tokens / peak) * (floor - MARGIN.top)) * 10) / 10,
    pointAt: (x) => Math.max(0, Math.min(last, Math.round((x - MARGIN.left) / perPoint))),
  };
}

function axes(points, { width, floor, interval, peak, x, y, pointAt }) {
  const parts = [];
  for (let tokens = 0; tokens <= peak; tokens += interval) {
    parts.push(
      svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tokens), y2: y(tokens) }),
      svg("text", { x: MARGIN.left - 8, y: y(tokens) + 4, "text-anchor": "end" }, compact(tokens)),
    );
  }
  const oneDay = day(points[0].timeMs) === day(points.at(-1).timeMs);
  let free = MARGIN.left;
  for (let left = MARGIN.left; left < width; left += PIXELS_PER_LABEL.across / 4) {
    const point = pointAt(left);
    if (x(point) < free || x(point) > width - PIXELS_PER_LABEL.across * 0.8) continue;
    free = x(point) + PIXELS_PER_LABEL.across * 0.9;
    const { timeMs } = points[point];
    const label = `#${number(point + 1)} · ${oneDay ? "" : `${day(timeMs)} `}${clock(timeMs)}`;
    parts.push(
      svg("line", { class: "grid", x1: x(point), x2: x(point), y1: floor, y2: floor + 5 }),
      svg("text", { class: "tick", x: x(point), y: floor + 16 }, label),
    );
  }
  return parts;
}

function series(points, name, { floor, x, y }) {
  const known = points.flatMap((each, point) => (each[name] === undefined ? [] : `${x(point)} ${y(each[name])}`));
  if (known.length === 0) return [];
  const line = `M${known.join("L")}`;
  return [
    svg("path", { class: `area ${name}`, d: `${line}V${floor}H${x(0)}Z` }),
    svg("path", { class: `line ${name}`, d: line }),
  ];
}

/** At most one of a kind in each few pixels, so that a long session stays readable. */
function marks({ events, requestsBefore }, { floor, x }) {
  const drawn = new Map();
  for (const [index, event] of events.entries()) {
    const [kind, left] = [event.mark, x(requestsBefore[event.step])];
    if (kind) drawn.set(`${kind} ${Math.round(left / PIXELS_PER_MARK)}`, { kind, left, index });
  }
  return [...drawn.values()].map(({ kind, left, index }) => [
    drawn.size <= MAX_STEMS &&
      svg("line", { class: `stem ${kind}`, x1: left, x2: left, y1: MARGIN.top - 4, y2: floor }),
    svg(
      "text",
      { class: `mark ${kind}`, x: left, y: kind === "fold" ? MARGIN.top - 4 : 11, "data-event": index },
      MARKS[kind].glyph,
    ),
  ]);
}

function tipText({ tokens, reported, stock, replyId }, point) {
  const size = reported ? number(reported) : `about ${number(tokens)}`;
  if (!replyId) return `At the end: ${size} tokens`;
  return `Request ${number(point + 1)}: ${size} tokens${stock ? `; ${number(stock)} in stock Pi` : ""}`;
}

function listenToPointer(picture, tip, replay, scales) {
  const pointedAt = ({ clientX }) => scales.pointAt(clientX - picture.getBoundingClientRect().left);
  picture.addEventListener("click", (pointer) => {
    const event = replay.events[pointer.target.dataset.event];
    tip.hidden = true;
    if (event) goToEvent(event);
    else goToPoint(replay, pointedAt(pointer));
  });
  picture.addEventListener("pointerleave", () => tip.setAttribute("hidden", ""));
  picture.addEventListener("pointermove", (pointer) => {
    const [event, point] = [replay.events[pointer.target.dataset.event], pointedAt(pointer)];
    tip.textContent = event ? `${eventTitle(event)}: ${event.why}` : tipText(replay.steps[replay.points[point]], point);
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(scales.x(point) + 12, scales.width - tip.offsetWidth))}px`;
  });
}

/** The provider's counts, as in the heading. Estimates run lower, so they are drawn only where there are no counts at all. */
function pointsOf({ points, steps }) {
  const size = steps.some((step) => step.reported) ? "reported" : "tokens";
  return points.map((step) => ({ ...steps[step], sent: steps[step][size] }));
}

/** Draws the chart into `host`. Gives a function that moves its cursor to a step, and shades ranges of requests. */
export function drawChart(host, replay) {
  const points = pointsOf(replay);
  const scales = scalesFor(points, host.clientWidth, host.clientHeight);
  const { x, y, floor } = scales;
  const bands = svg("g", { class: "bands" });
  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: floor });
  const dot = svg("circle", { class: "dot", r: 5 });
  const tip = html("div", { class: "tip", hidden: "" });
  const picture = svg(
    "svg",
    { width: host.clientWidth, height: host.clientHeight, role: "img", "aria-label": "Tokens in each request" },
    bands,
    axes(points, scales),
    ["stock", "sent"].map((name) => series(points, name, scales)),
    marks(replay, scales),
    cursor,
    dot,
  );
  listenToPointer(picture, tip, replay, scales);
  fill(host, picture, tip);
  const band = ([first, last]) => {
    const [left, right] = [x(first - 1.5), x(last - 0.5)];
    return svg("rect", { x: left, width: Math.max(2, right - left), y: MARGIN.top, height: floor - MARGIN.top });
  };
  return (step, { ranges = [], faint = [] } = {}) => {
    const point = replay.requestsBefore[step];
    const left = x(point);
    for (const name of ["x1", "x2"]) cursor.setAttribute(name, left);
    dot.setAttribute("cx", left);
    dot.setAttribute("cy", y(points.findLast(({ sent }, at) => at <= point && sent)?.sent ?? 0));
    fill(bands, svg("g", { class: "faint" }, faint.map(band)), ranges.map(band));
  };
}
