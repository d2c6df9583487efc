// Elements are only ever built here, from text nodes, so no note or id can become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The names whose values are true, as a class attribute. */
export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

let fading;

export function say(text) {
  byId("message").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (byId("message").textContent = ""), 3000 + 50 * text.length);
}
