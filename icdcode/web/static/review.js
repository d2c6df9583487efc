// The review page: what is open, and what each click and key does.

import { Admission, keyOf } from "./admission.js";
import { focusCode, scrollToCode, showCodes } from "./codes.js";
import { byId, counted, say } from "./dom.js";
import { admissionsOf, download, readFile } from "./files.js";
import { startFinder } from "./finder.js";
import { focusNote, markEvidence, scrollToEvidence, showNotes, takeSelection } from "./notes.js";
import { call } from "./server.js";
import { showTimeline } from "./timeline.js";
import { showEntry, showWorklist } from "./worklist.js";

const TYPING_PAUSE = 120; // Milliseconds.
const TOP_K = 30; // More than are listed, so that a stay's lines start before a code is assigned.

let model = { threshold: 0.5, systems: [] };
let admissions = [];
let current;
let place = {}; // The chosen code's key, and which of its spans is in view.
let unsaved = false;
let asking = false;
let timer;

const chosenRow = () => current.rows.find((row) => keyOf(row) === place.key);

function draw() {
  const rows = current.rows;
  const chosen = chosenRow();
  if (!chosen) place = {};
  else if (place.quote >= chosen.evidence.length) place.quote = 0;
  const standing = rows.filter((row) => row.accepted ?? row.assigned);
  markEvidence(standing.flatMap((row) => row.evidence), chosen?.evidence ?? [], chosen?.evidence[place.quote]);
  showCodes(current, place, { choose, decide });
  showTimeline(current, place.key, model.threshold, choose);
  showEntry(current, true);
  const left = current.undecided.length;
  byId("tally").textContent = current.blank ? "" : `${current.accepted.length} accepted · ${left} to review`;
  byId("progress").textContent = `${admissions.filter((admission) => admission.reviewed).length} of ${admissions.length} done`;
  byId("finish").disabled = current.blank || current.reviewed;
}

/** Brings the codes up to date. One request is out at a time, and a stale answer is dropped. */
async function ask() {
  if (asking || current.answered === current.edits) return;
  asking = true;
  const [admission, edits, notes] = [current, current.edits, [...current.notes]];
  const sent = notes.map(({ text, time }, index) => ({ id: String(index), text, time, admission: "stay" }));
  let steps = [];
  let problem = "";
  try {
    if (!admission.blank) {
      const answer = await call(notes.length > 1 ? "stay" : "predict", { notes: sent, top_k: TOP_K });
      steps = answer.steps ?? answer.predictions;
    }
  } catch (error) {
    problem = error.message;
  }
  asking = false;
  if (admission !== current || edits !== admission.edits) return ask();
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
  if (problem) timer = setTimeout(ask, 3000);
  else admission.answer(steps, notes);
  draw();
}

function changed() {
  unsaved = true;
  draw();
  clearTimeout(timer);
  timer = setTimeout(ask, TYPING_PAUSE);
}

const noteActions = {
  edit(note, text) {
    current.edit(note, text);
    changed();
  },
  time(note, time) {
    note.time = time;
    current.edits++;
    changed();
  },
  remove(note) {
    if (note.text.trim() && !confirm("Remove this note from the review?")) return;
    current.removeNote(note);
    showNotes(current, noteActions);
    changed();
  },
  point(note, offset) {
    const covers = (span) => span.note === note && span.start < offset && offset < span.end;
    const row = current.rows.find((row) => (row.accepted ?? row.assigned) && row.evidence.some(covers));
    if (!row) return;
    place = { key: keyOf(row), quote: row.evidence.findIndex(covers) };
    draw();
    scrollToCode();
  },
};

function open(admission) {
  if (current) showEntry(current, false);
  [current, place] = [admission, {}];
  byId("admission-id").value = admission.id;
  byId("problem").hidden = true;
  showNotes(admission, noteActions);
  draw();
  byId("codes").scrollTop = 0;
  ask();
}

/** Adds admissions in place of an untouched one, under ids that no other has. */
function add(added) {
  admissions = admissions.filter((admission) => !admission.blank || admission.coded);
  const ids = new Set(admissions.map((admission) => admission.id));
  for (const admission of added) {
    const wanted = admission.id;
    for (let copy = 2; ids.has(admission.id); copy++) admission.id = `${wanted} (${copy})`;
    ids.add(admission.id);
    admissions.push(admission);
  }
  showWorklist(admissions, open);
  open(added[0]);
}

function addBlank() {
  // Downloads from different days are often joined, so the id holds the moment.
  add([new Admission(`note-${new Date().toLocaleString("sv").replace(/[-:]/g, "").replace(" ", "-")}`)]);
  focusNote();
}

async function openFiles(files) {
  const [added, problems] = [[], []];
  for (const file of [...files]) {
    await readFile(file).then(
      (read) => (read.length ? added.push(read) : problems.push(`${file.name} holds no notes.`)),
      (error) => problems.push(`${file.name} was not opened. ${error.message}`),
    );
  }
  if (added.length) add(added.flat());
  if (problems.length) say(problems.join(" "));
  byId("files").value = "";
}

