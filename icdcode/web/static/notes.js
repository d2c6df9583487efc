// The notes as they are read: never editable, with each code's evidence highlighted.

import { badge, button, byId, classes, html, kbd, show, shownTime, when } from "./dom.js";
import { review, rows, slice } from "./review.js";
import { state, view } from "./state.js";

/** The selected words without the space around them, if they lie within one note. */
export function selectedWords() {
  const selection = getSelection();
  if (!state.sheet || state.editing || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  const found = [...byId("notes").querySelectorAll(".text")].flatMap((node, index) => {
    if (!range.intersectsNode(node)) return [];
    const [part, before] = [new Range(), new Range()];
    part.selectNodeContents(node);
    if (node.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
    if (node.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
    before.setStart(node, 0);
    before.setEnd(part.startContainer, part.startOffset);
    const text = part.toString();
    const start = [...before.toString()].length + text.length - text.trimStart().length;
    return text.trim() ? [{ note: state.sheet.notes[index].id, start, end: start + [...text.trim()].length }] : [];
  });
  return found.length === 1 ? found[0] : null;
}

/** Every span cuts the text, shown or not, so choosing a code leaves selected words selected. */
function marked(note, spans) {
  const cuts = [...new Set([0, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.map((start, index) => {
    const text = slice(note, start, cuts[index + 1]);
    const over = spans.filter((span) => span.start <= start && start < span.end);
    if (!over.length) return text;
    const shown = over.filter(({ row, kept }) => row.key === state.chosen || (kept && row.group !== "other" && row.verdict !== "rejected"));
    const chosen = shown.filter(({ row }) => row.key === state.chosen);
    const status = (chosen[0] ?? shown[0])?.status ?? "present";
    const attributes = {
      class: classes({ shown: shown.length, chosen: chosen.length, "in-view": chosen.some(({ at }) => at === state.inView), [status]: true }),
      title: shown.map(({ row, status }) => [row.code, row.description, status && `(${status})`].join(" ")).join("\n") || null,
      "data-do": shown.length ? "highlight" : null,
      "data-owners": JSON.stringify(shown.map(({ row, at }) => [row.key, at])),
    };
    return html("mark", attributes, text);
  });
}

function drawNotes() {
  const { sheet } = state;
  const spans = rows().flatMap((row) => row.spans.map((span, at) => ({ ...span, row, at })));
  const notes = sheet?.notes.map((note) => {
    const titled = sheet.notes.length > 1 || note.time;
    const time = html("span", { class: "muted" }, shownTime(note.time));
    const text = html("div", { class: "text" }, marked(note, spans.filter((span) => span.note === note.id)));
    return html("article", {}, titled && html("h3", {}, note.id, time), text);
  });
  const none = html("p", { class: "empty" }, "Choose an admission from the worklist, open a batch of notes, or start a new admission.");
  show(byId("notes"), notes ?? none);
  byId("notes").hidden = state.editing;
}

function drawHeading() {
  const { sheet, editing } = state;
  const done = sheet && review().done;
  const title = editing === "new" ? "New admission" : (sheet?.id ?? "Notes");
  const reading = sheet && !editing;
  show(
    byId("heading"),
    html("h2", { id: "admission-id" }, title),
    reading && sheet.patient && html("span", { class: "muted" }, `Patient ${sheet.patient}`),
    editing === "notes" && badge("Editing", "warning"),
    html("span", { class: "spacer" }),
    reading && !done && button("edit", null, { class: "quiet" }, "Edit ", kbd("e")),
    reading && button("previous", null, { class: "quiet", "aria-label": "Back to the previous admission" }, "Back ", kbd("p")),
    reading && button("next", null, { class: done ? "primary" : "quiet" }, "Next ", kbd("n")),
  );
  const finished = reading && done && sheet.review.done && `Finished by ${sheet.coder}, ${when(sheet.changed)}.`;
  const company = reading && state.company[sheet.number] && `${state.company[sheet.number]} has this admission open too.`;
  show(byId("company"), finished || company);
  byId("company").hidden = !(finished || company);
  byId("company").classList.toggle("good", Boolean(finished));
}

view(drawHeading);
view(drawNotes);
