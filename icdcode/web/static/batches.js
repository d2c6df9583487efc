// Opening, exporting and deleting batches. The server reads the files, with the commands' readers.

import { refreshAdmission } from "./admission.js";
import { button, byId, counted, html, number, show, when } from "./dom.js";
import { hasEdits } from "./editor.js";
import { notify } from "./notices.js";
import { flush } from "./outbox.js";
import { call, request } from "./server.js";
import { commands, state, update, view } from "./state.js";
import { filter, refreshWorklist, takeNext, totals, worklist } from "./worklist.js";

let lastFiles = [];

const pathOf = (file) => file.webkitRelativePath || file.name;

function batchName([first, ...others]) {
  if (first.webkitRelativePath) return first.webkitRelativePath.split("/")[0];
  return others.length ? `${first.name} and ${number(others.length)} more` : first.name;
}

function summary(name, intake) {
  const counts = [
    `${counted(intake.new, "new admission")}`,
    intake.extended && `${number(intake.extended)} with new notes or codes`,
    intake.known && `${number(intake.known)} stored already`,
  ];
  const leftOut = Object.entries(intake.left_out).map(([reason, count]) => `Left out: ${number(count)} ${reason}.`);
  return [html("p", {}, html("b", {}, name), `: ${counts.filter(Boolean).join(", ")}.`), ...[...leftOut, ...intake.remarks].map((line) => html("p", { class: "muted" }, line))];
}

async function upload(files) {
  if (!files.length) return;
  if (!byId("batches").open) byId("batches").showModal();
  [lastFiles, byId("again").disabled] = [files, false];
  const [name, tables] = [batchName(files), [...byId("code-table").files]];
  const listed = (holds) => (file) => ({ name: pathOf(file), size: file.size, holds });
  const listing = { batch: name, files: [...files.map(listed("notes")), ...tables.map(listed("codes"))], options: Object.fromEntries(new FormData(byId("options"))) };
  show(byId("intake"), html("p", { class: "working" }, `Reading ${name}…`));
  try {
    const intake = await call("reviews/batches", new Blob([`${JSON.stringify(listing)}\n`, ...files, ...tables]));
    byId("options").reset();
    await refreshWorklist();
    await filter({ show: "todo", batch: worklist.batches.find((batch) => batch.name === name)?.number ?? null });
    if (!hasEdits() && (intake.new || !state.sheet)) {
      update({ sheet: null, editing: false });
      await takeNext();
    }
    show(byId("intake"), html("div", { class: `outcome ${Object.keys(intake.left_out).length ? "partial" : "good"}` }, summary(name, intake)));
  } catch (refusal) {
    show(byId("intake"), html("div", { class: "outcome problem" }, html("p", {}, html("b", {}, `${name} was not opened. `), refusal.message)));
    byId("how").open ||= refusal.message.includes("“");
  }
}

view(() => {
  if (!byId("batches").open) return;
  const row = (batch) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, batch.name),
      html("td", { class: "muted" }, when(batch.added)),
      html("td", {}, `${number(batch.done)} of ${number(batch.total)} done`),
      html("td", {}, button("deleteBatch", batch.number, { class: "quiet danger", "aria-label": `Delete ${batch.name}` }, "Delete…")),
    );
  show(byId("stored"), worklist.batches.length > 0 && html("table", {}, html("caption", {}, "Stored batches"), html("tbody", {}, worklist.batches.map(row))));
});

Object.assign(commands, {
  chooseFiles: () => byId("files").click(),
  chooseFolder: () => byId("directory").click(),

  batches() {
    byId("batches").showModal();
    update();
  },

  async deleteBatch(key) {
    const batch = worklist.batches.find((one) => one.number === Number(key));
    const what = `${counted(batch.total, "admission")} (${number(batch.done)} finished), with every note and decision`;
    if (!confirm(`Delete ${batch.name} for good? That removes ${what}, for the whole team.`)) return;
    show(byId("intake"), html("p", { class: "working" }, `Deleting ${batch.name}…`));
    await call(`reviews/batches/${key}`, undefined, "DELETE").finally(() => show(byId("intake")));
    await refreshAdmission();
    await refreshWorklist();
  },

  async export() {
    byId("exportable").textContent = "Waiting for the server to save and count…";
    const choices = byId("export").querySelectorAll("[data-do]");
    for (const choice of choices) choice.disabled = true;
    byId("export").showModal();
    await flush();
    await refreshWorklist().catch((refusal) => {
      byId("export").close();
      throw refusal;
    });
    const { done, todo } = totals();
    const where = worklist.batches.find((batch) => batch.number === worklist.batch)?.name ?? "all batches";
    byId("exportable").textContent = done
      ? `${counted(done, "finished admission")} in ${where}, with their order, evidence and rejections. ${number(todo)} unfinished will be left out.`
      : `Nothing in ${where} is finished yet. An admission is finished when a coder marks it done.`;
    for (const choice of choices) choice.disabled = !done;
    if (done) choices[0].focus();
  },

  async download(format) {
    byId("exportable").textContent = "Writing the file…";
    try {
      const answer = await request(`reviews/export?format=${format}${worklist.batch ? `&batch=${worklist.batch}` : ""}`);
      const address = URL.createObjectURL(await answer.blob());
      html("a", { href: address, download: `reviewed.${format}` }).click();
      URL.revokeObjectURL(address);
    } catch (refusal) {
      notify(`Nothing was exported. ${refusal.message}`);
    }
    byId("export").close();
  },
});

for (const input of [byId("files"), byId("directory")]) {
  input.addEventListener("change", () => {
    upload([...input.files]);
    input.value = "";
  });
}
byId("options").addEventListener("submit", (event) => {
  event.preventDefault();
  upload(lastFiles);
});
byId("batches").addEventListener("close", () => state.editing || byId("codes").focus());
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload([...event.dataTransfer.files]);
});
