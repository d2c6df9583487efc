// Opens an admission and changes it, with undo and redo. Every change goes to the server as its
// parts `before` and `after`, and is undone by swapping the two.

import { byId } from "./dom.js";
import { announce, dismiss, notify } from "./notices.js";
import { flush, outbox, post } from "./outbox.js";
import { review, rows } from "./review.js";
import { call, coder } from "./server.js";
import { commands, state, update, view, waitFor } from "./state.js";

const histories = new Map();
let opening = 0;

export function history(number = state.sheet?.number) {
  if (!histories.has(number)) histories.set(number, { undo: [], redo: [] });
  return histories.get(number);
}

export async function openAdmission(number) {
  const mine = ++opening;
  await waitFor("Opening the admission…", async () => {
    const sheet = await call(`reviews/admissions/${number}`);
    if (mine !== opening) return;
    sessionStorage.setItem("open", number);
    getSelection().removeAllRanges();
    dismiss("refused");
    state.sheet = sheet;
    update({ editing: false, chosen: rows().find((row) => row.open)?.key ?? null, inView: 0 });
    byId("notes").scrollTop = byId("codes").scrollTop = 0;
    announce(`Admission ${sheet.id}`);
  });
}

/** Takes the server's word for the open admission, which omits notes that have not changed. */
function accept(sheet) {
  if (sheet.number === state.sheet?.number && (sheet.notes || sheet.edition === state.sheet.edition)) {
    state.sheet = { ...state.sheet, ...sheet };
  }
  update();
}

/** Picks up what other coders have changed. */
export async function refreshAdmission() {
  const [{ sheet }, { posted }] = [state, outbox];
  if (!sheet || outbox.waiting.length || state.editing) return;
  try {
    const fresh = await call(`reviews/admissions/${sheet.number}?edition=${sheet.edition}`);
    if (state.sheet !== sheet || outbox.posted !== posted || state.editing) return;
    if (fresh.edition !== sheet.edition) histories.delete(sheet.number);
    accept(fresh);
  } catch (refusal) {
    if (refusal.status !== 404) throw refusal;
    if (state.sheet === sheet) update({ sheet: null });
  }
}

/** Whether the open admission can be changed now. If it is finished, says how to go on. */
export function changeable() {
  if (!state.sheet || state.waiting || state.editing) return false;
  if (review().done) notify("This admission is finished. Reopen it to change it.", "refused");
  return !review().done;
}

function send({ before, after }) {
  dismiss("refused");
  getSelection().removeAllRanges(); // So that no later code takes these words as its evidence.
  post({ number: state.sheet.number, edition: state.sheet.edition, coder: coder(), before, after });
  update();
}

function remember(change) {
  history().undo.push(change);
  history().redo.length = 0;
}

export function change(after) {
  const now = review();
  const before = Object.fromEntries(Object.keys(after).map((part) => [part, now[part]]));
  if (after.codes) before.codes = Object.fromEntries(Object.keys(after.codes).map((key) => [key, now.codes[key] ?? null]));
  if (JSON.stringify(before) === JSON.stringify(after)) return;
  remember({ before, after });
  send({ before, after });
}

/** A change of notes waits for the server, which moves the evidence and reads them again. */
function sendNotes({ before, after }) {
  return waitFor("Reading the notes again…", async () => {
    await flush();
    const { number, edition } = state.sheet;
    const answer = await call(`reviews/admissions/${number}/changes`, { edition, coder: coder(), before, after });
    accept(answer.admission);
    return answer.change;
  });
}

export async function changeNotes(notes) {
  const { number } = state.sheet;
  const whole = await sendNotes({ before: {}, after: { notes } });
  if (whole.before.notes && number === state.sheet?.number) remember(whole);
}

async function step(from, to) {
  const stacks = history();
  const last = stacks[from].at(-1);
  if (!last || state.waiting || state.editing) return;
  const change = from === "undo" ? { before: last.after, after: last.before } : last;
  if (change.after.notes) await sendNotes(change);
  else send(change);
  stacks[to].push(stacks[from].pop());
  update({ chosen: Object.keys(change.after.codes ?? {})[0] ?? state.chosen, inView: 0 });
  announce(from === "undo" ? "Undone" : "Redone");
}

commands.undo = () => step("undo", "redo");
commands.redo = () => step("redo", "undo");

outbox.onSaved = (sheet) => {
  accept(sheet);
  if (!outbox.waiting.length) commands.refreshWorklist();
};

outbox.onRefused = async (number, refusal) => {
  histories.delete(number);
  update();
  const sheet = await call(`reviews/admissions/${number}`).catch(() => null);
  const where = sheet ? ` to ${sheet.id}` : "";
  notify(`Your change${where} was not saved. ${refusal.message} Look again, and repeat it if it still holds.`);
  if (sheet && !outbox.waiting.length && !state.editing) accept(sheet);
};

view(() => (byId("saving").textContent = outbox.waiting.length ? "Saving…" : outbox.posted ? "Saved" : ""));
