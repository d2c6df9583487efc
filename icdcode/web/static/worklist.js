// The team's worklist: filters, the search by id, and going from one admission to the next.

import { openAdmission } from "./admission.js";
import { button, byId, classes, html, number, show } from "./dom.js";
import { mayLeave } from "./editor.js";
import { notify } from "./notices.js";
import { call, coder } from "./server.js";
import { commands, state, update, view, waitFor } from "./state.js";

const PAGE = 100;
const MOST_ROWS = 5000;
const FILTERS = { todo: "To do", flagged: "Flagged", done: "Done", all: "All" };
const search = byId("find-id");
const trail = []; // The admissions that were open before this one.
let asked = 0;

export const worklist = { show: "todo", batch: null, limit: PAGE, batches: [], admissions: [], ...JSON.parse(sessionStorage.getItem("filters")) };

/** A search by id looks through everything, whatever the filters. */
function query() {
  const { show, batch, limit } = search.value.trim() ? { ...worklist, show: "all", batch: null } : worklist;
  return { coder: coder(), show, batch, limit, search: search.value, open: state.sheet?.number };
}

export function totals() {
  const sum = (name) => worklist.batches.reduce((all, batch) => all + ([null, batch.number].includes(worklist.batch) ? batch[name] : 0), 0);
  return { all: sum("total"), done: sum("done"), flagged: sum("flagged"), todo: sum("total") - sum("done") };
}

export async function refreshWorklist() {
  const mine = ++asked;
  const { batches, admissions, folder, open } = await call("reviews/worklist", query());
  if (mine !== asked) return;
  Object.assign(worklist, { batches, admissions });
  if (worklist.batch && !batches.some((batch) => batch.number === worklist.batch)) return filter({ batch: null });
  byId("folder").textContent = folder ? `Saved in ${folder}` : "Nothing is kept once the server stops. Export before then.";
  update({ company: open });
}

export function filter(changes) {
  Object.assign(worklist, changes, { limit: PAGE });
  sessionStorage.setItem("filters", JSON.stringify({ show: worklist.show, batch: worklist.batch }));
  search.value = "";
  byId("worklist").scrollTop = 0;
  return refreshWorklist();
}

async function go(to, { back = false, focus = true } = {}) {
  if (!mayLeave()) return;
  if (!back && state.sheet && state.sheet.number !== to) trail.push(state.sheet.number);
  if (focus || document.body.classList.contains("drawer")) byId("codes").focus();
  commands.drawer(false);
  await openAdmission(to);
  await refreshWorklist();
  byId("worklist").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

/** Opens the next admission that nobody else has open, and says whether there was one. */
export async function takeNext() {
  if (search.value && worklist.admissions.length < 2) search.value = "";
  const at = worklist.admissions.findIndex((row) => row.number === state.sheet?.number);
  if (at > worklist.limit - PAGE / 2) worklist.limit = Math.min(worklist.limit + PAGE, MOST_ROWS);
  const next = await waitFor("Finding the next admission…", () => call("reviews/next", query()));
  if (next.number) await go(next.number);
  return Boolean(next.number);
}

function item(row) {
  const status = row.done ? "done" : row.flagged ? "flagged" : row.coder ? "started" : "to do";
  const other = state.company[row.number];
  const detail = other ? `${other} has it open` : row.coder && status !== "flagged" ? `${status} · ${row.coder}` : row.flagged ? "flagged" : "";
  const attributes = {
    class: classes({ done: row.done, flagged: row.flagged, started: row.coder }),
    "aria-current": row.number === state.sheet?.number,
    title: row.id,
    tabindex: row === (worklist.admissions.find((one) => one.number === state.sheet?.number) ?? worklist.admissions[0]) ? 0 : -1,
  };
  return button("open", row.number, attributes, html("span", {}, row.id), detail && html("span", { class: "muted" }, detail));
}

view(() => {
  const [counts, { admissions, batches, limit }] = [totals(), worklist];
  const searching = Boolean(search.value.trim());
  const tab = ([name, title]) =>
    button("show", name, { "aria-pressed": !searching && name === worklist.show }, title, html("small", {}, ` ${number(counts[name])}`));
  byId("progress").textContent = counts.all ? `${number(counts.done)} of ${number(counts.all)} done` : "";
  show(byId("batch"), html("option", { value: "" }, "All batches"), batches.map((batch) => html("option", { value: batch.number }, batch.name)));
  byId("batch").value = worklist.batch ?? "";
  show(byId("show"), Object.entries(FILTERS).map(tab));
  show(
    byId("worklist"),
    admissions.map(item),
    admissions.length >= limit && limit < MOST_ROWS && button("more", null, { class: "quiet" }, "Show more"),
    !admissions.length && html("p", { class: "empty" }, searching ? "No id matches." : "Nothing here."),
  );
});

Object.assign(commands, {
  refreshWorklist,
  show: (name) => filter({ show: name }),
  open: (key, target, event) => go(Number(key), { focus: event.detail === 0 }),

  more() {
    worklist.limit = Math.min(worklist.limit + 2 * PAGE, MOST_ROWS);
    return refreshWorklist();
  },

  async next() {
    if (state.waiting || !mayLeave()) return;
    if (!(await takeNext())) notify("No other admission in this list is free.", "refused");
  },

  previous() {
    const at = worklist.admissions.findIndex((row) => row.number === state.sheet?.number);
    const to = !state.waiting && mayLeave() && (trail.pop() ?? worklist.admissions[at - 1]?.number);
    return to && go(to, { back: true });
  },

  drawer(wanted) {
    const open = document.body.classList.toggle("drawer", wanted ?? undefined);
    byId("drawer").setAttribute("aria-expanded", open);
  },

  findId() {
    commands.drawer(byId("drawer").checkVisibility());
    search.focus();
    search.select();
  },
});

byId("batch").addEventListener("change", (event) => filter({ batch: Number(event.target.value) || null }));
search.addEventListener("input", refreshWorklist);
search.addEventListener("keydown", async (event) => {
  if (event.key === "ArrowDown") byId("worklist").querySelector("button")?.focus();
  if (event.key !== "Enter") return;
  const [first] = (await call("reviews/worklist", { ...query(), limit: 1 })).admissions;
  if (first) await go(first.number);
});

// On the worklist, letters and digits search for an id and never decide a code.
byId("worklist").addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const neighbour = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (/^[\p{L}\p{N}]$/u.test(event.key)) commands.findId();
  else if (neighbour || event.key === "ArrowRight") {
    event.preventDefault();
    (neighbour ? event.target[neighbour] : byId("codes"))?.focus();
  } else return;
  event.stopPropagation();
});
