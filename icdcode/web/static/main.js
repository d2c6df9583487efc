// Starts the page, and keeps it in step with the rest of the team.

import { openAdmission, refreshAdmission } from "./admission.js";
import "./batches.js";
import "./codes.js";
import { byId, counted, percent } from "./dom.js";
import { hasEdits } from "./editor.js";
import "./finder.js";
import "./keys.js";
import "./marks.js";
import { dismiss, notify } from "./notices.js";
import { flush, outbox } from "./outbox.js";
import "./preview.js";
import "./rates.js";
import "./sequence.js";
import { askName, call, coder, Refusal } from "./server.js";
import { commands, state, update } from "./state.js";
import "./stay.js";
import { refreshWorklist, takeNext, totals } from "./worklist.js";

const REFRESH_MILLISECONDS = 5000;

function report(refusal) {
  if (refusal.passing && outbox.waiting.length) return; // The outbox has said so.
  notify(refusal.message, refusal.passing ? "server" : refusal.message);
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  report(event.reason);
});
addEventListener("beforeunload", (event) => (outbox.waiting.length || hasEdits()) && event.preventDefault());

commands.rename = async () => {
  await askName();
  byId("coder").textContent = coder();
};

async function refreshModel() {
  const model = await call("model");
  byId("model").textContent = `${model.model} · ${counted(model.labels, "code")} · threshold ${percent(model.threshold)}`;
  byId("synthetic").hidden = !model.synthetic;
  update({ model });
}

async function keepInStep() {
  try {
    await Promise.all([refreshModel(), refreshWorklist(), refreshAdmission()]);
    if (!outbox.waiting.length) dismiss("server");
  } catch (refusal) {
    report(refusal);
  }
  setTimeout(keepInStep, REFRESH_MILLISECONDS);
}

async function start() {
  await call("reviews/worklist", { coder: "-", limit: 1 }); // Asks for the token, if need be.
  if (!coder()) await askName();
  byId("coder").textContent = coder();
  setTimeout(keepInStep, REFRESH_MILLISECONDS);
  await Promise.all([refreshModel(), flush()]);
  await refreshWorklist();
  const last = sessionStorage.getItem("open");
  if (last) await openAdmission(Number(last)).catch(() => sessionStorage.removeItem("open"));
  if (!totals().all) return commands.new();
  if (!state.sheet) await takeNext();
  byId("codes").focus();
}

start();
