// Elements are only ever built here, from text nodes, so no note or id can become markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat().filter((child) => child || child === 0);

export function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) continue;
    node.setAttribute(name, value);
  }
  for (const child of present(children)) node.append(child);
  return node;
}

/** A button for the command of this name, which is called with `key`. */
export const button = (command, key, attributes, ...children) =>
  html("button", { type: "button", "data-do": command, "data-key": key, ...attributes }, ...children);

/** Gives a node these children by changing only what differs, so focus and selected words stay. */
export function show(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const old = [...parent.childNodes];
  wanted.forEach((node, index) => {
    const standing = old[index];
    if (!standing) parent.append(node);
    else if (standing.isEqualNode(node)) return;
    else if (standing.nodeName !== node.nodeName || node instanceof Text) standing.replaceWith(node);
    else {
      for (const name of standing.getAttributeNames()) if (!node.hasAttribute(name)) standing.removeAttribute(name);
      for (const { name, value } of node.attributes) standing.setAttribute(name, value);
      show(standing, [...node.childNodes]);
    }
  });
  for (const node of old.slice(wanted.length)) node.remove();
}

/** The names whose values are true, as a class attribute. */
export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => (share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`);

export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A note's time as its file gave it, in no time zone of ours. */
export const shownTime = (time) => (time ?? "").replace(/T(\d\d:\d\d)(:00$)?/, " $1");

export const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);

export const kbd = (key) => html("kbd", { "aria-hidden": true }, key);
