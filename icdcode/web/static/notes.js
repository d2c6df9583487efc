// The pane of notes: editors with the evidence marked behind the text.

import { commonEnds } from "./admission.js";
import { byId, classes, html } from "./dom.js";

const sheets = new Map(); // By note: its textarea, its layer of marks, and the lines drawn there.
let lastEdited = null;

// A textarea turns every line end into \n, while offsets count the note as it was saved.
const displayed = (text) => text.replace(/\r\n?/g, "\n");

function savedOffset(text, offset) {
  let saved = 0;
  for (let seen = 0; seen < offset; seen++) saved += text.startsWith("\r\n", saved) ? 2 : 1;
  return saved;
}

/** The note's text after an edit, with the line ends outside the edit as they were. */
function edited(text, value) {
  if (!text.includes("\r")) return value;
  const shown = displayed(text);
  const [head, tail] = commonEnds(shown, value);
  const before = text.slice(0, savedOffset(text, head));
  const joined = before + value.slice(head, value.length - tail) + text.slice(savedOffset(text, shown.length - tail));
  return displayed(joined) === value ? joined : value;
}

export function showNotes(admission, on) {
  sheets.clear();
  lastEdited = null;
  const several = admission.notes.length > 1;
  const views = admission.notes.map((note) => {
    const marks = html("div", { class: "marks", "aria-hidden": true });
    const editor = html("textarea", {
      "aria-label": several ? `Note ${note.id}` : "Note",
      placeholder: several ? "Type or paste a note." : "Type or paste a note, or drop text or JSON Lines files here.",
      // Spelling and grammar checkers may send the text to their makers.
      spellcheck: false, autocomplete: "off", "data-gramm": false,
      oninput: () => on.edit(note, edited(note.text, editor.value)),
      onfocus: () => (lastEdited = note),
      onclick: () => editor.selectionStart === editor.selectionEnd && on.point(note, savedOffset(note.text, editor.selectionStart)),
    });
    editor.value = note.text;
    editor.setSelectionRange(0, 0);
    sheets.set(note, { editor, marks, drawn: [] });
    return html("article", { class: "note" }, several && head(note, on), html("div", { class: "sheet" }, marks, editor));
  });
  byId("notes").replaceChildren(...views);
  byId("notes").scrollTop = 0;
}

function head(note, on) {
  const time = html("input", {
    "aria-label": `Time of note ${note.id}`, placeholder: "YYYY-MM-DD hh:mm", autocomplete: "off",
    value: note.time ?? "", onchange: () => on.time(note, time.value.trim() || undefined),
  });
  const remove = html("button", { class: "quiet", "aria-label": `Remove note ${note.id}`, onclick: () => on.remove(note) }, "Remove");
  return html("div", { class: "note-head" }, html("span", {}, note.id), time, html("span", { class: "spacer" }), remove);
}

/** Marks `spans` lightly and `chosen` strongly; `inView` is one of the chosen. */
export function markEvidence(spans, chosen, inView) {
  const kindOf = (over) => classes({ chosen: over.some((span) => chosen.includes(span)), "in-view": over.includes(inView) });
  for (const [note, sheet] of sheets) {
    const lines = markedLines(note.text, [...spans, ...chosen].filter((span) => span.note === note), kindOf);
    // Laying out a long note is slow, so the lines that stay the same are left alone.
    const drawn = lines.map((line) => JSON.stringify(line));
    const [head, tail] = commonEnds(sheet.drawn, drawn);
    const old = [...sheet.marks.children];
    const fresh = document.createDocumentFragment();
    for (const line of lines.slice(head, lines.length - tail)) {
      fresh.append(html("div", {}, ...line.map(([text, kind]) => (kind === null ? text : html("mark", { class: kind }, text)))));
    }
    sheet.marks.insertBefore(fresh, old[old.length - tail] ?? null);
    for (const line of old.slice(head, old.length - tail)) line.remove();
    sheet.drawn = drawn;
  }
}

/** Each line as pieces of [text, kind], where the kind of unmarked text is null. */
function markedLines(text, spans, kindOf) {
  const cuts = [...new Set([0, text.length, ...spans.flatMap((span) => [span.start, span.end])])].sort((a, b) => a - b);
  const lines = [[]];
  for (const [index, end] of cuts.slice(1).entries()) {
    const over = spans.filter((span) => span.start < end && span.end >= end);
    const start = cuts[index] + (text.startsWith("\r\n", cuts[index] - 1) && cuts[index] > 0);
    for (const part of displayed(text.slice(start, end)).split(/(\n)/).filter(Boolean)) {
      lines.at(-1).push([part, over.length && part !== "\n" ? kindOf(over) : null]);
      if (part === "\n") lines.push([]);
    }
  }
  return lines;
}

export function scrollToEvidence() {
  byId("notes").querySelector(".in-view")?.scrollIntoView({ block: "nearest" });
}

export function focusNote(note = lastEdited) {
  (sheets.get(note) ?? sheets.values().next().value).editor.focus();
}

/** The words last selected in a note, as a list of one span or none. They are used only once. */
export function takeSelection() {
  const editor = sheets.get(lastEdited)?.editor;
  const selected = editor?.value.slice(editor.selectionStart, editor.selectionEnd) ?? "";
  if (!selected.trim()) return [];
  const start = editor.selectionEnd - selected.trimStart().length;
  const end = start + selected.trim().length;
  editor.setSelectionRange(end, end);
  return [{ note: lastEdited, start: savedOffset(lastEdited.text, start), end: savedOffset(lastEdited.text, end) }];
}
