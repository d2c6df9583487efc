// The search for a code to add. Focus stays in it after Enter, so typing on decides nothing.

import { changeable } from "./admission.js";
import { addCode } from "./decisions.js";
import { badge, byId, html, show } from "./dom.js";
import { showFamily } from "./family.js";
import { selectedWords } from "./notes.js";
import { quote } from "./review.js";
import { call } from "./server.js";
import { commands, state } from "./state.js";

const MOST_MATCHES = 12;
const input = byId("search");
let [matches, active, answered, problem] = [[], 0, "", ""];
let asking = false;
let words = null; // Those that were selected in the note as the search began.

function draw() {
  const query = input.value.trim();
  const open = document.activeElement === input && Boolean(query || words);
  const stale = answered !== query;
  const option = (found, index) =>
    html(
      "li",
      { id: `match-${index}`, role: "option", "aria-selected": index === active, "data-index": index },
      html("span", { class: "number" }, found.code),
      html("span", { class: "description" }, found.description, found.billable === false && badge("choose within")),
      html("span", { class: "about", title: "Neighbours and notes (Shift+Enter)", "aria-hidden": true }, "i"),
    );
  show(byId("matches"), matches.map(option));
  const outcome = stale ? "Searching…" : problem || (query && !matches.length && "No code matches.");
  show(byId("attached"), words && `Evidence: “${quote(words).slice(0, 120)}” `, outcome);
  byId("found").hidden = !open;
  byId("matches").hidden = !matches.length;
  byId("matches").classList.toggle("stale", stale);
  input.setAttribute("aria-expanded", open && matches.length > 0);
  if (open && matches.length) input.setAttribute("aria-activedescendant", `match-${active}`);
  else input.removeAttribute("aria-activedescendant");
}

/** One request at a time: what is typed meanwhile is asked for once it is answered. */
async function search() {
  const query = input.value.trim();
  draw();
  if (asking) return;
  asking = true;
  const asked = query ? call("codes/search", { query, limit: MOST_MATCHES }) : Promise.resolve({ codes: [] });
  const { codes, message = "" } = await asked.catch(({ message }) => ({ codes: [], message }));
  asking = false;
  if (query !== input.value.trim()) return search();
  [matches, active, answered, problem] = [codes, 0, query, message];
  draw();
}

function reset() {
  [input.value, matches, answered, problem, words] = ["", [], "", "", null];
  draw();
}

function take(found, evidence, browse) {
  if (browse || (found.billable === false && !found.in_model)) showFamily(found, evidence);
  else addCode(found, evidence);
}

/** Enter may come before the answer does. It then takes the first match of what was typed. */
async function enter(browse) {
  const [query, evidence, { number }] = [input.value.trim(), words, state.sheet];
  if (!query || (answered === query && !matches.length)) return;
  let found = answered === query && matches[active];
  reset();
  found ||= (await call("codes/search", { query, limit: 1 })).codes[0];
  if (number !== state.sheet?.number) return;
  if (found) take(found, evidence, browse);
  else if (!input.value) {
    [input.value, answered, words] = [query, query, evidence];
    draw();
  }
}

commands.search = () => {
  if (!changeable()) return;
  const selected = selectedWords();
  input.focus();
  words = selected;
  if (words) input.value = quote(words).replace(/\s+/g, " ").slice(0, 200);
  input.select();
  search();
};

input.addEventListener("pointerdown", (event) => {
  if (!selectedWords()) return;
  event.preventDefault();
  commands.search();
});
input.addEventListener("input", search);
input.addEventListener("blur", () => document.hasFocus() && reset());
input.addEventListener("keydown", (event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !(by || event.key === "Enter")) return;
  event.preventDefault();
  if (!by) return enter(event.shiftKey);
  active = (active + by + matches.length) % (matches.length || 1);
  draw();
  byId(`match-${active}`)?.scrollIntoView({ block: "nearest" });
});

byId("found").addEventListener("mousedown", (event) => event.preventDefault());
byId("matches").addEventListener("click", (event) => {
  const [found, evidence] = [matches[event.target.closest("li")?.dataset.index], words];
  if (!found) return;
  reset();
  take(found, evidence, event.target.matches(".about"));
});
