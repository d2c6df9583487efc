// The list of open admissions. A file may hold thousands, so only the one that changed is redrawn.

import { byId, classes, counted, html } from "./dom.js";

const views = new Map();

export function showWorklist(admissions, open) {
  views.clear();
  const list = document.createDocumentFragment();
  for (const admission of admissions) {
    views.set(admission, list.appendChild(html("button", { onclick: () => open(admission) })));
    showEntry(admission, false);
  }
  byId("worklist").replaceChildren(list);
}

export function showEntry(admission, current) {
  const view = views.get(admission);
  if (!view) return;
  const details = [
    admission.notes.length > 1 && counted(admission.notes.length, "note"),
    admission.coded && counted(admission.accepted.length, "code"),
  ].filter(Boolean);
  const drawn = JSON.stringify([admission.id, details, admission.reviewed, current]);
  if (view.drawn === drawn) return;
  view.drawn = drawn;
  view.className = classes({ started: admission.coded, reviewed: admission.reviewed });
  view.tabIndex = current ? 0 : -1;
  view.setAttribute("aria-current", current);
  view.replaceChildren(html("span", {}, admission.id));
  if (details.length) view.append(html("span", { class: "muted" }, details.join(" · ")));
  if (current) view.scrollIntoView({ block: "nearest" });
}
