export const number = (amount) => amount.toLocaleString("en");
export const compact = (amount) => amount.toLocaleString("en", { notation: "compact" });
export const counted = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const clipped = (text, chars) =>
  text.length > chars ? `${text.slice(0, chars).replace(/\p{Cs}$/u, "")}…` : text;

const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
export const clock = (timeMs) => clockFormat.format(timeMs);
export const day = (timeMs) => dayFormat.format(timeMs);

/** The symbols on the chart, by an event's `mark`. The name is also a class in style.css. */
export const MARKS = {
  fold: { label: "Fold", glyph: "▼" },
  rule: { label: "Hidden, removed or shortened", glyph: "■" },
  undo: { label: "Brought back", glyph: "▲" },
  notice: { label: "Notice", glyph: "●" },
  rollover: { label: "New window", glyph: "◆" },
  compaction: { label: "Compaction", glyph: "✚" },
};

export const eventTitle = ({ mark, title }) => (mark ? `${MARKS[mark].glyph} ${title}` : title);

/** All records of a kind open with the same words, so each kind has a fixed preview in place of its first words. */
const RECORDS = {
  "fold log": { label: "Fold log", colour: "fold", preview: "A short log in place of tool work" },
  summary: { label: "Summary", colour: "rule", preview: "A model's summary, in place of earlier messages" },
  brief: { label: "Brief", colour: "rollover", preview: "What the new window was told of the last one" },
  seal: { label: "Compaction", colour: "compaction", preview: "The conversation so far, with its tool work as a log" },
  "Pi's summary": { label: "Pi's summary", colour: "compaction" },
  "carried words": { label: "Your words", colour: "compaction", preview: "Your words, repeated after Pi's summary" },
};

const SENDERS = {
  user: { label: "You", colour: "user" },
  agent: { label: "Agent" },
  tool: { label: "Result" },
  system: { label: "System", preview: "The system prompt and the list of tools" },
};

/** How a message is headed, wherever it shows. */
export function captionOf({ from, kind, preview, failed }) {
  const known = from === "record" ? (RECORDS[kind] ?? { label: "Notice", colour: "notice" }) : SENDERS[from];
  return { label: kind, colour: "quiet", preview, ...known, ...(failed && { label: "Failed", colour: "rule" }) };
}

export const rangeText = ([first, last]) => (first === last ? number(first) : `${number(first)}–${number(last)}`);

const MAX_RANGES = 4;

/** Ranges of request numbers, as "requests 3–9, 12". */
export function requestsText(ranges) {
  if (ranges.length === 0) return "no request";
  const noun = ranges.length === 1 && ranges[0][0] === ranges[0][1] ? "request" : "requests";
  const more = ranges.length > MAX_RANGES ? " and later ones" : "";
  return `${noun} ${ranges.slice(0, MAX_RANGES).map(rangeText).join(", ")}${more}`;
}
