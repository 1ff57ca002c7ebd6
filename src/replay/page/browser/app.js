import { followAddress, go, goToPoint } from "./address.js";
import { drawChart } from "./chart.js";
import { showContext } from "./context.js";
import { byId, fill } from "./elements.js";
import { showFinder } from "./finder.js";
import { showHeading } from "./heading.js";
import { listenToReader, showReader } from "./reader.js";
import { Replay } from "./replay.js";
import { currentRow, listenToRows, placeIn } from "./rows.js";
import { patternOf } from "./search.js";
import { showNotes, showTimeline } from "./timeline.js";

const TYPING_PAUSE_MS = 120;

const replay = new Replay(JSON.parse(byId("data").textContent));
/** What is on screen: the choice from the address, its step and event, and what the chart shades. */
const shown = { choice: {} };
let moveCursor;

function placeOf(at) {
  const event = at.startsWith("@") ? replay.events.find(({ id }) => id === at.slice(1)) : undefined;
  return { event, step: event?.step ?? replay.requests[Number(at) - 1] ?? replay.end };
}

function updateChart() {
  const { place, shaded } = shown;
  moveCursor?.(place.step, shaded);
  byId("slider").value = replay.requestsBefore[place.step];
  byId("slider").ariaValueText = byId("place").textContent;
  fill(byId("shaded"), shaded && `${shaded.label} in view`).hidden = !shaded;
}

/** Redraws only the panes that the change concerns, so that the others keep their scroll and focus. */
function show(choice) {
  const before = shown.choice;
  const changed = (...names) => names.some((name) => (choice[name] ?? "") !== (before[name] ?? ""));
  const place = placeOf(choice.at);
  Object.assign(shown, { choice, place });
  if (changed("at")) showTimeline(replay, place);
  if (changed("at")) showNotes(replay, place);
  if (changed("at", "tab")) showContext(replay, place, choice.tab);
  if (changed("find", "file")) shown.shaded = showFinder(replay, place.step, choice);
  else if (changed("at")) showFinder(replay, place.step, choice, placeIn(byId("hits")));
  if (changed("find") && byId("find").value !== choice.find) byId("find").value = choice.find ?? "";
  if (changed("open"))
    showReader(replay, replay.messages[Number.parseInt(choice.open, 10)], patternOf(choice.find ?? ""));
  updateChart();
}

/** An event lies between two requests, so the next one is the first after it. */
function move(by, options) {
  const { step } = shown.place;
  const isBetween = !replay.points.includes(step);
  goToPoint(replay, replay.requestsBefore[step] + by - Number(isBetween && by > 0), options);
}

const PANES = {
  1: () => byId("slider"),
  2: () => currentRow(byId("events")),
  3: () => currentRow(byId("messages")) ?? byId("tabs").firstChild,
  4: () => byId("find"),
  5: () => currentRow(byId("notes")) ?? byId("notes-title"),
  "/": () => byId("find"),
};

function onKey(event) {
  const { key, target, repeat } = event;
  if (event.altKey || event.metaKey || event.ctrlKey || event.isComposing || byId("reader").open) return;
  const isTyping = target === byId("find");
  if (isTyping && (key === "ArrowDown" || key === "Enter")) {
    go({ find: target.value, file: "" }, { continues: true });
    currentRow(byId("hits"))?.focus();
  } else if (isTyping && key === "Escape") target.blur();
  else if (!isTyping && Object.hasOwn(PANES, key)) PANES[key]()?.focus();
  else if (!isTyping && (key === "ArrowLeft" || key === "ArrowRight"))
    move(key === "ArrowLeft" ? -1 : 1, { continues: repeat });
  else return;
  event.preventDefault();
}

function listenToSlider() {
  const slider = byId("slider");
  let dragging = false;
  slider.max = replay.requests.length;
  slider.addEventListener("input", () => {
    const before = shown.choice;
    goToPoint(replay, Number(slider.value), { continues: dragging });
    dragging ||= shown.choice !== before;
  });
  for (const name of ["pointerdown", "keydown"]) {
    slider.addEventListener(name, () => {
      dragging = false;
    });
  }
}

function listenToSearch() {
  let typing;
  byId("find").addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      const { find = "", file } = shown.choice;
      if (target.value !== find) go({ find: target.value, file: "" }, { continues: Boolean(find && !file) });
    }, TYPING_PAUSE_MS);
  });
}

function listen() {
  for (const list of document.querySelectorAll(".list")) listenToRows(list);
  for (const jump of byId("jumps").children) jump.addEventListener("click", () => PANES[jump.value]()?.focus());
  byId("previous").addEventListener("click", () => move(-1));
  byId("next").addEventListener("click", () => move(1));
  byId("internals").addEventListener("change", () => showTimeline(replay, shown.place));
  addEventListener("keydown", onKey);
  listenToSlider();
  listenToSearch();
  listenToReader();
}

function redrawChart() {
  moveCursor = drawChart(byId("chart"), replay);
  updateChart();
}

showHeading(replay);
listen();
byId("overview").hidden = replay.requests.length === 0;
followAddress(show);
if (replay.requests.length > 0) new ResizeObserver(redrawChart).observe(byId("chart"));
