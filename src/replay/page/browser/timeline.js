import { goToEvent } from "./address.js";
import { button, byId, fill, html, span } from "./elements.js";
import { placeIn, showRows } from "./rows.js";
import { clock, compact, counted, eventTitle } from "./words.js";

function eventRow(event, isCurrent) {
  const isPrompt = event.type === "prompt";
  const [before, after] = [event.tokens.before, event.tokens.after].map(compact);
  const row = button(
    "row event",
    () => goToEvent(event),
    span(
      "heading",
      html("b", { class: isPrompt ? "user" : (event.mark ?? "") }, eventTitle(event)),
      span("quiet", clock(event.timeMs)),
      !isPrompt && event.mark !== "notice" && before !== after && span("amount", `${before} → ${after}`),
    ),
    span("why", event.why),
  );
  row.title = `Entry ${event.id}`;
  row.ariaCurrent = isCurrent;
  return row;
}

export function showTimeline(replay, { step, event: chosen }) {
  const internals = byId("internals").checked;
  const events = replay.events.filter((event) => internals || event === chosen || !event.internal);
  const since = replay.sinceOf(step);
  const isCurrent = (event) => (chosen ? event.id === chosen.id : since <= event.step && event.step <= step);
  const latest = chosen ? events.indexOf(chosen) : events.findLastIndex((event) => event.step <= step);
  const host = byId("events");
  const place = placeIn(host);
  // A row that the reader has just chosen stays under the pointer.
  const stays = place.around === latest && host.contains(document.activeElement);
  showRows(host, events, (event) => eventRow(event, isCurrent(event)), stays ? place : { around: Math.max(0, latest) });
  const states = internals ? Object.entries(events[latest]?.machines ?? {}) : [];
  fill(
    byId("machines"),
    states.map(([name, state]) => [html("dt", {}, name), html("dd", {}, state)]),
  );
}

export function showNotes(replay, { step }) {
  const notes = replay.notesAt(step).sort((one, other) => one.path.localeCompare(other.path));
  fill(byId("note-count"), notes.length > 0 ? counted(notes.length, "note") : "none yet");
  const rowOf = ({ path, text }) => html("div", { class: "row note" }, html("b", {}, path), html("pre", {}, text));
  showRows(byId("notes"), notes, rowOf, placeIn(byId("notes")));
}