function choose(key, quote = 0) {
  place = { key, quote };
  draw();
  focusCode();
  scrollToCode();
  scrollToEvidence();
}

function decide(row, accepted) {
  if (!row) return;
  current.decide(row, accepted);
  unsaved = true;
  choose(keyOf(row));
}

function moveCode(step) {
  const rows = current.rows;
  const row = rows[rows.findIndex((row) => keyOf(row) === place.key) + step];
  if (row) choose(keyOf(row));
}

function moveQuote(step) {
  const count = chosenRow()?.evidence.length;
  if (count) choose(place.key, (place.quote + step + count) % count);
}

function moveAdmission(step) {
  const next = admissions[admissions.indexOf(current) + step];
  if (next) open(next);
}

function decideAndMove(accepted) {
  if (!chosenRow()) return;
  decide(chosenRow(), accepted);
  moveCode(1);
}

function setEvidence(change) {
  const row = chosenRow();
  const evidence = row && change(row);
  if (evidence) decide({ ...row, evidence }, true);
}

function addCode(code) {
  const listed = current.codes.find((other) => keyOf(other) === keyOf(code));
  const row = current.rows.find((other) => keyOf(other) === keyOf(code));
  const evidence = [...takeSelection(), ...(row?.accepted || row?.assigned ? row.evidence : [])];
  decide({ ...code, evidence, origin: row?.origin ?? (listed?.assigned ? undefined : "added") }, true);
}

function finish() {
  if (current.blank || current.answered !== current.edits) return;
  for (const code of current.undecided) current.decide(code, true);
  current.recorded = unsaved = true;
  draw();
}

function save() {
  const coded = admissions.filter((admission) => admission.coded);
  if (!coded.length) return say("Nothing is reviewed yet. Accept or reject a code first.");
  download(coded, model.systems.length > 1);
  unsaved = false;
  const undecided = coded.reduce((sum, admission) => sum + admission.undecided.length, 0);
  const left = [
    undecided && counted(undecided, "undecided suggestion"),
    admissions.length > coded.length && counted(admissions.length - coded.length, "unreviewed admission"),
  ].filter(Boolean);
  say(`Downloaded ${counted(coded.length, "admission")}${left.length ? `, leaving out ${left.join(" and ")}` : ""}.`);
}

const BUTTONS = {
  help: () => byId("keys").showModal(),
  open: () => byId("files").click(),
  download: save,
  new: addBlank,
  finish,
  "add-note": () => {
    current.addNote();
    showNotes(current, noteActions);
    changed();
    focusNote(current.notes.at(-1));
  },
  example: () =>
    call(`example?seed=${admissions.filter((admission) => !admission.blank).length}`)
      .then(({ notes }) => admissionsOf(notes))
      .then(add, (error) => say(error.message)),
};

const KEYS = {
  ArrowDown: () => moveCode(1),
  ArrowUp: () => moveCode(-1),
  ArrowRight: () => moveQuote(1),
  ArrowLeft: () => moveQuote(-1),
  j: () => moveCode(1),
  k: () => moveCode(-1),
  a: () => decideAndMove(true),
  r: () => decideAndMove(false),
  u: () => decide(chosenRow(), undefined),
  m: () => setEvidence((row) => [...takeSelection(), ...(row.accepted ? row.evidence : [])]),
  x: () => setEvidence((row) => row.accepted && row.evidence.toSpliced(place.quote, 1)),
  n: () => moveAdmission(1),
  p: () => moveAdmission(-1),
  e: () => focusNote(),
  f: finish,
  o: BUTTONS.open,
  d: save,
  "/": () => byId("search").focus(),
  "?": BUTTONS.help,
};

for (const [id, act] of Object.entries(BUTTONS)) byId(id).addEventListener("click", () => act());
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.closest("dialog")) return;
  if (event.key === "Escape") {
    event.target.blur();
    if (place.key) focusCode();
    else moveCode(1);
  } else if (KEYS[event.key] && !event.target.matches("input, textarea")) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
byId("files").addEventListener("change", (event) => openFiles(event.target.files));
byId("admission-id").addEventListener("change", ({ target }) => {
  const id = target.value.trim();
  if (id && !admissions.some((other) => other !== current && other.id === id)) current.id = id;
  else say("Each admission needs an id of its own.");
  target.value = current.id;
  showEntry(current, true);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") openFiles(event.dataTransfer.files);
  });
}
addEventListener("resize", () => showTimeline(current, place.key, model.threshold, choose));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
startFinder(addCode);
addBlank();

try {
  model = await call("model");
  const labels = counted(model.labels, model.level === "category" ? "category label" : "code");
  byId("model").textContent = `${model.model} · ${labels} · threshold ${Math.round(100 * model.threshold)}%`;
  byId("synthetic").hidden = byId("example").hidden = !model.synthetic;
  await call("codes/search", { query: "a" }); // The first search builds the server's index.
} catch (error) {
  say(error.message);
}
