// A code among its neighbours, with the tabular list's notes.

import { addCode } from "./decisions.js";
import { button, byId, html, show } from "./dom.js";
import { keyOf, review, rowOf } from "./review.js";
import { call } from "./server.js";
import { commands, state } from "./state.js";

let [known, words] = [new Map(), null];

export async function showFamily({ code, system }, evidence = null) {
  const family = await call("codes/family", { code, system });
  known = new Map([family.code, ...family.ancestors, ...family.relatives].map((one) => [keyOf(one), one]));
  words = evidence;
  const link = (one) => button("browse", keyOf(one), { class: "quiet number" }, one.code);
  const addable = (one) => (one.billable !== false || one.in_model) && !review().done;
  const relative = (one) =>
    html(
      "li",
      { "aria-current": one.code === code },
      link(one),
      html("span", { class: "description" }, one.description),
      addable(one) && button("addRelative", keyOf(one), { "aria-label": `Add ${one.code}` }, "Add"),
    );
  const note = (one) => [html("dt", {}, one.kind, html("span", { class: "muted" }, ` at ${one.code}`)), html("dd", {}, one.lines.join("\n"))];
  show(
    byId("relatives"),
    html("h2", {}, `${family.code.code} ${family.code.description}`),
    html("ol", { class: "lineage" }, family.ancestors.map((one) => html("li", {}, link(one), one.description))),
    html("ul", { class: "relatives" }, family.relatives.map(relative)),
    family.notes.length > 0 && html("dl", {}, family.notes.flatMap(note)),
  );
  if (!byId("family").open) byId("family").showModal();
}

Object.assign(commands, {
  family: () => rowOf(state.chosen) && showFamily(rowOf(state.chosen)),
  browse: (key) => showFamily(known.get(key), words),
  addRelative(key) {
    byId("family").close();
    addCode(known.get(key), words);
  },
});
