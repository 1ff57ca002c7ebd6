export const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes, so session text is never parsed. Empty children are skipped. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Number.POSITIVE_INFINITY)) if (child) node.append(child);
  return node;
}

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const span = (className, ...children) => html("span", { class: className }, children);

export function button(className, onClick, ...children) {
  const node = html("button", { type: "button", class: className }, children);
  node.addEventListener("click", onClick);
  return node;
}

/** The text, with each match of a global pattern marked. */
export function marked(text, pattern) {
  if (!pattern) return text;
  return text.split(pattern).map((piece, index) => (index % 2 === 1 ? html("mark", {}, piece) : piece));
}
