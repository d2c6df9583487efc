// Editing, as a mode of its own: nothing changes until the notes are saved. They keep the order
// in which they stand here, whether or not they have times.

import { changeable, changeNotes, openAdmission } from "./admission.js";
import { choose } from "./decisions.js";
import { button, byId, html, shownTime } from "./dom.js";
import { dismiss, notify } from "./notices.js";
import { rows } from "./review.js";
import { call } from "./server.js";
import { commands, state, update, view, waitFor } from "./state.js";

const form = byId("editor");
const originals = new WeakMap(); // The note behind each draft, and what its fields first held.
let untouched = "";
let made = 0;

const drafts = () => [...byId("drafts").children];
const field = (draft, name) => draft.querySelector(`[name=${name}]`);
const contents = () => JSON.stringify([...new FormData(form)]);

export const hasEdits = () => Boolean(state.editing) && contents() !== untouched;

function addDraft(note) {
  const problem = `time-problem-${++made}`;
  const draft = html(
    "fieldset",
    { class: "draft", "aria-label": `Note ${note.id}` },
    html(
      "div",
      { class: "fields" },
      html("b", {}, note.id),
      html("input", { name: "time", "aria-label": `Time of ${note.id}`, "aria-describedby": problem, placeholder: "Time, as 2024-03-02 14:30", autocomplete: "off" }),
      html("span", { id: problem, class: "problem", role: "alert" }),
      button("removeNote", null, { class: "quiet" }, "Remove"),
    ),
    html("textarea", { name: "text", "aria-label": `Text of ${note.id}`, placeholder: "Type or paste a note.", spellcheck: "false", autocomplete: "off" }),
  );
  field(draft, "time").value = shownTime(note.time);
  field(draft, "text").value = note.text;
  originals.set(draft, { note, text: field(draft, "text").value, time: field(draft, "time").value });
  byId("drafts").append(draft);
  return draft;
}

function begin(mode, notes) {
  form.reset();
  byId("drafts").replaceChildren();
  notes.forEach(addDraft);
  byId("identity").hidden = mode !== "new";
  byId("example").hidden = mode !== "new" || !state.model.synthetic;
  untouched = contents();
  update({ editing: mode, preview: null });
  field(form, "text").setSelectionRange(0, 0);
  field(form, "text").focus();
}

/** Whether the editor can be left. If it holds unsaved text, says so. */
export function mayLeave() {
  if (hasEdits()) notify("Save your edits, or cancel them, first.", "refused");
  return !hasEdits();
}

function end() {
  dismiss("refused");
  update({ editing: false });
  byId("codes").focus();
}

/** The time in ISO 8601, or "" if the text is not a real date with an optional time. */
function isoTime(text) {
  const [, date, hour = "0", rest = ":00"] = text.match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d?)(:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)?))?$/) ?? [];
  const time = `${date}T${hour.padStart(2, "0")}${rest}`;
  return !Number.isNaN(Date.parse(time)) && hour < 24 && new Date(date).toISOString().startsWith(date) ? time : "";
}

/** The notes as written, or null after putting a message on each time that cannot be used. */
function written() {
  let latest = null;
  const notes = drafts().map((draft) => {
    const original = originals.get(draft);
    const [text, typed] = [field(draft, "text").value, field(draft, "time").value.trim()];
    const time = typed === original.time ? original.note.time : isoTime(typed) || null;
    let problem = "";
    if (typed && !time) problem = "Write the date too, year first: 2024-03-02 14:30.";
    else if (time && latest && Date.parse(time) < Date.parse(latest)) problem = "This is earlier than the note above.";
    latest = time ?? latest;
    draft.querySelector(".problem").textContent = problem;
    field(draft, "time").setAttribute("aria-invalid", Boolean(problem));
    // A text area rewrites line ends, so a note that was not touched keeps its own text.
    return { id: original.note.id, text: text === original.text ? original.note.text : text.toWellFormed(), time };
  });
  const wrong = form.querySelector("[aria-invalid=true]");
  wrong?.focus();
  return wrong ? null : notes;
}

function explain(refusal) {
  if (refusal.status === 409) refusal.message += " Copy what you need, cancel, and edit again.";
  throw refusal;
}

commands.save = async () => {
  const notes = state.editing && !state.waiting && written();
  if (!notes) return;
  if (!notes.some((note) => note.text.trim())) return notify("Type or paste a note first.", "refused");
  if (state.editing === "new") {
    const body = { id: form.admission.value.trim() || null, patient: form.patient.value.trim() || null, notes };
    const { number } = await waitFor("Reading the notes…", () => call("reviews/admissions", body));
    await openAdmission(number);
  } else if (hasEdits()) await changeNotes(notes).catch(explain);
  end();
  const flagged = rows().find((row) => row.flag && row.open);
  if (flagged) choose(flagged.key);
  commands.refreshWorklist();
};

Object.assign(commands, {
  edit: () => changeable() && begin("notes", state.sheet.notes),
  new: () => mayLeave() && begin("new", [{ id: "note 1", text: "", time: null }]),
  discard: () => (!hasEdits() || confirm("Discard your edits?")) && end(),
  removeNote: (_, target) => target.closest(".draft").remove(),

  addNote() {
    const taken = drafts().map((draft) => originals.get(draft).note.id);
    let count = taken.length + 1;
    while (taken.includes(`note ${count}`)) count += 1;
    field(addDraft({ id: `note ${count}`, text: "", time: null }), "text").focus();
  },

  async example() {
    if (!mayLeave()) return;
    const [note] = (await call(`example?seed=${Math.floor(Math.random() * 1e6)}`)).notes;
    [form.admission.value, field(form, "text").value] = [note.id, note.text];
    await commands.save();
  },
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  commands.save();
});
form.addEventListener("change", (event) => event.target.name === "time" && written());

view(() => (form.hidden = !state.editing));
