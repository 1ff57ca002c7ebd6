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

/** Shows a page of rows around the item at `around`, with a row at each end for more. */
export function showRows(host, items, rowOf, around = 0) {
  const hadFocus = host.contains(document.activeElement);
  const from = Math.max(0, Math.min(around - PAGE_ROWS / 2, items.length - PAGE_ROWS));
  const to = Math.min(items.length, from + PAGE_ROWS);
  const more = (label, edge) => button("row more", () => showRows(host, items, rowOf, edge), label);
  const rows = items.slice(from, to).map(rowOf);
  fill(
    host,
    from > 0 && more(`Show ${number(from)} earlier`, from - 1),
    rows,
    to < items.length && more(`Show ${number(items.length - to)} more`, to),
  );
  const current = rows[around - from];
  for (const row of host.children) row.tabIndex = row === current ? 0 : -1;
  host.scrollTop = current ? current.offsetTop - host.clientHeight / 3 : 0;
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
