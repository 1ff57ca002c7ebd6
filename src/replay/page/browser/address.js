/** Browsers refuse many changes of the address in a short time, which a drag of the slider would make. */
const SETTLE_MS = 200;

/**
 * What the reader has chosen, kept in the address so that Back, reload and links work: `#118&find=api.ts`.
 * `at` is a request's number, "end", or "@" and an event's entry id. The others are `tab`, `find`, `file` and `open`.
 */
let choice = {};
let onChange;
let settling;

function addressOf({ at, ...rest }) {
  const more = new URLSearchParams(Object.entries(rest).filter(([, value]) => value)).toString();
  return `#${new URLSearchParams({ at }).toString().slice("at=".length).replace("%40", "@")}${more && `&${more}`}`;
}

function settle() {
  clearTimeout(settling);
  if (settling) history.replaceState(null, "", addressOf(choice));
  settling = undefined;
}

/** A change that `continues` the last one, as in a drag or in typing, adds no stop for Back. */
export function go(change, { continues = false } = {}) {
  const next = { ...choice, ...change };
  if (addressOf(next) === addressOf(choice)) return;
  if (continues) settling ??= setTimeout(settle, SETTLE_MS);
  else {
    settle();
    history.pushState(null, "", addressOf(next));
  }
  choice = next;
  onChange(choice);
}

export function followAddress(listener) {
  const read = () => {
    clearTimeout(settling);
    settling = undefined;
    choice = Object.fromEntries(new URLSearchParams(`at=${location.hash.slice(1)}`));
    choice.at ||= "end";
    listener(choice);
  };
  onChange = listener;
  addEventListener("popstate", read);
  read();
}

/** Goes to a request by its index, or to the end for the index after the last. */
export function goToPoint(replay, point, options) {
  go({ at: point >= replay.requests.length ? "end" : String(Math.max(0, point) + 1) }, options);
}

export const goToEvent = (event) => go({ at: `@${event.id}`, tab: "", open: "" });

export const openMessage = (message) => go({ open: String(message.index) });
