// The list of codes, with each one's evidence, reasons and verdict, and the tools above it.

import { history } from "./admission.js";
import { badge, button, byId, classes, html, kbd, percent, show, when } from "./dom.js";
import { GROUPS, quote, review, rowOf, rows, sequence } from "./review.js";
import { coder } from "./server.js";
import { state, view } from "./state.js";

const QUOTES_IN_OTHER_ROWS = 3;
const FLAGS = {
  lost: "An edit removed its evidence. Accept it again, or reject it.",
  withdrawn: "The model no longer suggests it.",
};

function reasons(row) {
  const line = (kind, text) => text && html("p", { class: `reason ${kind}` }, text);
  return [
    line("alarm", FLAGS[row.flag] ?? (row.unsupported && `Recorded, but ${row.unsupported}.`)),
    line("", row.recorded && !row.in_model && "Not checked: the model does not know this code."),
    line("", row.withheld && `Withheld: ${row.withheld}`),
    line("", row.added && `Added: ${row.added}`),
  ];
}

function quotes(row, chosen) {
  const seen = new Set();
  const distinct = (span) => {
    const words = `${quote(span).toLowerCase()} ${span.status}`;
    return span.kept && !seen.has(words) && seen.add(words) && seen.size <= QUOTES_IN_OTHER_ROWS;
  };
  return row.spans.map((span, at) => {
    if (!chosen && !distinct(span)) return null;
    const attributes = { class: classes({ "in-view": chosen && at === state.inView, dropped: !span.kept }), "data-span": at, tabindex: -1 };
    const status = span.status && (chosen || span.status !== "present") && html("i", { class: span.status }, span.status);
    return button("quote", row.key, { ...attributes, title: span.section?.replaceAll("_", " ") }, html("span", {}, quote(span)), status);
  });
}

/** What can be done with the chosen code. It stands below the list, so that no row has to move. */
function drawActions() {
  const row = !state.editing && rowOf(state.chosen);
  const [open, position] = [row && !review().done, sequence().findIndex((one) => one.key === state.chosen)];
  const span = row?.spans?.[state.inView];
  const action = (command, label, key, possible) => button(command, null, { class: "quiet", disabled: !possible }, `${label} `, kbd(key));
  show(
    byId("actions"),
    action("principal", "Make principal", "P", open && position !== 0),
    action("mark", "Mark words", "m", open),
    action("toggleSpan", span?.kept === false ? "Keep words" : "Drop words", "x", open && span && position >= 0),
    action("family", "Look up", "i", row),
  );
  byId("actions").hidden = !state.sheet || state.editing === "new";
}

/** Who decided, where it was somebody else. The tip says when, for everybody. */
function stamp(row) {
  const { codes, stamps } = state.sheet.review;
  const own = row.verdict !== "undecided" && row.verdict === codes[row.key]?.verdict && stamps[row.key];
  return own && { text: `${row.verdict} by ${own.coder}`, time: when(own.time), other: own.coder !== coder() };
}

function codeRow(row, position, done) {
  const chosen = row.key === state.chosen;
  const verdict = (command, wanted, sign, name) =>
    button(command, row.key, { class: command, "aria-label": `${name} ${row.code}`, "aria-pressed": row.verdict === wanted, tabindex: chosen ? 0 : -1, disabled: done }, sign);
  const attributes = { class: `code ${row.verdict} ${row.group}`, "data-do": "choose", "data-key": row.key, "data-code": row.code, "aria-current": chosen };
  const decided = stamp(row);
  const badges = [
    row.recorded && !row.unsupported && badge("recorded", "outlined"),
    row.billable === false && badge("not billable", "warning"),
    decided?.other && badge(decided.text, "outlined"),
  ];
  const likely = row.probability !== null && !row.added && [percent(row.probability), html("meter", { value: row.probability, "aria-hidden": true })];
  return html(
    "li",
    { ...attributes, title: decided && `${decided.text}, ${decided.time}` },
    html("span", { class: "number" }, row.code),
    html("span", { class: "description" }, row.description),
    html("span", { class: "probability" }, likely),
    html("span", { class: "verdict" }, verdict("accept", "accepted", "✓", "Accept"), verdict("reject", "rejected", "✕", "Reject")),
    html("div", { class: "why" }, reasons(row), html("div", { class: "quotes" }, quotes(row, chosen), badges)),
    position === 0 && badge("principal", "accent"),
  );
}

function drawPreview() {
  const said = (span) => span.status === "present" ? span.text : `${span.text} (${span.status})`;
  const row = (code) =>
    html(
      "li",
      { class: "code" },
      html("span", { class: "number" }, code.code),
      html("span", { class: "description" }, code.description),
      html("span", { class: "probability" }, !code.added && percent(code.probability)),
      html("div", { class: "why" }, html("p", { class: "reason" }, [...new Set(code.evidence.map(said))].join(" · "))),
    );
  const remark = state.preview ? "Nothing is stored until you save. Save to review these codes." : "Codes follow the text as you type.";
  show(byId("codes"), html("ul", {}, (state.preview ?? []).map(row)), html("p", { class: "empty" }, remark));
}

function drawCodes() {
  const { sheet, editing } = state;
  if (editing === "new") return drawPreview();
  if (!sheet) return show(byId("codes"));
  const [all, { done }, order] = [rows(), review(), sequence().map((row) => row.key)];
  const groups = Object.entries(GROUPS).map(([group, title]) => {
    const own = all.filter((row) => row.group === group);
    const list = html("ul", {}, own.map((row) => codeRow(row, order.indexOf(row.key), done)));
    return html("div", { class: `group ${group}`, hidden: !own.length }, html("h3", {}, title), list);
  });
  show(byId("codes"), groups, !all.length && html("p", { class: "empty" }, "The model found no code. Add any that apply, and finish."));
}

function drawTools() {
  const { sheet, editing, waiting } = state;
  const [all, done] = [rows(), sheet && review().done];
  const open = all.filter((row) => row.open);
  const active = sheet && !editing;
  const stepper = (command, sign, name) =>
    button(command, null, { class: "quiet icon", "aria-label": name, title: name, disabled: !history()[command].length }, sign);
  show(
    byId("tools"),
    html("h2", {}, "Codes"),
    active && html("span", { id: "tally", class: "muted" }, done ? "finished" : open.length ? `${open.length} to decide` : "all decided"),
    html("span", { class: "spacer" }),
    active && [
      stepper("undo", "↶", "Undo"),
      stepper("redo", "↷", "Redo"),
      button("acceptRest", null, { class: "quiet", hidden: done || !open.some((row) => row.group !== "check") }, "Accept the rest ", kbd("f")),
      button("finish", null, { class: open.length ? "" : "primary", hidden: done }, "Done ", kbd("d")),
      button("reopen", null, { hidden: !done }, "Reopen"),
    ].flat(),
  );
  byId("search").disabled = !active || done;
  byId("waiting").textContent = waiting || (editing === "notes" ? "The codes will follow once you save." : "");
  byId("coding").classList.toggle("stale", Boolean(waiting || editing === "notes" || (editing && state.previewing)));
  byId("reading").classList.toggle("stale", Boolean(waiting));
  byId("codes").setAttribute("aria-busy", Boolean(waiting));
}

view(drawTools);
view(drawCodes);
view(drawActions);
