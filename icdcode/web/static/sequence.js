// The accepted codes in their order, which can be changed by dragging, and the rules they break.

import { choose, moveTo } from "./decisions.js";
import { button, byId, html, show } from "./dom.js";
import { review, sequence } from "./review.js";
import { state, view } from "./state.js";

const strip = byId("sequence");
let dragged = null;

view(() => {
  if (!state.sheet || state.editing === "new") return show(strip);
  const [accepted, { done }] = [sequence(), review()];
  const at = accepted.findIndex((row) => row.key === state.chosen);
  const chip = (row, index) =>
    html(
      "li",
      { draggable: String(!done), "data-key": row.key, "data-position": index },
      button("choose", row.key, { title: row.description, "aria-pressed": index === at }, html("small", {}, index ? index + 1 : "Principal"), row.code),
    );
  const mover = (command, sign, name, possible) =>
    button(command, null, { class: "quiet icon", "aria-label": name, title: name, disabled: done || !possible }, sign);
  show(
    strip,
    html(
      "div",
      { class: "order" },
      accepted.length ? html("ol", { "aria-label": "Accepted codes, in order" }, accepted.map(chip)) : html("p", { class: "muted" }, "Accepted codes line up here, principal first."),
      mover("earlier", "←", "Move the chosen code earlier", at > 0),
      mover("later", "→", "Move the chosen code later", at >= 0 && at < accepted.length - 1),
    ),
    html("ul", { id: "broken", tabindex: state.sheet.broken.length ? 0 : null, "aria-label": "Broken rules", "aria-live": "polite" }, state.sheet.broken.map((rule) => html("li", {}, html("b", {}, rule.query ? "Query: " : "Rule: "), rule.message))),
  );
});

strip.addEventListener("dragstart", (event) => (dragged = event.target.closest?.("[data-position]")?.dataset.key));
strip.addEventListener("dragend", () => (dragged = null));
strip.addEventListener("dragover", (event) => dragged && event.preventDefault());
strip.addEventListener("drop", (event) => {
  const target = event.target.closest("[data-position]");
  if (!dragged || !target) return;
  moveTo(dragged, Number(target.dataset.position));
  choose(dragged);
});
