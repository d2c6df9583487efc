// Messages. A problem stays until it is dismissed or put right.

import { button, byId, html, show } from "./dom.js";
import { commands } from "./state.js";

const notices = new Map();

function draw() {
  const shown = ([topic, text]) =>
    html("p", { class: "notice" }, html("span", {}, text), button("dismiss", topic, { class: "quiet" }, "Dismiss"));
  show(byId("notices"), [...notices].map(shown));
}

export function notify(text, topic = text) {
  notices.set(topic, text);
  draw();
}

export function dismiss(topic) {
  if (notices.delete(topic)) draw();
}

/** For screen readers only: what has just changed on the screen. */
export const announce = (text) => (byId("spoken").textContent = text);

commands.dismiss = dismiss;
