// A stay as a table: a row for every code that was ever assigned, and a column for each note.

import { button, byId, html, percent, show } from "./dom.js";
import { keyOf } from "./review.js";
import { call } from "./server.js";
import { state, view } from "./state.js";

const SHADES = 4;
let [asked, steps, problem] = ["", null, ""];

function table() {
  const listed = steps.map((step) => new Map(step.codes.map((code) => [keyOf(code), code])));
  const assigned = new Map(steps.flatMap((step) => step.codes.filter((code) => code.assigned).map((code) => [keyOf(code), code])));
  const cell = (code) =>
    html("td", { class: code?.assigned ? "assigned" : null, "data-shade": Math.round(SHADES * (code?.probability ?? 0)) }, code ? percent(code.probability) : "–");
  const row = ([key, code]) =>
    html(
      "tr",
      { "aria-current": key === state.chosen },
      html("th", { scope: "row" }, button("choose", key, { class: "quiet", title: code.description, tabindex: -1 }, html("b", {}, code.code), ` ${code.description}`)),
      listed.map((step) => cell(step.get(key))),
    );
  const heading = (step) => html("th", { scope: "col" }, step.after, step.time && html("small", {}, step.time.slice(5, 16).replace("T", " ")));
  return html("table", {}, html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Code"), steps.map(heading))), html("tbody", {}, [...assigned].map(row)));
}

async function draw() {
  const { sheet, editing } = state;
  byId("stay").hidden = !sheet || sheet.notes.length < 2 || Boolean(editing);
  if (byId("stay").hidden || !byId("stay").open) return;
  const wanted = `${sheet.number} ${sheet.edition}`;
  if (asked !== wanted) {
    [asked, steps, problem] = [wanted, null, ""];
    draw();
    const answer = await call(`reviews/admissions/${sheet.number}/stay`).catch((refusal) => refusal);
    if (asked !== wanted) return;
    [steps, problem] = [answer.steps, answer.message];
    if (answer.passing) asked = ""; // The next refresh asks again.
  }
  show(byId("course"), steps ? table() : html("p", { class: "muted" }, problem || "Reading the stay…"));
}

view(draw);
byId("stay").addEventListener("toggle", draw);
