export const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, so session text is never parsed. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const number = (amount) => amount.toLocaleString("en");
export const compact = (amount) => amount.toLocaleString("en", { notation: "compact" });
export const counted = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
export const clock = (timeMs) => clockFormat.format(timeMs);
export const day = (timeMs) => dayFormat.format(timeMs);

/** The kinds of event that the chart marks. The name is also a class in style.css. */
export const MARKS = {
  fold: { label: "Fold", glyph: "▼", types: ["folded"] },
  rule: { label: "Hide, remove, summarize", glyph: "■", types: ["hidden", "removed", "summarized"] },
  undo: { label: "Undo", glyph: "▲", types: ["unhidden", "restored", "reset"] },
  notice: { label: "Notice", glyph: "●", types: ["noticed", "reminded"] },
  rollover: { label: "Rollover", glyph: "◆", types: ["rolled_over"] },
  compaction: { label: "Seal or Pi's summary", glyph: "✚", types: ["sealed", "pi_summary"] },
};

export const markOf = (event) => Object.keys(MARKS).find((name) => MARKS[name].types.includes(event.type));
