import { go } from "./address.js";
import { button, byId, fill, html } from "./elements.js";
import { currentRow } from "./rows.js";
import { counted, MARKS, number } from "./words.js";

const MAX_FAULTS = 3;

function savedAnswer({ saving: [answer, ...figures] }) {
  return [html("strong", {}, answer), figures.map((line) => html("p", {}, line))];
}

function promptsKept(replay, gone) {
  const prompts = replay.originals.filter(({ from }) => from === "user").length;
  const records = replay.recordsAt(replay.end);
  const lost = gone.filter(
    (each) => each.from === "user" && !replay.standInOf(each, replay.end, records)?.quoted,
  ).length;
  if (prompts === 0) return "";
  if (lost === 0) return "All that you wrote is still there, word for word.";
  return `${number(lost)} of your ${counted(prompts, "prompt")} ${lost === 1 ? "is" : "are"} no longer there in full.`;
}

function forgottenAnswer(replay) {
  const gone = replay.goneAt(replay.end);
  const total = replay.originals.filter(({ from }) => from !== "record").length;
  if (gone.length === 0)
    return [html("strong", {}, "Nothing"), html("p", {}, "Every message is still in the context.")];
  const left = `${number(gone.length)} of ${counted(total, "message")} left the context`;
  const showThem = () => {
    go({ at: "end", tab: "gone" });
    currentRow(byId("messages")).focus();
  };
  const withheld = gone.filter((message) => message.withheld).length;
  return [
    html("strong", {}, button("link", showThem, left)),
    html("p", {}, promptsKept(replay, gone)),
    withheld < gone.length && html("p", {}, `The agent can still look up ${withheld ? "some of " : ""}what left.`),
  ];
}

function showDamage({ damage, file }) {
  const faults = damage.slice(0, MAX_FAULTS).map(({ line, problem }) => `Line ${line}: ${problem}. `);
  const more = damage.length - faults.length;
  fill(
    byId("damage"),
    html("b", {}, "This session file is damaged, so the page may be incomplete. "),
    faults,
    more > 0 && [html("code", {}, `pi-ledger check ${file}`), ` also names ${counted(more, "more fault")}.`],
  ).hidden = damage.length === 0;
}

function showLegend({ events, steps }) {
  const used = new Set(events.map(({ mark }) => mark));
  const item = (kind, glyph, label) => html("li", {}, html("b", { class: kind }, glyph), ` ${label}`);
  byId("legend").prepend(
    item("sent", "━", "Sent"),
    steps.some((step) => step.stock) ? item("stock", "╍", "Stock Pi would have sent") : "",
    ...Object.entries(MARKS).flatMap(([kind, { glyph, label }]) => (used.has(kind) ? item(kind, glyph, label) : [])),
  );
}

export function showHeading(replay) {
  document.title = `${replay.title} · session replay`;
  fill(byId("title"), replay.title).title = replay.title;
  fill(byId("about"), `${replay.file} · ${counted(replay.requests.length, "request")}`);
  fill(byId("saved"), savedAnswer(replay));
  fill(byId("forgotten"), forgottenAnswer(replay));
  showDamage(replay);
  showLegend(replay);
}
