import { openMessage } from "./address.js";
import { button, fill, html, span } from "./elements.js";
import { captionOf, number } from "./words.js";

/** More rows than this at once make a long session slow to step through. */
const PAGE_ROWS = 150;

/** A list is one stop for Tab, and the arrow keys move within it. */
export function listenToRows(host) {
  host.addEventListener("focusin", ({ target }) => {
    for (const row of host.querySelectorAll(".row")) row.tabIndex = row === target ? 0 : -1;
  });
  host.addEventListener("keydown", (event) => {
    const rows = [...host.querySelectorAll(".row")];
    const at = rows.indexOf(event.target);
    const moves = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: rows.length };
    if (at < 0 || !(event.key in moves)) return;
    event.preventDefault();
    rows[Math.max(0, Math.min(rows.length - 1, moves[event.key]))].focus();
  });
}

export const currentRow = (host) => host.querySelector('.row[tabindex="0"]');

/** Where the reader is in a list, for `showRows` to return to. */
export function placeIn(host) {
  const row = currentRow(host);
  return row?.dataset.index ? { around: Number(row.dataset.index), offset: row.offsetTop - host.scrollTop } : {};
}

/** Shows a page of rows, with the item at `around` lying `offset` pixels down, and a row at each end for more. */
export function showRows(host, items, rowOf, { around = 0, offset } = {}) {
  const hadFocus = host.contains(document.activeElement);
  const from = Math.max(0, Math.min(around - PAGE_ROWS / 2, items.length - PAGE_ROWS));
  const to = Math.min(items.length, from + PAGE_ROWS);
  const more = (label, edge) => button("row more", () => showRows(host, items, rowOf, { around: edge }), label);
  const rows = items.slice(from, to).map(rowOf);
  for (const [at, row] of rows.entries()) row.dataset.index = from + at;
  fill(
    host,
    from > 0 && more(`Show ${number(from)} earlier`, from - 1),
    rows,
    to < items.length && more(`Show ${number(items.length - to)} more`, to),
  );
  const current = rows[around - from] ?? rows[0];
  for (const row of host.children) row.tabIndex = row === current ? 0 : -1;
  host.scrollTop = current ? current.offsetTop - (offset ?? host.clientHeight / 3) : 0;
  if (hadFocus) current?.focus({ preventScroll: true });
}

/** A row that opens a message. `below` is a second line. */
export function messageRow(message, { below, tokens = message.tokens, preview } = {}) {
  const caption = captionOf(message);
  return button(
    "row message",
    () => openMessage(message),
    html("b", { class: caption.colour }, caption.label),
    span("preview", preview ?? caption.preview),
    html("code", { class: "quiet entry", title: message.id ?? "" }, message.id),
    span("amount", number(tokens)),
    below && span("below", below),
  );
}
